"""TD(lambda) on afterstates, as in TD-Gammon (Tesauro, 1995). It learns to trade from nothing.

    python train/td.py --env compost        # the same as: huerta train --algorithm td --env compost

A network gives each seat's chance to win from an afterstate: where a move leads, before any die or
draw. The agent plays the move whose afterstate is best, which is `Lookahead`. This file is the
playing and the model of answers, and `critic.py` fits the values. docs/td.md has the equations.
"""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import BeforeValidator
from torch import Tensor, nn

from agents.bots.shipped import weights_file
from agents.envs.batch import SeatedBatch
from agents.envs.core import SELF
from agents.names import WEIGHTS_FILE, weights_path
from agents.nn import value_files
from agents.nn.header import description_in
from agents.nn.players.td import ShippedTd, TdPlayer
from agents.nn.td.agent import Agent
from agents.nn.td.offers import TdLookahead
from agents.nn.td.tastes import Tastes
from agents.nn.values import SEATS, SEATS_V1
from agents.nn.weights import check_same_history, put_weights, read_weights, save_weights
from agents.registry import entry_for
from agents.settings import Text, from_yaml
from agents.user_code import snapshot
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.memory import require_memory
from tabletop.ruleset import Data
from tabletop.schema import real, whole
from train import migrations
from train.critic import CriticTrainer, Played, Schedule, Trail, annealed
from train.opponents.mix import Mix
from train.runs import settings
from train.runs.learner import Learner
from train.runs.machine import side_by_side
from train.runs.setting_types import Fraction, own_or_users

SHIPPED = "td", "td_v0"


class Settings(settings.Settings):
    starting_keys: ClassVar[tuple[str, ...]] = ("init",)
    defaults: ClassVar[Data] = {"opponents": SELF, "eval_games": 600}

    network: Annotated[Any, BeforeValidator(own_or_users("network", SEATS, SEATS_V1, "mlp"))] = (
        SEATS
    )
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
        own |= {"total_timesteps": entry.td_timesteps, "threads": settings.cores_to_use(2)}
        if self.init:
            own["offers_from"] = 0.0
            with suppress(OSError, LookupError, ValueError):  # such a file is refused later
                [file] = self.starting_files().values()
                if description_in(snapshot.read(file))["features_version"] == 1:
                    own["network"] = SEATS_V1
        return super().defaults_given(given) | own

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        return migrations.td_settings(settings)

    def method_in_words(self) -> str:
        network = getattr(self.network, "object_name", self.network)
        return f"TD learning, with the network {network}" + f", from {self.init}" * bool(self.init)

    @property
    def torch_threads(self) -> int:
        return 1  # each thread looks ahead in its own share of the games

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
        if self.init in SHIPPED:
            return {self.init: weights_file(self.ruleset(), ShippedTd.version)}
        return {self.init: weights_path(self.init)} if self.init else {}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key == "init" and value not in SHIPPED) or super().is_path(key, value)


class TD(Learner):
    Settings = Settings
    network: Agent

    def __init__(self, config: Any, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        schedule = Schedule(*(getattr(config, name) for name in Schedule._fields))
        self.trainer = CriticTrainer(self.network, schedule)
        self.answers_optimizer = torch.optim.Adam(self.network.answers.parameters())

    def learn_round(self) -> dict[str, float]:
        self.network.eval()
        trails, answers = self.play()
        self.network.train()
        return self.trainer.learn(trails, self.progress, self.rng) | self.learn_answers(answers)

    # 1. Playing. Each game takes one decision at each step, by whichever of the learner's seats is
    # to act. Offers cost the most time, so they begin late, and in only some of the games.

    def play(self) -> tuple[list[Trail], list[tuple[Tensor, Array]]]:
        """Return the steps of each share of the games, and how bots answered its offers."""
        games, threads, answers = self.games, self.config.threads, []
        shares = [
            (part, np.arange(start, len(part), threads))
            for part in games.parts
            for start in range(min(threads, len(part)))
        ]
        trails: list[Trail] = [(part.ruleset, []) for part, _ in shares]
        games.look()
        for _ in range(self.config.n_steps):
            jobs = [
                partial(TdLookahead, self.network, part.views(rows), self.offering(part, rows))
                for part, rows in shares
            ]
            aheads = side_by_side(jobs, threads)
            chosen = [self.trainer.explore(ahead, self.progress, self.rng) for ahead in aheads]
            moves = {part: np.empty(len(part), np.int64) for part in games.parts}
            for (part, rows), ahead, best in zip(shares, aheads, chosen, strict=True):
                moves[part][rows] = ahead.after.moves[best]
            games.step(np.concatenate([*moves.values()]))
            self.steps += games.size

            for number, (part, rows) in enumerate(shares):
                ahead, best, (_, trail) = aheads[number], chosen[number], trails[number]
                ended = np.flatnonzero(np.isin(rows, part.finished.rows))
                returns = part.finished.returns[np.isin(part.finished.rows, rows)]
                reached = ahead.valued.at(best)
                trail.append(Played(np.arange(len(rows)), ahead.seats, reached, ended, returns))
                if len(answered := np.flatnonzero(part.answers[rows] >= 0)):
                    sent = np.searchsorted(ahead.offers, best[answered])
                    answers.append((ahead.inputs[sent], part.answers[rows[answered]]))
        return trails, answers

    def offering(self, part: SeatedBatch, rows: Array) -> Array:
        share = self.config.offering * (self.progress >= self.config.offers_from)
        return rows < share * len(part)

    # 2. The answers. In self-play a partner judges as the agent does. Any other partner's answers
    # teach a classifier how offers are really received.

    def learn_answers(self, answers: list[tuple[Tensor, Array]]) -> dict[str, float]:
        if not answers:
            return {}
        inputs = torch.cat([each for each, _ in answers])
        accepted = torch.from_numpy(np.concatenate([each for _, each in answers])).to(inputs)
        rate = self.config.learning_rate * annealed(self.progress)
        self.answers_optimizer.param_groups[0]["lr"], losses = rate, []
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
    def create(cls, config: Any, games: Mix, network: Any, resuming: bool) -> Learner:
        for file in [] if resuming else config.starting_files().values():
            tensors, stored = read_weights(file, games.spec)
            wanted = value_files.described(network, config.network, config.width)["network"]
            if stored.get("kind") != value_files.TD:
                raise InputError(f"{file} was not trained by td", ("init",))
            if any(stored.get(key) != wanted[key] for key in ("values", "width")):
                kind, width = stored.get("class") or stored.get("values"), stored.get("width")
                raise InputError(f"the network in {file} is {kind}, of width {width}", ("init",))
            check_same_history(file, games.spec)
            put_weights(network, tensors, file)
        return cls(config, games, network)

    @classmethod
    def make_bot(cls, config: Any, network: Any) -> TdPlayer:
        return TdPlayer(config.env, network)

    @classmethod
    def explaining(cls, config: Any, method: str) -> AbstractContextManager[None]:
        return nullcontext()  # a user's network names its own line when it fails

    def state_dict(self) -> Data:
        return {
            "values": self.trainer.optimizer.state_dict(),
            "answers": self.answers_optimizer.state_dict(),
        }

    def load_state_dict(self, state: Data) -> None:
        self.trainer.optimizer.load_state_dict(state["values"])
        self.answers_optimizer.load_state_dict(state["answers"])

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        own = value_files.described(self.network, self.config.network, self.config.width)
        save_weights(saved["network"], self.games.spec, None, folder / WEIGHTS_FILE, **own | facts)


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(TD))
