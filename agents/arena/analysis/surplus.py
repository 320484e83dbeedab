"""Who gained from trade: the bargaining report's figures, from the offers of some games."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from agents.arena.analysis.offers import NO_ANSWER, Missed, Sent
from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.ratios import ratio_of, share_of_hits
from tabletop.jit import Array


class BotTrade(NamedTuple):
    """Offers, trades and gains are counted for each game. A gain is in the chance of a win."""

    name: str
    games: int
    offers: Estimate
    accepted: Estimate
    accepts: Estimate
    gain_as_maker: Estimate
    gain_as_partner: Estimate
    gain_from_trade: Estimate
    gain_as_bystander: Estimate
    share_of_surplus: Estimate
    share_of_best: Estimate
    missed_trades: Estimate
    missed_surplus: Estimate


class PairTrade(NamedTuple):
    """Gains are counted for each trade."""

    maker: str
    partner: str
    offers: int
    accepted: Estimate
    maker_gain: Estimate
    partner_gain: Estimate
    bystander_gain: Estimate
    makers_share: Estimate
    share_of_best: Estimate


class Ledger:
    """It sums amounts for each bot and each pair by seed, since the games of a deal are alike."""

    def __init__(self) -> None:
        self._sums: dict[Hashable, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self.seeds: dict[int, None] = {}
        self._bots: dict[str, None] = {}
        self._pairs: set[tuple[str, str]] = set()

    def _add(self, who: Hashable, seed: int, **amounts: float) -> None:
        for name, amount in amounts.items():
            self._sums[who, name][seed] += amount

    def add_game(self, seed: int, names: Iterable[str]) -> None:
        self.seeds[seed] = None
        for name in names:
            self._bots[name] = None
            self._add(name, seed, games=1)

    def add_missed(self, seed: int, names: list[str], missed: Missed) -> None:
        self._add(names[missed.seat], seed, missed=1, missed_surplus=missed.surplus)

    def add_offer(self, seed: int, names: list[str], sent: Sent) -> None:
        pair = maker, partner = names[sent.maker], names[sent.partner]
        answered, accepted = sent.answer != NO_ANSWER, sent.answer == "accepted"
        self._pairs.add(pair)
        for who in (maker, pair):
            self._add(who, seed, offers=1, answered=answered, accepted=accepted)
        self._add(partner, seed, asked=answered, accepts=accepted)
        if not accepted:
            return
        made, taken = sent.gains[sent.maker], sent.gains[sent.partner]
        trade = {"surplus": made + taken, "best": sent.best_surplus}
        self._add(maker, seed, as_maker=made, kept=made, **trade)
        self._add(partner, seed, as_partner=taken, kept=taken, **trade)
        self._add(pair, seed, made=made, taken=taken, **trade)
        for seat in set(range(len(names))) - {sent.maker, sent.partner}:
            self._add(names[seat], seed, as_bystander=sent.gains[seat])
            self._add(pair, seed, others=sent.gains[seat])

    def _by_seed(self, who: Hashable, *names: str) -> list[Array]:
        by_name = (self._sums.get((who, name), {}) for name in names)
        return [np.array([sums.get(seed, 0.0) for seed in self.seeds]) for sums in by_name]

    def bots(self) -> list[BotTrade]:
        return [self._bot(name) for name in self._bots]

    def pairs(self) -> list[PairTrade]:
        return [self._pair(pair) for pair in sorted(self._pairs)]

    def _bot(self, name: str) -> BotTrade:
        def ratio(top: str, bottom: str = "games") -> Estimate:
            return ratio_of(*self._by_seed(name, top, bottom))

        return BotTrade(
            name,
            games=int(sum(self._sums[name, "games"].values())),
            offers=ratio("offers"),
            accepted=share_of_hits(*self._by_seed(name, "accepted", "answered")),
            accepts=share_of_hits(*self._by_seed(name, "accepts", "asked")),
            gain_as_maker=ratio("as_maker"),
            gain_as_partner=ratio("as_partner"),
            gain_from_trade=ratio("kept"),
            gain_as_bystander=ratio("as_bystander"),
            share_of_surplus=ratio("kept", "surplus"),
            share_of_best=ratio("surplus", "best"),
            missed_trades=ratio("missed"),
            missed_surplus=ratio("missed_surplus"),
        )

    def _pair(self, pair: tuple[str, str]) -> PairTrade:
        def ratio(top: str, bottom: str = "accepted") -> Estimate:
            return ratio_of(*self._by_seed(pair, top, bottom))

        return PairTrade(
            *pair,
            offers=int(sum(self._sums[pair, "offers"].values())),
            accepted=share_of_hits(*self._by_seed(pair, "accepted", "answered")),
            maker_gain=ratio("made"),
            partner_gain=ratio("taken"),
            bystander_gain=ratio("others"),
            makers_share=ratio("made", "surplus"),
            share_of_best=ratio("surplus", "best"),
        )
