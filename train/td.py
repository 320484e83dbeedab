"""TD(lambda) on afterstates, as in TD-Gammon (Tesauro, 1995). It learns to trade from nothing.

    python train/td.py --env compost        # the same as: huerta train --algorithm td --env compost

A network gives each seat's chance to win from an afterstate: where a move leads, before any die or
draw. The agent plays the move whose afterstate is best, which is `Lookahead`. This file is all of
the learning, in order: playing, the targets, the update. docs/td.md has the equations.
"""

import sys
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import BeforeValidator
from torch import Tensor, nn

from agents.bots.shipped import weights_file
from agents.envs.batch import SeatedBatch
from agents.envs.core import SELF
from agents.names import WEIGHTS_FILE, weights_path
from agents.nn.soap import Soap
from agents.nn.td import files, player
from agents.nn.td.lookahead import Lookahead, Valued, by_place, shares_of
from agents.nn.td.networks import Agent
from agents.nn.td.tastes import Tastes
from agents.nn.weights import put_weights, read_weights
from agents.registry import entry_for
from agents.settings import Text, from_yaml
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.memory import require_memory
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import real, whole
from train.opponents.mix import Mix
from train.runs import settings
from train.runs.learner import Learner
from train.runs.setting_types import Fraction, own_or_users

SHIPPED = "td"
POINTS_DISCOUNT = 0.9
"""Points count this much less for each afterstate that they lie ahead."""
FALL = 0.5
"""Lambda falls by this share over a run: a better network's targets need less of the dice."""


class Settings(settings.Settings):
    starting_keys: ClassVar[tuple[str, ...]] = ("init",)
    defaults: ClassVar[Data] = {"opponents": SELF, "eval_games": 600}

    network: Annotated[Any, BeforeValidator(own_or_users("network", "seats", "mlp"))] = "seats"
    """seats (the game's own, with one set of weights for all seats), mlp, or your file.py:Class"""
    width: Annotated[int, whole(8, 2048)] = 64
    """units in a hidden layer"""
    init: Text | None = None
    """weights to start from: a run folder of td, or td for the shipped agent"""
    n_steps: Annotated[int, whole(2, 4096)] = 32
    """decisions of each game in a round"""
    batch_size: Annotated[int, whole(2, 2**24)] = 768
    """afterstates in a minibatch"""
    learning_rate: Annotated[float, real(1e-9, 1)] = 0.005
    """at the start; it falls in a straight line"""
    td_lambda: Fraction = 0.7
    """at the start; it falls to half of that"""
    noise: Fraction = 0.005
    """the scale of the Gumbel noise on the values, at the start; it falls in a straight line"""
    points_weight: Annotated[float, real(0, 100)] = 1.0
    """the weight of predicting the coming points, at the start; it fades out"""
    offers_from: Fraction = 0.6
    """the share of the run that is played without offers, at its start"""
    offering: Fraction = 0.5
    """the share of the games in which it makes offers after that"""
    tastes: Annotated[Tastes, BeforeValidator(from_yaml)] = Tastes()
    """what it wants from a trade besides its own gain, such as '{envy: 1, likes: [0, 0.01, 0]}'"""

    def defaults_given(self, given: Data) -> Data:
        entry = entry_for(self.env)
        own: Data = {"whole_offers": entry.game.ruleset_type.macros is not None}
        own["total_timesteps"] = entry.td_timesteps
        return super().defaults_given(given) | own | ({"offers_from": 0.0} if self.init else {})

    def check_can_start(self, here: bool) -> None:
        if self.whole_offers != (self.ruleset().macros is not None):
            raise InputError("td makes whole offers wherever the game has them", ("whole_offers",))
        try:
            self.tastes.check(self.ruleset())
        except InputError as error:
            raise error.within("tastes") from None
        needed = self.num_envs * (self.n_steps * 4 * self.spec().observation_size + 100_000)
        require_memory(
            needed * here, f"rounds of {self.num_envs:,} games", "lower --num-envs or --n-steps"
        )

    def fields(self) -> list[str]:
        return []  # it observes afterstates, and never the decisions themselves

    def starting_files(self) -> dict[str, Path]:
        if self.init == SHIPPED:
            return {SHIPPED: weights_file(self.ruleset(), player.ShippedTd.version)}
        return {self.init: weights_path(self.init)} if self.init else {}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key == "init" and value != SHIPPED) or super().is_path(key, value)


class Played(NamedTuple):
    """One step of the N games of one table."""

    seats: Array
    reached: Valued
    """These are the afterstates of the moves that were chosen."""
    ended: Array
    returns: Array
    """The rows that ended have these rewards, with NaN for a bot that would have played on."""


class Samples(NamedTuple):
    """Afterstates with their targets. The seats are counted from the observer."""

    observations: Array
    chances: Array
    coming: Array


class TD(Learner):
    Settings = Settings
    network: Agent

    def __init__(self, config: Any, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        self.optimizer = Soap(self.network.values.parameters())
        self.answers_optimizer = torch.optim.Adam(self.network.answers.parameters())

    @property
    def left(self) -> float:
        """This is the share of an annealed setting that is left. It falls linearly, to 2%."""
        return max(1 - self.progress, 0.02)

    def learn_round(self) -> dict[str, float]:
        self.network.eval()
        trails, answers = self.play()
        tables = [part.ruleset for part in self.games.parts]
        self.network.train()
        metrics = self.update(tables, [*map(self.td_targets, tables, trails)])
        return metrics | self.learn_answers(answers)

    # 1. Playing. Each game takes one decision at each step, by whichever of the learner's seats is
    # to act. Offers cost the most time, so they begin late, and in only some of the games.

    def play(self) -> tuple[list[list[Played]], list[tuple[Tensor, Array]]]:
        """Return each table's steps, and how the bots at the tables answered its offers."""
        games, config = self.games, self.config
        trails: list[list[Played]] = [[] for _ in games.parts]
        answers = []
        games.look()
        for _ in range(config.n_steps):
            aheads = [
                Lookahead(self.network, part.views(), self.offering(part)) for part in games.parts
            ]
            chosen = [ahead.best(self.exploration(ahead)) for ahead in aheads]
            moves = [ahead.after.moves[best] for ahead, best in zip(aheads, chosen, strict=True)]
            games.step(np.concatenate(moves))
            for part, ahead, best, trail in zip(games.parts, aheads, chosen, trails, strict=True):
                finished = part.finished
                trail.append(
                    Played(ahead.seats, ahead.valued.at(best), finished.rows, finished.returns)
                )
                if len(rows := np.flatnonzero(part.answers >= 0)):
                    sent = np.searchsorted(ahead.offers, best[rows])
                    answers.append((ahead.inputs[sent], part.answers[rows]))
            self.steps += games.size
        return trails, answers

    def offering(self, part: SeatedBatch) -> Array:
        share = self.config.offering * (self.progress >= self.config.offers_from)
        return np.arange(len(part)) < share * len(part)

    def exploration(self, ahead: Lookahead) -> Array:
        """Return the noise on the moves' values. It shrinks near 0, where a new team's all lie."""
        chances = ahead.values.clip(0, 1)
        scale = self.config.noise * self.left * 4 * chances * (1 - chances)
        return scale * self.rng.gumbel(size=len(chances))

    # 2. The targets. One chain of afterstates runs through each game, whoever moved, and every seat
    # learns from all of it.

    def td_targets(self, ruleset: Ruleset, trail: list[Played]) -> Samples:
        """Each game's last afterstate of the round has no target, and only bootstraps."""
        td_lambda = self.config.td_lambda * (1 - FALL * self.progress)
        shape = len(trail[0].seats), ruleset.num_players
        chances_ahead, points_ahead, samples = np.full(shape, np.nan), np.full(shape, np.nan), []
        for seats, reached, ended, returns in reversed(trail):
            chances, points, coming = (
                by_place(each, -seats)
                for each in (reached.chances, *reached.points.transpose(2, 0, 1))
            )
            chances_ahead[ended] = self.outcomes(shares_of(returns, ruleset), chances[ended])
            points_ahead[ended] = points[ended]
            known, linked = ~np.isnan(chances_ahead[:, :1]), reached.fitted[:, None]
            rows = np.flatnonzero(known & linked)
            targets = (
                by_place(each[rows], seats[rows]) for each in (chances_ahead, points_ahead - points)
            )
            samples.append(Samples(reached.observations[rows], *targets))
            mixed = np.where(known, chances + td_lambda * (chances_ahead - chances), chances)
            coming = np.where(known, coming + td_lambda * (points_ahead - points - coming), coming)
            chances_ahead = np.where(linked, mixed, chances_ahead)
            points_ahead = np.where(linked, points + POINTS_DISCOUNT * coming, points_ahead)
        return Samples(
            *(np.concatenate(each, dtype=np.float32) for each in zip(*samples, strict=True))
        )

    @staticmethod
    def outcomes(shares: Array, estimates: Array) -> Array:
        """Bots that outlive the learner share the rest of the win as it last estimated."""
        unknown, shares = np.isnan(shares), np.nan_to_num(shares).clip(0, 1)
        rest = estimates * unknown / (1 - (estimates * ~unknown).sum(1, keepdims=True)).clip(1e-6)
        shares = shares + rest * (1 - shares.sum(1, keepdims=True))
        return shares / shares.sum(1, keepdims=True).clip(1)

    # 3. The update: one pass of cross-entropy over the round. A minibatch is of one table.

    def update(self, tables: list[Ruleset], by_table: list[Samples]) -> dict[str, float]:
        config, history, batches = self.config, defaultdict(list), []
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * self.left
        for ruleset, samples in zip(tables, by_table, strict=True):
            order = self.rng.permutation(len(samples.chances))
            parts = np.array_split(order, max(round(len(order) / config.batch_size), 1))
            batches += [(ruleset, samples, rows) for rows in parts if len(rows)]
        for number in self.rng.permutation(len(batches)):
            ruleset, samples, rows = batches[number]
            observations, chances, coming = (
                torch.from_numpy(each[rows]).to(self.device) for each in samples
            )
            seen = self.network.unpacked(observations, ruleset)
            judgement = self.network(seen, ruleset)
            targets = torch.cat([chances.T, 1 - chances.sum(1)[None]])  # the last is nobody's
            log_chances = judgement.logits.log_softmax(0)
            if ruleset.cooperative:  # a team wins as one
                targets = torch.stack([targets[:-1].sum(0), targets[-1]])
                log_chances = torch.stack([log_chances[:-1].logsumexp(0), log_chances[-1]])
            loss = -(targets * log_chances).sum(0).mean()
            history["value_loss"].append(loss.item())
            if self.network.values.points(seen, ruleset) is not None:
                errors = (judgement.coming - coming.T).square().sum(0).mean()
                history["points_loss"].append(errors.item())
                loss = loss + config.points_weight * self.left**2 * errors
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return {name: float(np.mean(terms)) for name, terms in history.items()}

    # 4. The answers. In self-play a partner judges as the agent does. Any other partner's answers
    # teach a classifier how offers are really received.

    def learn_answers(self, answers: list[tuple[Tensor, Array]]) -> dict[str, float]:
        if not answers:
            return {}
        inputs = torch.cat([each for each, _ in answers])
        accepted = torch.from_numpy(np.concatenate([each for _, each in answers])).to(inputs)
        self.answers_optimizer.param_groups[0]["lr"] = self.config.learning_rate * self.left
        losses = []
        for rows in np.array_split(self.rng.permutation(len(inputs)), len(inputs) // 256 + 1):
            logits = self.network.answers(inputs[rows])
            loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted[rows])
            self.answers_optimizer.zero_grad()
            loss.backward()
            self.answers_optimizer.step()
            losses.append(loss.item())
        return {"answer_loss": float(np.mean(losses)), "accepted": accepted.mean().item()}

    # What the harness needs besides.

    @classmethod
    def make_network(cls, config: Any) -> nn.Module:
        return Agent(config.spec(), config.network, config.width, config.tastes)

    @classmethod
    def create(cls, config: Any, games: Mix, network: nn.Module, resuming: bool) -> Learner:
        for file in [] if resuming else config.starting_files().values():
            files.check_fits(file, games.spec, config.network, config.width)
            put_weights(network, read_weights(file, games.spec)[0], file)
        return cls(config, games, network)

    @classmethod
    def make_bot(cls, config: Any, network: Any) -> player.Player:
        return player.Player(config.env, network)

    @classmethod
    def explaining(cls, config: Any, method: str) -> AbstractContextManager[None]:
        return nullcontext()  # a user's network names its own line when it fails

    def state_dict(self) -> Data:
        return {
            "values": self.optimizer.state_dict(),
            "answers": self.answers_optimizer.state_dict(),
        }

    def load_state_dict(self, state: Data) -> None:
        self.optimizer.load_state_dict(state["values"])
        self.answers_optimizer.load_state_dict(state["answers"])

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        config, file = self.config, folder / WEIGHTS_FILE
        files.save_agent(
            saved["network"],
            self.games.spec,
            config.network,
            config.width,
            config.tastes,
            file,
            **facts,
        )


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(TD))
