"""The weights of the trained agents that come with Huerta. docs/bots.md describes each."""

import functools
from pathlib import Path

from tabletop.ruleset import Ruleset

FOLDER = Path(__file__).parent


def weights_file(ruleset: Ruleset, version: str = "v0") -> Path:
    return _file(f"{ruleset.name}_coop" if ruleset.cooperative else ruleset.name, version)


@functools.cache  # a bot asks at each move
def _file(name: str, version: str) -> Path:
    return FOLDER / f"{name}_{version}.safetensors"
