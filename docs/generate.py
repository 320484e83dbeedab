"""Rewrite the manual's tables of options, actions, observations and rewards from the code.

python docs/generate.py
"""

import enum
import re
from pathlib import Path

from compost_env import catalog
from compost_env.cards.components import default_components
from compost_env.rules import actions as compost_actions
from compost_env.rules import history, scoring
from compost_env.rules.state import Event as CompostEvent
from compost_env.ruleset import Compost
from farming_env import actions as farming_actions
from farming_env import rules as farming_rules
from farming_env.ruleset import Farming
from farming_env.state import Event as FarmingEvent
from tabletop.fields import Field, Fields
from tabletop.log import FORFEIT
from tabletop.ruleset import Ruleset

BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(columns: list[str], rows: list[list[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def span(start: int, stop: int) -> str:
    return str(start) if stop == start + 1 else f"{start}-{stop - 1}"


def fields(layout: Fields, listed: tuple[Field, ...]) -> str:
    return table(
        ["Field", "Indices", "Shape", "Meaning"],
        [
            [
                f"`{name}`",
                span(layout[name].start, layout[name].stop),
                " x ".join(map(str, shape)),
                about,
            ]
            for name, shape, about in listed
        ],
    )


def common(game: type[Ruleset], actions: tuple[tuple[int, str, str], ...]) -> dict[str, str]:
    options = game.options_type.model_fields.items()
    stops = [first for first, *_ in actions[1:]] + [game.num_actions]
    seen, whole = game.observation_fields, game.state_fields
    return {
        "options": table(
            ["Option", "Default", "Values"],
            [[f"`{name}`", f"`{field.default!r}`", field.description] for name, field in options],
        ),
        "actions": table(
            ["Actions", "Decision", "Meaning"],
            [
                [span(first, stop), *words]
                for (first, *words), stop in zip(actions, stops, strict=True)
            ],
        ),
        "observation": fields(seen, seen.table),
        "state": fields(whole, whole.table[len(seen) :]),
    }


def events(game: type[Ruleset], kinds: type[enum.IntEnum]) -> str:
    """Each kind is described once, with made-up details."""
    described = [game.create().event([kind, 0, 1, 1, -1, 0]) for kind in [*kinds, FORFEIT]]
    return table(
        ["`kind`", "Fields"],
        [
            [
                f"`{each['kind']}`",
                ", ".join(f"`{key}`" for key in each if key not in ("kind", "seat", "text")),
            ]
            for each in described
        ],
    )


def farming() -> dict[str, str]:
    losses = [farming_rules.loser_reward(Farming.create(num_players=n).setup) for n in range(2, 7)]
    rows: list[list[object]] = [[n, f"{loss:.3g}"] for n, loss in enumerate(losses, 2)]
    rewards = table(["Farmers", "Reward of each who does not win"], rows)
    return common(Farming, farming_actions.ACTION_TABLE) | {
        "rewards": rewards,
        "events": events(Farming, FarmingEvent),
    }


def compost() -> dict[str, str]:
    box = default_components().model_dump(exclude_defaults=True)
    powers: list[list[object]] = [
        [section[:-1], name, f"`{written}`".replace("'", "").replace("True", "true")]
        for section in ("bugs", "predators")
        for name, written in box[section].items()
    ]
    shares = {"Sole winner": 1.0, "One of two winners": 0.5, "Not a winner": 0.0}
    return common(Compost, compost_actions.ACTION_TABLE) | {
        "events": events(Compost, CompostEvent),
        "history": fields(history.OFFER_FIELDS, history.OFFER_FIELDS.table),
        "powers": table(["Kind", "Name", "Fields"], powers),
        "rewards": table(
            ["Players", *shares],
            [
                [n, *(f"{scoring.rival_reward(n, s):.3g}" for s in shares.values())]
                for n in range(2, 6)
            ],
        ),
        "medals": table(
            ["Team wins with", "Reward", *(f"Least total, {bugs} bugs" for bugs in catalog.MEDALS)],
            [
                [
                    name,
                    f"{reward:.3g}",
                    *(("-", *least)[grade] for least in catalog.MEDALS.values()),
                ]
                for grade, (name, reward) in enumerate(Compost.medals.items())
            ],
        ),
    }


def pages() -> dict[Path, str]:
    """What each game's page should now say."""
    result = {}
    for game in (farming, compost):
        path, blocks = Path(__file__).with_name(f"{game.__name__}.md"), game()
        result[path] = BLOCK.sub(
            lambda m, b=blocks: m[1] + b.pop(m[2]) + m[3], path.read_text("utf-8")
        )
        assert not blocks, f"{path} has no place for {list(blocks)}"
    return result


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
