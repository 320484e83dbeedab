"""The `huerta` command: it finds the subcommand, and imports only that."""

import importlib
import json
import sys
from collections.abc import Sequence

from huerta.shadowing import shadowed
from tabletop import package_version
from tabletop.errors import USAGE_ERROR, InputError, unknown

COMMANDS = {
    "train": ("huerta.commands.train", "train an agent, with PPO or another algorithm"),
    "export": ("huerta.commands.export", "write an agent for stock MaskablePPO"),
    "eval": ("huerta.commands.evaluate", "measure one bot among copies of another"),
    "arena": ("huerta.commands.arena", "rate several bots against each other"),
    "bench": ("huerta.commands.bench", "score methods on the Huerta benchmark"),
    "exploit": ("huerta.commands.exploit", "how much the best opponent wins against a bot"),
    "analyse": ("huerta.commands.analyse", "say where the bots of a record or an arena lose"),
    "collect": ("huerta.commands.collect", "write a bot's play as a Minari dataset"),
    "play": ("huerta.commands.play", "play against bots in the terminal"),
    "serve": ("huerta.commands.serve", "play and watch in the browser"),
    "replay": ("huerta.commands.replay", "tell a recorded game in words, as a GIF or as a page"),
    "bots": ("huerta.commands.bots", "list the bots"),
    "check": ("huerta.commands.check", "check a components file, and report its balance"),
}
"""Each module has a `command(arguments, name)`. With `--json` that returns the result."""


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    for package in ["agents", "train"] if name in ("train", "export", "exploit") else ["agents"]:
        if problem := shadowed(package):
            print(f"error: {problem}", file=sys.stderr)
            return USAGE_ERROR

    from huerta.commands.flags import exit_status

    return exit_status(lambda: _dispatch(name, rest))


def _dispatch(name: str, arguments: list[str]) -> int | None:
    if name == "--version":
        print(f"huerta {package_version()}")
    elif name in ("-h", "--help"):
        print("usage: huerta COMMAND [--help]\n")
        for command, (_, summary) in COMMANDS.items():
            print(f"  {command:<9}{summary}")
    elif name in COMMANDS:
        return _run(name, arguments)
    else:
        raise InputError(unknown("command", name, COMMANDS))
    return None


def _run(name: str, arguments: list[str]) -> int | None:
    """With `--json`, standard output is kept for the result alone, whatever a bot prints."""
    from huerta.commands.flags import stdout_to_stderr

    command = importlib.import_module(COMMANDS[name][0]).command
    if "--json" not in arguments or {"-h", "--help"} & set(arguments):
        return command(arguments, f"huerta {name}")
    with stdout_to_stderr():
        result = command(arguments, f"huerta {name}")
    print(json.dumps(result, indent=2, allow_nan=False))
    return None
