"""Train an agent with masked PPO. `python train/ppo.py` is the same program."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import train
from huerta.commands.flags import INTERRUPTED, Parser, exit_status, given_in, naming_flags
from train.config import TrainConfig
from train.launch import launch

if TYPE_CHECKING:
    from train.ppo import PPO


def command(
    arguments: Sequence[str] | None, name: str | None, algorithm: "type[PPO] | None" = None
) -> int:
    parser = Parser(name, description=__doc__)
    parser.add_settings(TrainConfig)
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out")
    parser.add_ray_flag()
    flags = parser.parse_flags(arguments)
    with naming_flags(TrainConfig):
        given = given_in(flags, TrainConfig)
        results = launch(given, flags["config"], flags["resume"], flags["ray"], algorithm)
    return INTERRUPTED if results is None else 0


def main(algorithm: "type[PPO]") -> int:
    """Run the command with the algorithm of the script that calls this, which may be a copy."""
    # Python puts a script's folder first, where our rewards.py or config.py would hide the user's.
    own = Path(train.__file__).resolve().parent
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != own]
    return exit_status(lambda: command(None, None, algorithm))
