"""How the populations' members play, and how balanced the generated card sets are.

python benchmarks/populations.py compost | coop | farming | cards
"""

import argparse

import numpy as np

import agents
from agents.arena import evaluate
from agents.arena.analysis.behaviour import behaviour_of
from agents.arena.reports.tables import Table, with_span
from agents.compost import balance
from agents.registry import ruleset_for
from tabletop.play.batch import Batch
from tabletop.ruleset import Ruleset

SEED, GAMES, BEHAVIOUR_GAMES = 2028, 900, 100
SHOWN = {
    "compost": {
        "offers sent a game": "offers a game",
        "share of its offers that are accepted": "accepted",
        "share of others' offers that it accepts": "accepts",
        "supply trades a game": "supply trades",
        "share of chances to compost that it declines": "declines to compost",
    },
    "coop": {
        "supply trades a game": "supply trades",
        "share of chances to compost that it declines": "declines to compost",
    },
    "farming": {
        "share of dice choices with its own die": "rolls its own die",
        "share of crop faces taken for itself": "takes a crop face",
        "share of hand-overs of its own crop": "hands over its own crop",
    },
}


def disagreements(ruleset: Ruleset, members: list[agents.Bot]) -> np.ndarray:
    """Return the share of positions at which each two choose differently, as members take turns."""
    games, choices = Batch(ruleset, 256, SEED, True, False, 1), []
    out = games.reset()
    for step in range(120):
        views = games.views()
        for slot in views.slots[views.new_game].tolist():
            for member in members:
                member.reset(slot)
        chosen = np.array([member.act_batch(views) for member in members])
        choices.append(chosen[:, out.action_mask.sum(axis=1) > 1])
        rows = np.arange(len(views))
        out = games.step(chosen[(rows + out.seat + step // 40) % len(members), rows])
    by_member = np.concatenate(choices, axis=1)
    return (by_member[:, None] != by_member).mean(axis=2) + np.eye(len(members))


def members(kind: str, version: str) -> Table:
    game = "farming" if kind == "farming" else "compost"
    options = {"mode": "coop", "predator": "centipede"} if kind == "coop" else {}
    ruleset, rows = ruleset_for(game, options), []
    sides = [agents.load(f"{version}:{side}", game, SEED) for side in ("train", "test")]
    bots = [member for side in sides for member in side.members(ruleset)]
    nearest = disagreements(ruleset, bots).min(axis=1)
    key = "mean_reward" if ruleset.cooperative else "win_rate"
    for bot, distance in zip([*bots, agents.load("random", game)], [*nearest, None], strict=True):
        counts = behaviour_of(ruleset, bot, BEHAVIOUR_GAMES, SEED)
        result = evaluate(bot, game, bot if kind == "coop" else "random", GAMES, SEED, **options)
        rows.append(
            [
                bot.label.split(":", 1)[-1],
                *(f"{counts[name]:.2f}" if name in counts else "-" for name in SHOWN[kind]),
                "-" if distance is None else f"{distance:.2f}",
                with_span(result[key], result[f"{key}_ci"], 2),
            ]
        )
    strength = "a team of copies earns" if kind == "coop" else "wins among random"
    return Table("", ["member", *SHOWN[kind].values(), "differs", strength], rows)


def cards() -> Table:
    def figures(components: str | None) -> list[float]:
        report = balance.report(ruleset_for("compost", {"components": components}), 900, SEED)
        seats = [seat["rate"] for seat in report["seats"]]
        own = report["turns"]["mean"], report["deck_runs_out"]["rate"], max(seats) - min(seats)
        return [*own, report["coop"]["mean_reward"]]

    generated = np.array([figures(f"generated:{number}") for number in range(30)])
    names = ["turns", "the deck runs out", "best seat less worst", "a team's reward"]
    rows = [
        [name, f"{default:.2f}", f"{column.min():.2f} to {column.max():.2f}"]
        for name, default, column in zip(names, figures(None), generated.T, strict=True)
    ]
    return Table("", ["", "the default set", "generated:0 to 29"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=[*SHOWN, "cards"])
    parser.add_argument("--version", default="population", help="such as population_v0")
    flags = parser.parse_args()
    for name in flags.tables:
        table = cards() if name == "cards" else members(name, flags.version)
        print(table.markdown(), end="\n\n", flush=True)
