"""The weights of the trained agents that come with Huerta. docs/agents.md has a card for each."""

from pathlib import Path

from tabletop.ruleset import Ruleset

FOLDER = Path(__file__).parent
CRITIC = "_critic"


def weights_file(ruleset: Ruleset, version: str = "v0", part: str = "") -> Path:
    """`part` is `CRITIC` for the afterstate critic that was trained with the agent."""
    name = f"{ruleset.name}_coop" if ruleset.cooperative else ruleset.name
    return FOLDER / f"{name}_{version}{part}.safetensors"
