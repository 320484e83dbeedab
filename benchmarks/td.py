"""What each part of the look-ahead agent is worth, and how fast it plays beside an earlier release.

python benchmarks/td.py ablation RUN RUN RUN
python benchmarks/td.py speed --release FOLDER        # a checkout of 0.2.0, which is f559826
"""

import argparse
import copy
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

import agents
from agents.registry import ruleset_for

SEED = 2027
PARTS = "no offers", "no opponent model", "no ranker", "whole"


def without(part: str, whole: agents.Bot) -> agents.Bot:
    """With no opponent model, partners are taken to judge as the critic does. With no ranker,
    every offer is valued."""
    bot = type(whole).of(
        "compost",
        copy.deepcopy(whole.agent(ruleset_for("compost", {}))),
        offers=part != "no offers",
    )
    model, ranker = bot.network.opponent_model, bot.network.ranker
    if part == "no opponent model":
        for parameter in (model.direct.weight, *model.hidden[-1].parameters()):
            parameter.data.zero_()
        model.likeness.data.fill_(10.0)
    if part in ("no opponent model", "no ranker"):  # the ranker has learned from the model
        ranker.head.weight.data.zero_()
        ranker.head.bias.data.zero_()  # all offers then tie for the shortlist
    return bot


def ablation(flags: argparse.Namespace) -> None:
    for part in flags.parts:
        found = []
        for number, run in enumerate(flags.runs):
            bot = without(part, agents.load(run, "compost"))
            result = agents.arena.evaluate(
                bot, "compost", "heuristic_v0", flags.games, SEED + number
            )
            found.append(result["win_rate"])
        each = ", ".join(f"{figure:.3f}" for figure in found)
        print(f"{part}: {statistics.mean(found):.4f} ({each})", flush=True)


def steps(flags: argparse.Namespace) -> None:
    """Print a seated batch's steps for each CPU second. The caller makes random plain moves."""
    rng = np.random.default_rng(0)
    for size in flags.sizes:
        games = agents.batch("compost", size, flags.runs[0], seed=0)
        now, count, rates = games.reset(), max(round(flags.steps / size**0.6), 1), []
        for _ in range(4):  # the first turn warms up
            start = time.process_time()
            for _ in range(count):
                masks = now.action_mask.copy()
                masks[:, games.ruleset.macros.sequences[:, 0]] = False
                now = games.step((rng.random(masks.shape) * masks).argmax(1))
            rates.append(size * count / (time.process_time() - start))
        print(statistics.median(rates[1:]))


def speed(flags: argparse.Namespace) -> None:
    """Each release runs in a process of its own, on one thread."""

    def run(folder: Path, *arguments: object) -> str:
        own = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, env=own, cwd=folder, text=True)

    def rates(folder: Path, bot: str) -> np.ndarray:
        sizes = "--sizes", *flags.sizes, "--steps", flags.steps
        return np.array(run(folder, Path(__file__).resolve(), "steps", bot, *sizes).split(), float)

    today, release = Path(__file__).resolve().parent.parent, flags.release.resolve()
    before = rates(release, "ppo_v2")
    print(f"games at once: {flags.sizes}\nppo_v2 in {release}: {before.round()} steps a second")
    for bot in flags.bots:
        now = rates(today, bot)
        print(f"{bot}: {now.round()}, which is {(now / before).round(1)} times that", flush=True)
    for folder in (release, today) if flags.bench else ():
        bench = f"bench heuristic --env compost --baselines false --workers 1 --out {flags.bench}"
        start = time.perf_counter()
        run(folder, "-m", "huerta", *f"{bench}/{folder.name}".split())
        print(f"huerta bench in {folder}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ablation, speed, steps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("runs", nargs="*", help="run folders of td")
    parser.add_argument("--games", type=int, default=20_000, help="for each run and part")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--release", type=Path, default=Path(__file__).parent.parent)
    parser.add_argument("--bots", nargs="+", default=["td_v1", "ppo_v2", "td_v0"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 256, 2048])
    parser.add_argument("--steps", type=int, default=200, help="in a turn of one game")
    parser.add_argument("--bench", type=Path, help="also time the benchmark, in this new folder")
    given = parser.parse_args()
    torch.set_num_threads(1)
    parts[given.part](given)
