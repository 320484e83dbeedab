"""Feeds damaged files to the loaders, and plays whatever they accept.

    NUMBA_DISABLE_JIT=1 python -W error::RuntimeWarning -m tests.fuzz ROUNDS [SEED]

Plain Python checks the bounds that compiled code does not, and warns when a small field overflows.
"""

import copy
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

import agents
import compost_env
from tabletop.errors import InputError
from tests.helpers import DEFAULT_BOX, GAMES, TABLES, play_randomly

ODD = [None, True, "", "no", -1, 0, 1, 2, 3, 4, 5, 9, 99, 128, 256, 2**15, 2**31, 2**64, 0.5, 1e400]
ODD += [[], {}, [[]], "\ud800", "draw", "over", "recyclable", "left", "all"]


def places(data):
    """Every (container, key) in nested data."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else []
    for key in keys:
        yield data, key
        yield from places(data[key])


def mutated(data, rng, donors):
    data = copy.deepcopy(data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        container, key = rng.choice(list(places(data)))
        source, other = rng.choice(list(places(rng.choice(donors))))
        match rng.randrange(6):
            case 0:
                del container[key]
            case 1:
                container[key] = copy.deepcopy(rng.choice(ODD))
            case 2 if isinstance(container, list):
                container.append(copy.deepcopy(container[key]))
            case 3 if type(container[key]) is int:
                container[key] += rng.choice([-2, -1, 1, 2])
            case 4:
                container[key] = copy.deepcopy(source[other])
            case _:
                donor = rng.choice(donors)
                field = rng.choice(list(donor))
                data[field] = copy.deepcopy(donor[field])
    return data


def as_source(data, rng, folder):
    """The data itself, or a file of it that may have damaged bytes too."""
    if rng.random() < 0.6:
        return data
    content = bytearray(rng.choice([json.dumps, yaml.safe_dump])(data).encode())
    for _ in range(rng.choice([0, 0, 1, 3])):
        content[rng.randrange(len(content))] = rng.choice(b"\0\t\n *&!:-[]{}'\"\\#%09\xe9\xff")
    (folder / "file").write_bytes(content)
    return folder / "file"


def exercise(game, seed):
    name, options = game.ruleset.name, game.ruleset.written_options()
    bot = agents.load("heuristic", name, 0)
    for step, _ in enumerate(play_randomly(game, seed, moves=12)):
        assert game.legal_actions()
        if step % 6 == 0:
            assert abs(game.observe()).max() <= 1 and abs(game.state()).max() <= 1
            view = game.view()
            assert bot.act(view) in view.imagine(0).legal_actions()
            assert view.render() and view.action_name(view.legal_actions[-1])
    if not game.done:  # the loader's own checks hold for whatever play has led to
        assert GAMES[name].Game(0, game.position(), **options).position() == game.position()


def fuzz(rounds, seed, folder):
    rng, counts, samples = random.Random(seed), Counter(), []
    for name, options in TABLES:
        game = GAMES[name].Game(seed, **options, max_turns=30)
        positions = [each.position() for each in play_randomly(game, seed, moves=150)]
        resumed = GAMES[name].Game(seed, positions[-1], **options, max_turns=30)
        records = [game.record() | {"actions": game.record()["actions"][:9]}, resumed.record()]
        samples.append((GAMES[name], options | {"max_turns": 30}, positions, records))
    for number in range(rounds):
        module, options, positions, records = rng.choice(samples)
        kind = rng.choice(["position", "position", "record", "components"])
        donors = {"position": positions, "record": records, "components": [DEFAULT_BOX]}[kind]
        source = as_source(mutated(rng.choice(donors), rng, donors), rng, folder)
        try:
            if kind == "position":
                game = module.Game(0, source, **options)
            elif kind == "record":
                game = module.Game.from_record(source)
            else:
                game = compost_env.Game(
                    0, components=source, **rng.choice(TABLES[2:])[1], max_turns=30
                )
        except InputError as error:
            assert str(error).isprintable()
            counts[f"{kind} refused"] += 1
        else:
            exercise(game, number)
            counts[f"{kind} accepted"] += 1
    return counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rounds, seed = [*map(int, sys.argv[1:]), 0][:2]
        print(json.dumps(fuzz(rounds, seed, Path(scratch))))
