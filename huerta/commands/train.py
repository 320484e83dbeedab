"""Train an agent, by default with masked PPO. `python train/ppo.py` is the same program."""

import sys
from collections.abc import Sequence
from pathlib import Path

import train
from huerta.commands.flags import INTERRUPTED, Parser, exit_status, given_in, naming_flags
from tabletop.errors import InputError
from train.algorithms import algorithm_for, settings_type
from train.launch import launch


def command(arguments: Sequence[str] | None, name: str | None, script: type | None = None) -> int:
    """The other flags depend on the algorithm, so those that choose it are read first."""
    chooser = Parser(name, None, add_help=False)
    for flag in ("--algorithm", "--config", "--out"):
        chooser.add_argument(flag)
    chooser.add_argument("--resume", action="store_true")
    chosen = vars(chooser.parse_known_args(arguments)[0])
    chosen["algorithm"] = chosen["algorithm"] or script
    with naming_flags(train.Settings):
        algorithm = algorithm_for(chosen, chosen["config"], chosen["resume"])
    parser, kind = Parser(name, description=__doc__), settings_type(algorithm)
    parser.add_settings(kind)
    about = "go on with the run in --out, or start it if there is none yet"
    parser.add_argument("--resume", action="store_true", help=about)
    about = "go on though your code, or an opponent's file, has changed; results then say so"
    parser.add_argument("--reuse-anyway", action="store_true", help=about)
    parser.add_ray_flag()
    if algorithm == "ppo" and any(each.startswith("--tastes") for each in arguments or sys.argv):
        raise InputError("--tastes: need --algorithm td")
    flags = parser.parse_flags(arguments)
    with naming_flags(kind):
        given = given_in(flags, kind) | {"algorithm": chosen["algorithm"]}
        results = launch(
            given, *(flags[key] for key in ("config", "resume", "ray", "reuse_anyway"))
        )
    return INTERRUPTED if results is None else 0


def main(algorithm: type) -> int:
    """Run the command with the algorithm of the script that calls this, which may be a copy."""
    # Python puts a script's folder first, where our launch.py would hide the user's.
    own = Path(train.__file__).resolve().parent
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != own]
    return exit_status(lambda: command(None, None, algorithm))
