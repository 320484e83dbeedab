"""One bot among copies of another, in every seat equally often."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agents.arena.intervals import games_worth, mean_interval, normal_interval, rate_interval
from agents.arena.luck import appraisal_for, in_wins, luck_in
from agents.arena.outcomes import Outcomes, by_game, provenance
from agents.bots.base import Bot, label_of
from agents.bots.guard import check_can_play
from agents.bots.language_model import models_among
from agents.envs.core import Opponents, as_list
from agents.envs.seating import Seating
from agents.loading import BotSource, load
from agents.nn.values import VERSION
from agents.registry import entry_for, ruleset_for
from tabletop.errors import InputError, warn
from tabletop.jit import Array
from tabletop.memory import require_memory
from tabletop.rng import checked_seed, derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_flag, checked_whole

MAX_GAMES = 100_000_000
CHUNK = 1024


def evaluate(
    bot: BotSource,
    game: str,
    against: Opponents | None = None,
    games: int = 4000,
    seed: int = 0,
    *,
    luck_adjusted: bool = False,
    **options: Any,
) -> Data:
    """Play `games`, rounded up to fill every seat equally, each on a seed that training never uses.

    `against` defaults to `heuristic` or, in a cooperative game, to the bot itself. A game that
    has no `heuristic` falls back on `greedy`, and then on `random`. A list gives one
    result for each of its bots, as `evaluations`, and their means.
    """
    return evaluate_under(
        ruleset_for(game, options),
        bot,
        against,
        games,
        seed,
        checked_flag(luck_adjusted, "luck_adjusted"),
    )


def evaluate_under(
    ruleset: Ruleset,
    bot: BotSource,
    against: Opponents | None,
    games: int,
    seed: int,
    luck_adjusted: bool = False,
) -> Data:
    if not (others := as_list(against)):
        raise InputError("must name at least one bot", ("against",))
    if len(others) == 1:
        return _evaluate(ruleset, bot, others[0], games, seed, luck_adjusted)
    for other in others:  # a mistake in the last shows before the first has played
        check_can_play(load(other, ruleset.name), ruleset)
    rows = [_evaluate(ruleset, bot, other, games, seed, luck_adjusted) for other in others]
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
) -> Data:
    if against is None:
        against = bot if ruleset.cooperative else entry_for(ruleset.name).yardsticks[-1]
    players, seed = ruleset.num_players, checked_seed(seed)
    games = -(-checked_whole(games, 1, MAX_GAMES, "games") // players) * players
    require_memory(games * players * 40, f"{games:,} games", "lower --games")
    if ruleset.num_agents == 1 and against is not bot and against != bot:
        warn("a solo player has no partner, so the bot that was named beside it does not play")
        against = bot
    bots = [load(source, ruleset.name) for source in (bot, against)]
    seats, agents = np.arange(games) % players, np.array(ruleset.agent_of_seat)
    bot_at = (agents[seats, None] != agents).astype(np.int8)
    if luck_adjusted:
        appraisal_for(ruleset)  # a game that has none is refused before any play
    lucks: list[Array] | None = [] if luck_adjusted else None
    models = models_among(bots).values()
    for model in models:
        model.begin()
    chunks = play_games(ruleset, bots, bot_at, seed, lucks)
    outcomes = Outcomes.joined([Outcomes.of(ruleset, states) for states in chunks])
    shares, rewards = (
        each[np.arange(games), seats] for each in (outcomes.shares, outcomes.rewards)
    )
    result: Data = provenance("evaluation", ruleset, seed) | {
        "bot": label_of(bots[0]),
        "against": label_of(bots[1]),
        "games": games,
        "win_rate": float(shares.mean()),
        "win_rate_ci": rate_interval(shares),
        "mean_reward": float(rewards.mean()),
        "mean_reward_ci": mean_interval(rewards),
        **outcomes.oddities(),
    }
    for model in dict.fromkeys(models):  # in co-op, a bot and its partners have one label
        usage = result.setdefault("language_models", {}).setdefault(label_of(model), {})
        usage |= {key: usage.get(key, 0) + count for key, count in model.usage.items()}
    if lucks:
        luck = np.concatenate(lucks)[np.arange(games), seats]
        result["luck_adjusted"] = _adjusted(ruleset, shares, rewards, luck)
    if ruleset.cooperative:
        return result | team_rates(ruleset, rewards, shares > 0)
    by_seat = [float(shares[seat::players].mean()) for seat in range(players)]
    return result | {"fair_share": 1 / players, "win_rate_by_seat": by_seat}


def _adjusted(ruleset: Ruleset, shares: Array, rewards: Array, luck: Array) -> Data:
    """A team's luck is known only as a reward, so its win rate stays the plain one."""
    wins = shares if ruleset.cooperative else shares - in_wins(ruleset, luck)
    compared = (rewards, rewards - luck) if ruleset.cooperative else (shares, wins)
    return {
        "values": VERSION,
        "win_rate": float(np.clip(wins.mean(), 0, 1)),
        "win_rate_ci": rate_interval(wins) if ruleset.cooperative else normal_interval(wins, 0, 1),
        "mean_reward": float(np.clip((rewards - luck).mean(), -1, 1)),
        "mean_reward_ci": normal_interval(rewards - luck, -1, 1),
        "games_worth": games_worth(*compared),
    }


def play_games(
    ruleset: Ruleset, bots: list[Bot], bot_at: Array, seed: int, lucks: list[Array] | None = None
) -> Iterator[Array]:
    """Play a game for each row of `bot_at`, each on its own held-out seed.

    The final states come a chunk at a time, and the next chunk overwrites them. If `lucks` is
    given, each chunk's luck is added to it.
    """
    seating = Seating(ruleset, min(len(bot_at), CHUNK))
    history: list[tuple[Array, Array]] = []
    if lucks is not None:
        seating.watcher = lambda rows, actions: history.append((rows, actions))
    for number, bot in enumerate(bots):
        bot.reseed(derive_seed(seed, "bot", number))
        seating.add(bot)
    for start in range(0, len(bot_at), CHUNK):
        chunk = bot_at[start : start + CHUNK]
        rows = np.arange(len(chunk))
        seating.deal(rows, seeds := held_out_seeds(seed, start, start + len(rows)), chunk)
        seating.advance(rows)
        if lucks is not None:
            lucks.append(luck_in(ruleset, seeds, *by_game(history, len(rows))))
            history.clear()
        yield seating.pool.states[: len(rows)]


def team_rates(ruleset: Ruleset, rewards: Array, won: Array) -> Data:
    lost = rewards < 0
    medals = {name: won & np.isclose(rewards, reward) for name, reward in ruleset.medals.items()}
    return {
        "loss_rate": float(lost.mean()),
        "loss_rate_ci": rate_interval(lost),
        "medals": {name: float(earned.mean()) for name, earned in medals.items()},
        "medals_ci": {name: rate_interval(earned) for name, earned in medals.items()},
    }
