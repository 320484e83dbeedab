"""Train an agent with masked PPO. `huerta train` is the same program."""

import sys
from collections.abc import Sequence

from agents.command_line import INTERRUPTED, Parser, exit_status
from train.config import TrainConfig


def command(arguments: Sequence[str] | None = None, name: str | None = None) -> int:
    parser = Parser(name, description=__doc__)
    TrainConfig.add_flags(parser)
    config = TrainConfig.from_flags(parser.parse_flags(arguments))

    from train.run import train  # torch takes seconds to import, so mistakes are caught first

    return 0 if train(config) else INTERRUPTED


if __name__ == "__main__":
    sys.exit(exit_status(command))
