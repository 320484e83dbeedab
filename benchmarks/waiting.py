"""What a user waits for, in this checkout and in another, such as the last release's.

    python benchmarks/waiting.py OTHER_CHECKOUT [--steps 200000] [--repeats 3]

The two take turns on the same cores, each in a new process, at three-player compost. Compiling is
timed once, from an empty cache. The other figures are medians.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from agents.arena.reports.tables import Table

FIRST_MOVE = """
import compost_env
env = compost_env.env()
env.reset(0), env.step(env.last()[0]["action_mask"].argmax())
"""
FIRST_STEP = """
import os, train, train.runs.monitor
train.runs.monitor.Monitor._after_round = lambda *_: os._exit(0)
train.learn("compost", num_envs=8, out=os.environ["OUT"])
"""
SPEEDS = """
import json, sys, time, numpy as np, torch, agents, compost_env, farming_env
torch.set_num_threads(1)

def scaled(count):
    return max(round(count * float(sys.argv[1])), 1)

def microseconds(call, items):
    start = time.perf_counter()
    for item in items:
        call(item)
    return (time.perf_counter() - start) / len(items) * 1e6

def views(package, bot):
    for game in map(package.Game, range(scaled(8))):
        while not game.done:
            yield game.view()
            game.step(bot.act(game.view()))

found = {}
for name, package in (("compost", compost_env), ("farming", farming_env)):
    heuristic, ppo = (agents.load(bot, name, 0) for bot in ("heuristic", "ppo"))
    games, spent = package.batch(4096, 0, copy=False), []
    out, rng = games.reset(), np.random.default_rng(0)
    for _ in range(scaled(150)):
        actions = (rng.random(out.action_mask.shape, np.float32) + out.action_mask).argmax(1)
        spent.append(microseconds(games.step, [actions]) / 4.096)
    found[f"{name} batch, ns a decision"] = np.median(spent)
    for bot, count in (("heuristic", scaled(2000)), ("mcts", scaled(12))):
        agents.arena.evaluate(bot, name, "heuristic", 1)
        play = lambda _: agents.arena.evaluate(bot, name, "heuristic", count)
        found[f"{name} {bot}, us a game"] = microseconds(play, [0]) / count
    for _ in range(2):  # the first round compiles
        times = [microseconds(bot.act, list(views(package, heuristic))) for bot in (heuristic, ppo)]
    found[f"{name} ppo.act, us"] = times[1]
    found[f"{name} ppo.act, over heuristic's"] = times[1] / times[0]
print(json.dumps(found))
"""


class Checkout:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.path, self._scratch = path.resolve(), scratch
        self.figures: dict[str, list[float]] = {}

    def python(self, *arguments: object, **variables: str) -> str:
        variables |= {"PYTHONPATH": str(self.path)}
        command, own = [sys.executable, *map(str, arguments)], os.environ | variables
        return subprocess.check_output(
            command, cwd=self.path, env=own, stderr=subprocess.DEVNULL, text=True
        )

    def train(self, *flags: object) -> list[dict[str, float]]:
        out = Path(tempfile.mkdtemp(dir=self._scratch))
        self.python("train/ppo.py", "--env", "compost", "--eval-games", 1, "--out", out, *flags)
        return [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]

    def note(self, name: str, value: float) -> None:
        self.figures.setdefault(name, []).append(value)

    def compile(self) -> None:
        """Each wait is timed from an empty cache, and then again."""
        for name, script in ("env().step()", FIRST_MOVE), ("training's first step", FIRST_STEP):
            cache = tempfile.mkdtemp(dir=self._scratch)
            for state in ("cold", "warm"):
                before, out = os.times(), tempfile.mkdtemp(dir=self._scratch)
                self.python("-c", script, NUMBA_CACHE_DIR=cache, OUT=out, OMP_NUM_THREADS="1")
                self.note(f"{name}, {state}, CPU s", sum(os.times()[2:4]) - sum(before[2:4]))

    def measure(self, steps: int, share: float) -> None:
        for name, value in json.loads(self.python("-c", SPEEDS, share)).items():
            self.note(name, value)
        if not steps:
            return
        first, *_, last = self.train("--total-timesteps", steps)
        speed = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
        self.note("default training, steps a second", speed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--steps", type=int, default=200_000, help="of training; 0 leaves it out")
    parser.add_argument("--share", type=float, default=1.0, help="of the other work")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--warm", action="store_true", help="leave out the timing of compiling")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        both = Checkout(flags.other, Path(first)), Checkout(Path(__file__).parents[1], Path(second))
        for checkout in () if flags.warm else both:
            checkout.compile()
        for checkout in both * flags.repeats:
            checkout.measure(flags.steps, flags.share)
    rows = []
    for name in both[0].figures:
        other, this = (statistics.median(checkout.figures[name]) for checkout in both)
        rows.append([name, f"{other:,.1f}", f"{this:,.1f}", f"{this / other:.2f}"])
    print(Table("", ["", "the other", "this checkout", "ratio"], rows).markdown())


if __name__ == "__main__":
    main()
