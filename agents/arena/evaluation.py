"""One bot among copies of another, in every seat equally often."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agents.arena.analysis.luck import meter_for
from agents.arena.play.kept_games import KeptGames
from agents.arena.play.outcomes import Outcomes, in_wins, provenance
from agents.arena.play.referee import Referee, play_once_each
from agents.arena.play.schedule import MAX_GAMES, in_each_seat
from agents.arena.reports.games_csv import rows_of, write_games
from agents.arena.statistics.estimates import published
from agents.arena.statistics.intervals import FEW_SEEDS, games_worth, mean_of, rate_of, reward_of
from agents.bots.base import Bot, caveats_in, label_of
from agents.bots.guard import check_can_play
from agents.bots.language_model.bot import models_among, reported
from agents.envs.core import Opponents, as_list
from agents.loading.bots import BotSource, load
from agents.registry import entry_for, ruleset_for
from agents.user_code.code import accepting_changes
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError, warn
from tabletop.jit import Array
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_flag, checked_whole
from tabletop.storage.json_files import write_json
from tabletop.system.memory import require_memory


def evaluate(
    bot: BotSource,
    game: str,
    against: Opponents | None = None,
    games: int = 4000,
    seed: int = 0,
    *,
    luck_adjusted: bool = False,
    reuse_anyway: bool = False,
    gain_from_trade: bool = False,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Data:
    """Play `games`, rounded up to fill every seat equally, each on a seed that training never uses.

    `against` defaults to `heuristic` or, in a cooperative game, to the bot itself. A game that
    has no `heuristic` falls back on `greedy`, and then on `random`. A list gives one
    result for each of its bots, as `evaluations`, and their means. `reuse_anyway` plays a run
    though the user's code that it was trained with has changed. `gain_from_trade` plays the same
    deals again with the bot barred from trading. `out` keeps the games, for `analyse`.
    """
    ruleset, adjusted = ruleset_for(game, options), checked_flag(luck_adjusted, "luck_adjusted")
    barred_too = checked_flag(gain_from_trade, "gain_from_trade")
    with accepting_changes(checked_flag(reuse_anyway, "reuse_anyway")):
        return evaluate_under(ruleset, bot, against, games, seed, adjusted, barred_too, out)


@frozen()
def evaluate_under(
    ruleset: Ruleset,
    bot: BotSource,
    against: Opponents | None,
    games: int,
    seed: int,
    luck_adjusted: bool = False,
    gain_from_trade: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> Data:
    if gain_from_trade and (ruleset.macros is None or ruleset.cooperative):
        raise InputError("this game has no offers", ("gain_from_trade",))
    if not (others := as_list(against)):
        raise InputError("must name at least one bot", ("against",))
    if len(others) == 1:
        return _evaluate(ruleset, bot, others[0], games, seed, luck_adjusted, gain_from_trade, out)
    for other in others:  # a mistake in the last shows before the first has played
        check_can_play(load(other, ruleset.name), ruleset)
    rows = []
    for number, other in enumerate(others, 1):
        own = out and Path(out, f"against-{number}")
        rows.append(
            _evaluate(ruleset, bot, other, games, seed, luck_adjusted, gain_from_trade, own)
        )
    means = {key: float(np.mean([row[key] for row in rows])) for key in ("win_rate", "mean_reward")}
    named = {"bot": rows[0]["bot"], "against": [row["against"] for row in rows]}
    return (
        provenance("evaluation", ruleset, rows[0]["seed"]) | named | means | {"evaluations": rows}
    )


def _evaluate(
    ruleset: Ruleset,
    bot: BotSource,
    against: BotSource | None,
    games: int,
    seed: int,
    luck_adjusted: bool,
    gain_from_trade: bool,
    out: str | os.PathLike[str] | None,
) -> Data:
    if against is None:
        against = bot if ruleset.cooperative else entry_for(ruleset.name).usual_rival
    players, seed = ruleset.num_players, checked_seed(seed)
    games = -(-checked_whole(games, 1, MAX_GAMES, "games") // players) * players
    require_memory(games * players * 40, f"{games:,} games", "lower --games")
    if ruleset.num_agents == 1 and against is not bot and against != bot:
        warn("a solo player has no partner, so the bot that was named beside it does not play")
        against = bot
    bots = [load(source, ruleset.name) for source in (bot, against)]
    if out is None:
        return _measured(ruleset, bots, games, seed, luck_adjusted, gain_from_trade)
    for each in bots:
        check_can_play(each, ruleset)
    kept = KeptGames(out, ruleset, bots, games, seed)
    with kept.folder.claimed(kept.manifest):
        result = _measured(ruleset, bots, games, seed, luck_adjusted, gain_from_trade, kept.add)
        rows = rows_of(kept.names, seed, kept.schedule, kept.save())
        write_games(kept.folder.path / "games.csv", [rows])
        write_json(kept.folder.path / "evaluation.json", result)
    return result


def _measured(
    ruleset: Ruleset,
    bots: list[Bot],
    games: int,
    seed: int,
    luck_adjusted: bool,
    gain_from_trade: bool,
    keep: Callable[[Referee], None] = lambda referee: None,
) -> Data:
    players = ruleset.num_players
    meter, models = meter_for(ruleset) if luck_adjusted else None, models_among(bots).values()
    for model in models:
        model.begin()
    parts = []
    for seeds, referee in play_once_each(ruleset, bots, in_each_seat(ruleset, games), seed):
        luck = meter.measure(ruleset, seeds, *referee.actions()) if meter else None
        parts.append(referee.outcomes()._replace(luck=luck))
        keep(referee)
    outcomes, own = Outcomes.joined(parts), (np.arange(games), np.arange(games) % players)
    shares, rewards = outcomes.shares[own], outcomes.rewards[own]
    result = provenance("evaluation", ruleset, seed)
    result |= {"bot": label_of(bots[0]), "against": label_of(bots[1]), "games": games}
    result["caveats"] = caveats_in(bots)
    if games < FEW_SEEDS:
        result["caveats"].append(f"{games} games are so few that a mean reward's interval is rough")
    result |= {"win_rate": rate_of(shares), "mean_reward": reward_of(rewards)} | outcomes.oddities()
    usage = defaultdict[str, Counter[str]](Counter)
    for model in dict.fromkeys(models):  # in co-op, a bot and its partners have one label
        usage[label_of(model)].update(model.usage)
    result |= reported({label: dict(counts) for label, counts in usage.items()})
    if meter and outcomes.luck is not None:
        adjusted = _adjusted(ruleset, shares, rewards, outcomes.luck[own])
        result["luck_adjusted"] = {"values": meter.version} | adjusted
    if gain_from_trade:
        again = play_once_each(ruleset, bots, in_each_seat(ruleset, games), seed, barred=(0,))
        barred = Outcomes.joined([referee.outcomes() for _, referee in again])
        result["gain_from_trade"] = mean_of(shares - barred.shares[own], -1, 1)
    if not ruleset.cooperative:
        by_seat = [float(shares[seat::players].mean()) for seat in range(players)]
        return published(result | {"fair_share": 1 / players, "win_rate_by_seat": by_seat})
    medals = {name: rate_of(earned) for name, earned in outcomes.medals(ruleset).items()}
    result |= {"loss_rate": rate_of(rewards < 0), "medals": {k: v.value for k, v in medals.items()}}
    return published(result | {"medals_ci": {name: each.interval for name, each in medals.items()}})


def _adjusted(ruleset: Ruleset, shares: Array, rewards: Array, luck: Array) -> Data:
    """A team's luck is known only as a reward, so its win rate stays the plain one."""
    plain = rewards if ruleset.cooperative else shares
    adjusted = plain - in_wins(ruleset, luck)
    return {
        "win_rate": rate_of(shares) if ruleset.cooperative else mean_of(adjusted, 0, 1),
        "mean_reward": mean_of(rewards - luck, -1, 1),
        "games_worth": games_worth(plain, adjusted),
    }
