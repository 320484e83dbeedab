"""The weights of the trained agents that come with Huerta. docs/agents.md has a card for each."""

from pathlib import Path

from tabletop.ruleset import Ruleset


def weights_file(ruleset: Ruleset) -> Path:
    name = f"{ruleset.name}_coop" if ruleset.cooperative else ruleset.name
    return Path(__file__).with_name(f"{name}_v0.safetensors")
