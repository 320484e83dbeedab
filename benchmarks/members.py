"""Screens the candidates for population_v2, and shows how its members differ.

    python benchmarks/members.py [--runs runs/members]

The candidates are the members of population_v1 and population_v2. One fails if a script of the
panel, or a trained attacker, wins too often among its copies. It also fails if a script that asks
for more than it gives does much better there than `heuristic` does. A smaller lead shows only over
the whole suite, in `baselines.py --parts panel`, and rules out the TD members with `likes`.

A best response to a bot makes, in each position, the offer that gains its maker most among those
that the bot accepts. Two bots differ by the share of those gains that is lost when each is sent
the offers that were meant for the other. That misses what a bot remembers.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from panel import PANEL

import agents
import compost_env
import train
from agents.arena.reports.tables import Table
from agents.bots.population import TEST_V1, TEST_V2, TRAIN_V1, TRAIN_V2
from agents.compost.populations import POPULATIONS
from agents.nn.lookahead.search import evaluate
from compost_env.rules import actions
from tabletop.play.worlds import run_starts

SEED, GAMES, STEPS = 2029, 64, 240
SCREEN_GAMES, ATTACKER_STEPS = 900, 260_000
MOST_WINS = 0.52
"""With the error of so many games, a win rate above this may be above 0.55."""
MOST_LEAD = 0.05


class Offers:
    """Every offer that would gain its maker something, by td_v0's values, in many positions."""

    def __init__(self) -> None:
        games, player = compost_env.batch(GAMES, seed=SEED), agents.load("td_v0", "compost", SEED)
        self.asked, self.gains, self.positions = [], [], []
        step = games.reset()
        for _ in range(STEPS):
            views = games.views()
            if len(rows := np.flatnonzero(step.action_mask[:, actions.OPEN_OFFER])[::4]):
                self._add(player.agent(views.ruleset), views.picked(rows))
            step = games.step(player.act_batch(views))

    def _add(self, agent, views: agents.Views) -> None:
        after, ruleset, seats = views.imagine(0).afterstates(), views.ruleset, views.seats
        before = evaluate(agent, ruleset, views.seen, seats).probabilities[after.parents, 0]
        gains = evaluate(agent, ruleset, after.states, seats[after.parents]).probabilities[:, 0]
        gains -= before
        if len(kept := np.flatnonzero((after.moves >= actions.NUM_ACTIONS) & (gains > 0))):
            asked = views.imagine(0).take(after.parents[kept])
            asked.step(after.moves[kept])
            self.positions.append(after.parents[kept] + GAMES * len(self.asked))
            self.asked.append(asked.views())
            self.gains.append(gains[kept])

    def paid_by(self, name: str) -> np.ndarray:
        """Return what each offer gains its maker when this bot answers it."""
        bot, answers = agents.load(name, "compost", SEED), []
        for views in self.asked:
            for slot in views.slots.tolist():  # so that no offer is held against the next
                bot.reset(slot)
            answers.append(bot.act_batch(views))
        return np.concatenate(self.gains) * (np.concatenate(answers) == actions.ACCEPT)

    def best_response(self, paid: np.ndarray) -> np.ndarray:
        positions = np.concatenate(self.positions)
        order = np.lexsort((-paid, positions))
        best = order[run_starts(positions[order])]
        return best[paid[best] > 0]


def members_of(*populations: str) -> dict[str, str]:
    """Map names such as `train_greedy` to their bots."""
    return {
        f"{population.partition(':')[2]}_{name}": f"{population}:{name}"
        for population in populations
        for name in POPULATIONS[population].rivals
    }


def screened(name: str, bot: str, runs: Path) -> dict[str, float]:
    """Return the win rates among a candidate's copies. They are kept in `runs`."""
    if (kept := runs / f"{name}.json").exists():
        return json.loads(kept.read_text())
    wins = {
        label: agents.arena.evaluate(script, "compost", bot, SCREEN_GAMES, SEED)["win_rate"]
        for label, script in ({"heuristic": "heuristic_v0"} | PANEL).items()
    }
    if passes(wins):
        sizes = ATTACKER_STEPS, SCREEN_GAMES, SEED
        attack = train.attack(bot, "compost", *sizes, attackers="fine-tuned", threads=1)
        wins["attacker"] = attack["attacker_win_rate"]
    kept.write_text(json.dumps(wins))
    return wins


def passes(wins: dict[str, float]) -> bool:
    asking = max(wins[label] for label, script in PANEL.items() if "Asker" in script)
    return max(wins.values()) <= MOST_WINS and asking - wins["heuristic"] <= MOST_LEAD


def differences(bots: dict[str, str]) -> Table:
    offers = Offers()
    paid = {name: offers.paid_by(bot) for name, bot in bots.items()}
    best = {name: offers.best_response(paid[name]) for name in bots}

    def difference(a: str, b: str) -> float:
        right = paid[a][best[a]].sum() + paid[b][best[b]].sum()
        return 1 - (paid[a][best[b]].sum() + paid[b][best[a]].sum()) / right

    rows = []
    for name in bots:
        lost, nearest = min((difference(name, other), other) for other in bots if other != name)
        rows.append([name, f"{(paid[name] > 0).mean():.2f}", f"{lost:.2f}", nearest])
    return Table("", ["member", "accepts", "differs by", "from its nearest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/members"))
    parser.add_argument("--only", nargs="+", help="screen just these, such as train_greedy")
    flags = parser.parse_args()
    flags.runs.mkdir(parents=True, exist_ok=True)
    kept = members_of(TRAIN_V2, TEST_V2)
    every = members_of(TRAIN_V1, TEST_V1) | kept
    wins = {name: screened(name, every[name], flags.runs) for name in flags.only or every}

    columns = ["heuristic", *PANEL, "attacker"]
    rows = [
        [
            name,
            str(passes(own)),
            str(name in kept),
            *(f"{own[key]:.2f}" if key in own else "" for key in columns),
        ]
        for name, own in wins.items()
    ]
    print(Table("", ["candidate", "passes", "kept", *columns], rows).markdown(), end="\n\n")
    if not flags.only:
        print(differences(kept).markdown())


if __name__ == "__main__":
    main()
