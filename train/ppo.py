"""Train an agent with masked PPO. `huerta train` is the same program."""

import sys
from collections.abc import Sequence

from agents.command_line import INTERRUPTED, Parser, exit_status
from tabletop.errors import InputError
from train.config import TrainConfig
from train.run_folder import resumed_config


def command(arguments: Sequence[str] | None = None, name: str | None = None) -> int:
    parser = Parser(name, description=__doc__)
    TrainConfig.add_flags(parser)
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out")
    parser.add_ray_flag()
    flags = parser.parse_flags(arguments)
    config = resumed_config(flags) if flags["resume"] else TrainConfig.from_flags(flags)
    if flags["ray"] is not None and config.seeds == 1 and not config.sweep:
        raise InputError("--ray spreads several runs, so it goes with --seeds or --sweep")

    # Torch takes seconds to import, so mistakes are caught first.
    from train.run import train
    from train.sweep import train_sweep

    if config.seeds > 1 or config.sweep:
        results = train_sweep(config, flags["resume"], flags["ray"])
    else:
        results = train(config, flags["resume"])
    return INTERRUPTED if results is None else 0


if __name__ == "__main__":
    sys.exit(exit_status(command))
