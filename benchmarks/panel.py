"""Scripts that bargain with no judgement. A benchmark must not rank any of them above `heuristic`.

    huerta bench benchmarks/panel.py:Asker:get=3 --env compost

All but the hoarder play as `heuristic` does, apart from one trick.
"""

import itertools
from pathlib import Path

import numpy as np

import agents
from agents.compost import hoarder
from compost_env.rules import actions, offers, resources
from compost_env.rules.state import RESOURCE_NAMES

PANEL = {
    name: f"{Path(__file__)}:{script}"
    for name, script in {
        "two for one, first": "Asker:get=2,first=true",
        "two for one": "Asker:get=2",
        "three for one": "Asker:get=3",
        "oxygen for less": "Asker:get=2,wants=oxygen",
        "all for one": "Asker:get=99",
        "accept everything": "Pushover",
        "never trade": "Loner",
        "hoard": "Hoarder",
    }.items()
}


class Script(agents.Bot):
    reads_events = False

    def __init__(self) -> None:
        self.heuristic = agents.load("heuristic_v0", "compost", seed=0)


class Asker(Script):
    """Offers one of what it has most of, for up to `get` of what it has least of, or `wants`.

    It uses up the offers that `heuristic` leaves over. With `first`, it asks each rival once before
    `heuristic` does.
    """

    def __init__(self, get: int = 2, first: bool = False, wants: str | None = None) -> None:
        super().__init__()
        self.get, self.first = get, first
        self.wanted = [wants in (name, None) for name in RESOURCE_NAMES]

    def act_batch(self, views: agents.Views) -> list:
        moves, masks = list(self.heuristic.act_batch(views)), views.action_masks
        may_offer = masks[:, actions.ROLL] & masks[:, actions.OPEN_OFFER : actions.GIVE].any(1)
        caps = views.ruleset.setups["cap"][0][views.seen["predator"]].tolist()
        for row in np.flatnonzero(may_offer):
            if self.first or moves[row] < actions.OPEN_OFFER:
                moves[row] = self.offer(views.seen[row], masks[row], caps[row], views) or moves[row]
        return moves

    def offer(self, state: np.void, mask: np.ndarray, cap: int, views: agents.Views) -> list[int]:
        """Return the actions of an offer to the rival who has declined least, or none."""
        hands, seat, found = state["hands"].tolist(), int(state["seat"]), []
        for step in np.flatnonzero(mask[actions.OPEN_OFFER : actions.GIVE]).tolist():
            partner = (seat + step + 1) % views.ruleset.num_players
            refusals = int(state["declined"][partner])
            ranked = self.balances(hands[seat], hands[partner], cap)
            if ranked and not (self.first and refusals):
                found.append((refusals, step, ranked[refusals % len(ranked)]))
        if not found:
            return []
        _, step, balance = min(found)
        return [actions.OPEN_OFFER + step, *offers.building(balance)]

    def balances(self, own: list[int], theirs: list[int], cap: int) -> list[list[int]]:
        """List what each of its offers would add to its hand, with its favourite first."""
        kinds, found = range(len(own)), []
        for given in (kind for kind in kinds if own[kind] and theirs[kind] < cap):
            others = [kind for kind in kinds if kind != given and self.wanted[kind]]
            for asked in itertools.permutations(others):
                balance, left = list(resources.only(given, -1)), self.get
                for kind in asked:
                    balance[kind] = min(left, theirs[kind], cap - own[kind])
                    left -= balance[kind]
                if sum(balance) > 0 and balance not in found:
                    found.append(balance)
        return sorted(found, key=lambda balance: (-sum(balance), np.dot(balance, own)))


class Pushover(Script):
    """Accepts every offer."""

    def act_batch(self, views: agents.Views) -> np.ndarray:
        moves = self.heuristic.act_batch(views)
        return np.where(views.action_masks[:, actions.ACCEPT], actions.ACCEPT, moves)


class Loner(Script):
    """Trades with the supply alone."""

    def __init__(self) -> None:
        parameters = "offer_margin=1e6,accept_margin=1e6"
        self.heuristic = agents.load(f"population_v0:train:hard:{parameters}", "compost", seed=0)

    def act_batch(self, views: agents.Views) -> np.ndarray:
        return self.heuristic.act_batch(views)


class Hoarder(hoarder.Hoarder):
    def __init__(self) -> None:
        super().__init__("compost")
