"""How strong PPO's runs are, and how fast they train.

python benchmarks/ppo.py strength RUN RUN RUN --among heuristic_v0 RUN:offers=false
python benchmarks/ppo.py speed
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import torch
import yaml
from playing import Play
from sb3_contrib import MaskablePPO
from scipy import stats

import agents
from agents.nn.policies.network import Shape
from train.ppo import PPO
from train.ppo_setup.settings import PpoSettings
from train.runs.export import policy_arguments
from train.runs.machine import tuned_process
from train.runs.training import Training

SEED = 2027
WARM_ROUNDS = 14
"""By then the games are in all their stages, and SOAP has left its costly start behind."""


def strength(flags: argparse.Namespace) -> None:
    """Each run plays the games on deals of its own. RUN stands for the run itself."""
    key = "mean_reward" if "mode" in flags.options else "win_rate"
    for other in flags.among:
        found = []
        for number, run in enumerate(flags.runs):
            table = run, flags.env, other.replace("RUN", run), flags.games
            found.append(agents.arena.evaluate(*table, SEED + number, **flags.options)[key])
        mean = f"{statistics.mean(found):.4f}"
        if len(found) > 1:  # Student's interval across the runs
            mean += f" ± {stats.t.ppf(0.975, len(found) - 1) * stats.sem(found):.4f}"
        each = ", ".join(f"{figure:.3f}" for figure in found)
        print(f"among {other}: {mean} ({each})", flush=True)


def our_rounds(threads: int, **settings: Any) -> Play:
    config = PpoSettings.parse({"env": "compost", "threads": threads} | settings)
    rounds = Training(config, PPO).rounds()
    while True:
        with tuned_process(config.torch_threads):
            next(rounds)
        yield config.num_envs * config.n_steps


def stock_rounds(threads: int) -> Play:
    """MaskablePPO gets the same network, sizes and native games, and keeps its own Adam."""
    config = PpoSettings.parse({"env": "compost"})
    shape = Shape.parse({"kind": config.network, "width": config.width})
    arguments = policy_arguments("compost", shape)
    arguments["features_extractor_kwargs"]["whole_offers"] = True
    games = agents.vec_env("compost", config.num_envs, "heuristic", seed=0, whole_offers=True)
    sizes = {key: getattr(config, key) for key in ("n_steps", "batch_size", "n_epochs")}
    model = MaskablePPO("MlpPolicy", games, policy_kwargs=arguments, device="cpu", **sizes)
    while True:
        with tuned_process(threads):
            model.learn(steps := config.num_envs * config.n_steps, reset_num_timesteps=False)
        yield steps


def matrix_share(rounds: Iterator[int]) -> float:
    """Return the share of a round that the network's own matrix products take."""
    start = time.perf_counter()
    next(rounds)
    seconds = time.perf_counter() - start
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        next(rounds)
    products = (each for each in profile.events() if each.name in ("aten::mm", "aten::addmm"))
    own = (each for each in products if not _is_within(each, "Optimizer.step"))
    return sum(each.self_cpu_time_total for each in own) / 1e6 / seconds


def _is_within(event: Any, name: str) -> bool:
    return event is not None and (event.name.startswith(name) or _is_within(event.cpu_parent, name))


def speed(flags: argparse.Namespace) -> None:
    """The contenders take turns, and each figure is the median of its rounds."""
    ours = {
        "the default run, one thread": our_rounds(1),
        "the default run, two threads": our_rounds(2),
        "--opponents league, two threads": our_rounds(2, opponents="league", total_timesteps=2**22),
        "--opponents heuristic, two threads": our_rounds(2, opponents="heuristic"),
    }
    stock = {
        "MaskablePPO among heuristic, one thread": stock_rounds(1),
        "MaskablePPO among heuristic, two threads": stock_rounds(2),
    }
    for name, rounds in (ours | stock).items():
        for _ in range(WARM_ROUNDS if name in ours else 1):
            next(rounds)
    turns: dict[str, list[float]] = {name: [] for name in ours | stock}
    for _ in range(5):
        for name, rounds in (ours | stock).items():
            start = time.perf_counter()
            turns[name].append(next(rounds) / (time.perf_counter() - start))
    rates = {name: statistics.median(each) for name, each in turns.items()}
    peer = max(rates[name] for name in stock)
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} steps a second, {rate / peer:.2f} times MaskablePPO's best")
    share = matrix_share(ours["the default run, one thread"])
    print(f"The network's matrix products take {share:.0%} of a round on one thread.")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (strength, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("runs", nargs="*", default=["ppo_v3"], help="run folders, or bots")
    parser.add_argument("--env", default="compost")
    parser.add_argument("--options", type=yaml.safe_load, default={}, help="the game's, as YAML")
    parser.add_argument("--among", nargs="+", default=["heuristic_v0", "greedy_v0"])
    parser.add_argument("--games", type=int, default=20_000, help="for each run and opponent")
    given = parser.parse_args()
    with tuned_process(1):
        parts[given.part](given)
