"""The trainer's speed, beside a one-file PPO and beside the network's own passes.

    python benchmarks/training.py [OTHER_CHECKOUT]

All play three-player compost in self-play, with one epoch and minibatches of 2,048. The limit is
one forward pass without gradients, and one forward and backward pass, for each decision.
Contenders take turns on the same cores, and each figure is the median of its turns.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import agents
from agents.arena.reports.tables import Table
from agents.nn.all_seats import StandardisedMlp
from train.ppo import PPO
from train.recipes.config import TrainConfig
from train.runs.machine import tuned_process
from train.runs.settings import default_threads
from train.runs.training import Training

GAMES, STEPS, MINIBATCH, ROLLOUTS = 1024, 32, 2048, 4
Turn = Callable[[], float]
"""It runs for a moment, and returns the decisions a second."""


class ExamplesNetwork(StandardisedMlp):
    """This has the example's two layers of 128. It skips the inputs that never change."""

    def __init__(self, spec: agents.Spec) -> None:
        super().__init__(spec, width=128, depth=2)


TIMED_EXAMPLE = f"""
import runpy, sys, time, torch
from torch.optim.optimizer import register_optimizer_step_post_hook

torch.set_num_threads(int(sys.argv[1]))
ends = []
register_optimizer_step_post_hook(lambda *_: ends.append(time.perf_counter()))
flags = "--env compost --size {GAMES} --updates {ROLLOUTS + 1} --games 1"
runpy.run_path("examples/batch_ppo.py")["main"](flags.split())
print(ends[-1] - ends[{GAMES * STEPS // MINIBATCH - 1}])
"""
"""The clock runs from the end of the first update to the end of the last."""


def example(checkout: Path, threads: int) -> float:
    """Run the example as it comes, in its own process and on its own checkout's engine."""
    command = [sys.executable, "-c", TIMED_EXAMPLE, str(threads)]
    printed = subprocess.run(command, cwd=checkout, capture_output=True, check=True).stdout
    return ROLLOUTS * GAMES * STEPS / float(printed.split()[-1])


def trainer_and_limit(**settings: Any) -> tuple[Turn, Turn]:
    recipe = {"env": "compost", "recipe": "scratch", "offers_from": 0, "batch_size": MINIBATCH}
    training = Training(TrainConfig.parse(recipe | settings), PPO)
    ppo = training.learner
    next(updates := training.rounds())

    def trainer() -> float:
        start, steps = time.perf_counter(), ppo.steps
        for _ in range(ROLLOUTS):
            next(updates)
        return (ppo.steps - steps) / (time.perf_counter() - start)

    def limit() -> float:
        seen = torch.from_numpy(ppo.games.look().observation)
        minibatch, start = seen.repeat(MINIBATCH // len(seen), 1), time.perf_counter()
        for _ in range(passes := 40):
            with torch.no_grad():
                for part in minibatch.split(len(seen)):
                    ppo.network(part)
            outputs = ppo.network(minibatch)
            torch.autograd.backward(outputs, [each.detach() for each in outputs])
        return passes * MINIBATCH / (time.perf_counter() - start)

    return trainer, limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    here = Path(__file__).parent.parent
    parser.add_argument("checkout", nargs="?", type=Path, default=here, help="the example's")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--turns", type=int, default=3)
    flags = parser.parse_args()
    alike = {"num_envs": GAMES, "n_steps": STEPS, "whole_offers": False, "optimizer": "adam"}
    with tuned_process(flags.threads):
        equal = trainer_and_limit(network=ExamplesNetwork, **alike)
        turns = [lambda: example(flags.checkout, flags.threads), *equal, *trainer_and_limit()]
        rounds = [[turn() for turn in turns] for _ in range(flags.turns)]
    yardstick, *rates = map(statistics.median, zip(*rounds, strict=True))
    rows = [["examples/batch_ppo.py", f"{yardstick:,.0f}", "1.00", ""]]
    names = "the trainer, with that network", "the scratch recipe"
    for name, rate, limit in zip(names, rates[::2], rates[1::2], strict=True):
        rows.append([name, f"{rate:,.0f}", f"{rate / yardstick:.2f}", f"{rate / limit:.2f}"])
    columns = ["", "decisions a second", "times the first", "share of its limit"]
    print(Table("", columns, rows).markdown())


if __name__ == "__main__":
    main()
