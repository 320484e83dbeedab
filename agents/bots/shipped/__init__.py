"""The weights of the trained agents that come with Huerta. docs/bots.md describes each."""

from pathlib import Path

from tabletop.ruleset import Ruleset

FOLDER = Path(__file__).parent


def weights_file(ruleset: Ruleset, version: str = "v0") -> Path:
    name = f"{ruleset.name}_coop" if ruleset.cooperative else ruleset.name
    return FOLDER / f"{name}_{version}.safetensors"
