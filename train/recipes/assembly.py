"""Puts a `PPO` together from a run's settings: its games, its network and its hooks."""

import contextlib
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.bots.base import Bot
from agents.envs.batch import SeatedBatch
from agents.envs.core import SELF
from agents.loading import load
from agents.names import CRITIC_FILE, WEIGHTS_FILE
from agents.nn.all_seats import AllSeatsNetwork
from agents.nn.critic import Critic
from agents.nn.network import Shape, make_network
from agents.nn.policy import policy_for
from agents.nn.weights import (
    check_same_history,
    load_critic,
    put_weights,
    read_weights,
    save_critic,
    save_weights,
)
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from agents.user_code.locating import located
from agents.user_code.running import described, fault
from tabletop.errors import InputError
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from train.opponents.mix import Mix
from train.recipes.config import TrainConfig
from train.recipes.defaults import NOBODY
from train.recipes.guided.afterstates import AfterstateLoss
from train.recipes.guided.answers import AnswerModel
from train.recipes.guided.imitation import Imitation
from train.recipes.hooks import AuxiliaryLoss, Hook, Rollout
from train.recipes.rewards import NextObservations, RewardFunction, Shaping
from train.recipes.scratch.critic import CentralCritic
from train.recipes.scratch.curriculum import OfferCurriculum
from train.recipes.starting import starting_file
from train.recipes.users_loss import UsersLoss
from train.runs.learner import Learner
from train.runs.machine import device_for

CALIBRATION_STEPS = 300


class RecipeLearner(Learner):
    """This is the part of `PPO` that is no algorithm: how it is put together, saved and played."""

    Settings = TrainConfig
    config: TrainConfig
    hooks: Sequence[Hook]
    losses: list[AuxiliaryLoss]
    optimizer: torch.optim.Optimizer
    memories: torch.Tensor

    @classmethod
    def make_network(cls, config: TrainConfig) -> nn.Module:
        network = make_network(config.spec(), _network_source(config))
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise fault(network, "has no parameters to train")
        return network

    @classmethod
    def create(cls, config: TrainConfig, games: Mix, network: nn.Module, resuming: bool) -> Learner:
        if config.init is not None and not resuming:
            _start_from(config.init, network, games)
        elif isinstance(network, AllSeatsNetwork) and not resuming:
            network.calibrate(_random_play(config))
        hooks = _hooks(config, games, network.to(device := device_for(config.device)))
        for hook in hooks:
            if isinstance(hook, AfterstateLoss) and config.init_critic and not resuming:
                _start_critic_from(config.init_critic, hook.critic, games)
        return cls(config, games, network, hooks, device)  # type: ignore[call-arg]

    @classmethod
    def make_bot(cls, config: TrainConfig, network: nn.Module) -> Bot:
        return policy_for(config.spec(), network)

    def league_bot(self, network: nn.Module) -> Bot:
        return policy_for(self.games.spec, network, sample=True)

    @property
    def central_critic(self) -> CentralCritic | None:
        return next((hook for hook in self.hooks if isinstance(hook, CentralCritic)), None)

    def _optimizers(self) -> dict[str, torch.optim.Optimizer]:
        own = {f"{loss.name}_adam": loss.optimizer for loss in self.losses if loss.optimizer}
        return {"adam": self.optimizer, **own}

    def generators(self) -> list[Any]:
        return [self.rng, *(hook.rng for hook in self.hooks)]

    def state_dict(self) -> Data:
        state = {hook.name: hook.state_dict() for hook in self.hooks if hook.name}
        for name, optimizer in self._optimizers().items():
            state |= {f"{name}.{n}": each for n, each in optimizer.state_dict()["state"].items()}
        return state | {"memory": {"seats": self.memories}}

    def load_state_dict(self, state: Data) -> None:
        if "memory" in state:
            self.memories = state["memory"]["seats"].to(self.device)
        for hook in self.hooks:
            if isinstance(hook, AuxiliaryLoss):
                put_weights(hook, state.get(hook.name, {}), "the checkpoint")
            elif hook.name:
                hook.load_state_dict(state[hook.name])
        for name, optimizer in self._optimizers().items():
            numbers = range(sum(len(group["params"]) for group in optimizer.param_groups))
            own = {n: state[f"{name}.{n}"] for n in numbers if f"{name}.{n}" in state}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": own})

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        spec, source = self.games.spec, _network_source(self.config)
        save_weights(saved["network"], spec, source, folder / WEIGHTS_FILE, **facts)
        if (learned := saved["learner"].get(AfterstateLoss.name)) and (
            inputs := entry_for(spec.game).afterstates
        ):
            critic = {key.removeprefix("critic."): each for key, each in learned.items()}
            save_critic(critic, spec, inputs.version, folder / CRITIC_FILE, **facts)

    @classmethod
    @contextlib.contextmanager
    def explaining(cls, config: TrainConfig, method: str) -> Iterator[None]:
        """A NaN or a failed backward pass has no line of its own, so plug-ins are listed."""
        try:
            yield
        except (FloatingPointError, RuntimeError) as error:
            suspects = "; ".join(located(plugin.load()) for plugin in config.plugins().values())
            if isinstance(error, FloatingPointError):
                advice = f"check {suspects}" if suspects else "try a lower --learning-rate"
                raise InputError(f"{error} ({advice})") from error
            if suspects and "backward" in [
                f.name for f in traceback.extract_tb(error.__traceback__)
            ]:
                problem = f"the backward pass raised {described(error)}"
                raise InputError(f"{problem} (check {suspects})") from error
            raise


def _network_source(config: TrainConfig) -> Shape | Plugin:
    if isinstance(config.network, Plugin):
        return config.network
    return Shape.parse({"kind": config.network, "width": config.width})


def _random_play(config: TrainConfig) -> torch.Tensor:
    """Return observations of uniformly random play, under each of the run's sets of rules."""
    seen, seed = [], derive_seed(config.seed, "calibration")
    rng = np.random.default_rng(seed)
    for ruleset in config.rulesets():
        games = SeatedBatch(ruleset, 128, SELF, seed, whole_offers=config.whole_offers)
        now = games.reset()
        for step in range(CALIBRATION_STEPS):
            seen.append(now.observation[step % 4 :: 4].copy())
            now = games.step((rng.random(now.action_mask.shape) + now.action_mask).argmax(1))
    return torch.from_numpy(np.concatenate(seen))


def _start_from(init: str, network: nn.Module, games: Mix) -> None:
    try:
        file = starting_file(init, games.ruleset)
        tensors, about = read_weights(file, games.spec)
        check_same_history(file, games.spec)
        try:
            put_weights(network, tensors, file)
        except InputError as error:
            made = about.get("class") or f"{about.get('kind')}, width {about.get('width')}"
            made += ", with whole offers" if about.get("whole_offers") else ""
            raise InputError(f"{error} (their network is {made})") from None
    except InputError as error:
        raise InputError(str(error), ("init",)) from None


def _start_critic_from(source: str, critic: Critic, games: Mix) -> None:
    try:
        load_critic(critic, games.spec.version, starting_file(source, games.ruleset, critic=True))
    except InputError as error:
        raise InputError(str(error), ("init_critic",)) from None


class _ForgetRedealt(Hook):
    """A game that was dealt anew for a change of cards starts with empty memories."""

    def __init__(self, games: Mix) -> None:
        self._games = games

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        rollout.first_memories[torch.from_numpy(self._games.redealt)] = 0.0


def _hooks(config: TrainConfig, games: Mix, network: nn.Module) -> list[Hook]:
    hooks: list[Hook] = [_ForgetRedealt(games)] if any(config.card_sets_by_part()) else []
    afterstates = entry_for(config.env).afterstates
    if config.warm_start and config.teacher != NOBODY:
        teacher = load(config.teacher, config.env, derive_seed(config.seed, "teacher"))
        hooks.append(Imitation(games, teacher, config.warm_start, config.lookahead))
    if afterstates and config.lookahead:
        table = None
        if config.answers == "learned":
            hooks.append(model := AnswerModel(games, afterstates))
            table = model.table
        hooks.append(AfterstateLoss(games, afterstates, config.lookahead, config.warm_start, table))
    if games.spec.macros and config.offers_from:
        hooks.append(OfferCurriculum(games, games.spec.macros, config.offers_from))
    if config.central_critic:
        hooks.append(CentralCritic(games, network, config))
    if config.reward or config.loss:
        hooks.append(NextObservations(games))
    if config.reward:
        hooks.append(RewardFunction(config.reward.load(), games.spec))
    if afterstates and config.shaping:
        hooks.append(Shaping(games, afterstates, config.shaping, config.gamma))
    if config.loss:
        hooks.append(UsersLoss(config.loss.load(), games.spec))
    return hooks
