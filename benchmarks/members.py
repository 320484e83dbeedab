"""Trains the candidates for population_v1, and keeps those that call for different offers.

    python benchmarks/members.py --runs runs/members

A best response to a bot makes, in each position, the offer that gains its maker most among those
that the bot accepts. Two bots differ by the share of those gains that is lost when each is sent
the offers that were meant for the other. The training side is chosen first, and on its own.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

import agents
import compost_env
from agents.arena.reports.tables import Table
from agents.compost.populations import TEST_V0, TRAIN_V0
from agents.nn.lookahead import valued
from compost_env.rules import actions

CONFIGS = Path(__file__).parent.parent / "configs/train/population_v1"
SEED, GAMES, STEPS = 2029, 64, 240
FIXED = {
    "train": ["heuristic_v0", "greedy_v0", "ppo_v1"],
    "test": ["population_v0:test:self-taught"],
}
KEPT = {"train": {"ppo": 1, "td": 3, "scripted": 1}, "test": {"ppo": 1, "td": 5, "scripted": 2}}
"""Every held-out TD agent is kept, since each has a taste that no other member has."""


class Offers:
    """Every offer that would gain its maker something, by td_v0's values, in many positions."""

    def __init__(self) -> None:
        games, player = compost_env.batch(GAMES, seed=SEED), agents.load("td_v0", "compost", SEED)
        self.asked, self.gains, self.positions = [], [], []
        step = games.reset()
        for _ in range(STEPS):
            views = games.views()
            if len(rows := np.flatnonzero(step.action_mask[:, actions.OPEN_OFFER])[::4]):
                self._add(player.agent(views.ruleset), views.picked(rows))
            step = games.step(player.act_batch(views))

    def _add(self, agent, views: agents.Views) -> None:
        worlds, seats = views.imagine(0, agent.values.fields_for(views.ruleset)), views.seats
        after = worlds.afterstates()
        gains = valued(agent, after, seats[after.parents]).chances[:, 0]
        gains = gains - valued(agent, worlds, seats).chances[after.parents, 0]
        if len(kept := np.flatnonzero((after.moves >= actions.NUM_ACTIONS) & (gains > 0))):
            asked = views.imagine(0).take(after.parents[kept])
            asked.step(after.moves[kept])
            self.positions.append(after.parents[kept] + GAMES * len(self.asked))
            self.asked.append(asked.views())
            self.gains.append(gains[kept])

    def paid_by(self, name: str) -> np.ndarray:
        """Return what each offer gains its maker when this bot answers it."""
        bot = agents.load(name, "compost", SEED)
        answers = np.concatenate([bot.act_batch(views) for views in self.asked])
        return np.concatenate(self.gains) * (answers == actions.ACCEPT)

    def best_response(self, paid: np.ndarray) -> np.ndarray:
        positions = np.concatenate(self.positions)
        order = np.lexsort((-paid, positions))
        best = order[np.diff(positions[order], prepend=-1) > 0]
        return best[paid[best] > 0]


def candidates(side: str, runs: Path) -> dict[str, list[str]]:
    roster = TRAIN_V0 if side == "train" else TEST_V0
    scripted = [name for name, member in roster.rivals.items() if callable(member.bot)]
    found = {"ppo": [], "td": [], "scripted": [f"population_v0:{side}:{n}" for n in scripted]}
    for config in sorted(CONFIGS.glob(f"*_{side}_*.yaml")):
        if not (run := runs / config.stem).joinpath("results.json").exists():
            command = "-m", "huerta", "train", "--config", config, "--out", run
            subprocess.run([sys.executable, *command], check=True)
        if config.stem.startswith("compost"):
            found["td" if "algorithm: td" in config.read_text() else "ppo"].append(str(run))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/members"))
    pools = {side: candidates(side, parser.parse_args().runs) for side in FIXED}
    names = [n for side in FIXED for group in (FIXED[side], *pools[side].values()) for n in group]
    offers = Offers()
    paid = {name: offers.paid_by(name) for name in names}
    best = {name: offers.best_response(paid[name]) for name in names}

    def difference(a: str, b: str) -> float:
        right = paid[a][best[a]].sum() + paid[b][best[b]].sum()
        return 1 - (paid[a][best[b]].sum() + paid[b][best[a]].sum()) / right

    def nearest(name: str) -> tuple[float, str]:
        return min((difference(name, other), other) for other in kept if other != name)

    kept: list[str] = []
    for side, quotas in KEPT.items():
        kept += FIXED[side]
        for kind, count in quotas.items():
            for _ in range(count):
                kept.append(max((n for n in pools[side][kind] if n not in kept), key=nearest))
    positions, rows = len(np.unique(np.concatenate(offers.positions))), []
    for name in names:
        lost, other = nearest(name)
        figures = (
            f"{(paid[name] > 0).mean():.2f}",
            f"{paid[name][best[name]].sum() / positions:.3f}",
        )
        rows.append([Path(name).name, str(name in kept), *figures, f"{lost:.2f}", Path(other).name])
    columns = ["candidate", "kept", "accepts", "best response gains", "differs by", "from"]
    print(f"{len(paid[names[0]]):,} offers in {positions:,} positions")
    print(Table("", columns, rows).markdown())


if __name__ == "__main__":
    main()
