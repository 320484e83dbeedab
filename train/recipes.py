"""Puts a `PPO` together from a run's settings: its games, its network and its hooks."""

import contextlib
import traceback
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from agents.envs.batch import SeatedBatch
from agents.envs.core import SELF
from agents.loading import load
from agents.nn.all_seats import AllSeatsNetwork
from agents.nn.network import Shape, make_network
from agents.nn.weights import load_critic, put_weights, read_weights
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from agents.user_code.locating import located
from agents.user_code.running import described, fault, seeded_globals
from tabletop.errors import InputError
from tabletop.rng import derive_seed
from train.config import LEAGUE, TrainConfig
from train.defaults import NOBODY
from train.guidance.afterstates import AfterstateLoss
from train.guidance.answers import AnswerModel
from train.guidance.imitation import Imitation
from train.hooks import Hook
from train.machine import device_for
from train.opponents.card_sets import CardSets
from train.opponents.league import League
from train.opponents.mix import Mix
from train.ppo import PPO
from train.rewards import NextObservations, RewardFunction, Shaping
from train.scratch.critic import CentralCritic
from train.scratch.curriculum import OfferCurriculum
from train.setting_types import starting_file
from train.users_loss import UsersLoss

REHEARSAL = {"num_envs": 7, "n_steps": 5, "n_epochs": 1}
"""These sizes are small, and unlike any that a plug-in could have written into its shapes."""
CALIBRATION_STEPS = 300


def build(config: TrainConfig, algorithm: type[PPO] = PPO, resuming: bool = False) -> PPO:
    """A run that resumes from a checkpoint does not need its `init` any more."""
    games, device = Mix(config), device_for(config.device)
    with seeded_globals(derive_seed(config.seed, "weights")):
        network = make_network(games.spec, network_source(config))
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise fault(network, "has no parameters to train")
        if config.init is not None and not resuming:
            _start_from(config.init, network, games)
        elif isinstance(network, AllSeatsNetwork) and not resuming:
            network.calibrate(_random_play(config))
        hooks = _hooks(config, games, network.to(device))
        for hook in hooks:
            if isinstance(hook, AfterstateLoss) and config.init_critic and not resuming:
                _start_critic_from(config.init_critic, hook.critic, games)
    return algorithm(config, games, network, hooks, device)


def rehearse(config: TrainConfig, algorithm: type[PPO] = PPO) -> None:
    """Take one tiny update with a throwaway learner, so that a plug-in's faults show at once."""
    if config.plugins():
        sizes = REHEARSAL | {"num_envs": max(REHEARSAL["num_envs"], len(config.mix))}
        sizes["total_timesteps"] = sizes["num_envs"] * sizes["n_steps"]
        with explaining_updates(config):
            next(build(config.model_copy(update=sizes), algorithm, resuming=True).learn())


@contextlib.contextmanager
def explaining_updates(config: TrainConfig) -> Iterator[None]:
    """A NaN or a failed backward pass has no line of its own, so its message lists the plug-ins."""
    try:
        yield
    except (FloatingPointError, RuntimeError) as error:
        suspects = "; ".join(located(plugin.load()) for plugin in config.plugins().values())
        if isinstance(error, FloatingPointError):
            advice = f"check {suspects}" if suspects else "try a lower --learning-rate"
            raise InputError(f"{error} ({advice})") from error
        if suspects and "backward" in [f.name for f in traceback.extract_tb(error.__traceback__)]:
            raise InputError(
                f"the backward pass raised {described(error)} (check {suspects})"
            ) from error
        raise


def network_source(config: TrainConfig) -> Shape | Plugin:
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
        try:
            put_weights(network, tensors, file)
        except InputError as error:
            made = about.get("class") or f"{about.get('kind')}, width {about.get('width')}"
            made += ", with whole offers" if about.get("whole_offers") else ""
            raise InputError(f"{error} (their network is {made})") from None
    except InputError as error:
        raise InputError(str(error), ("init",)) from None


def _start_critic_from(source: str, critic: nn.Module, games: Mix) -> None:
    try:
        load_critic(critic, games.spec.version, starting_file(source, games.ruleset, critic=True))
    except InputError as error:
        raise InputError(str(error), ("init_critic",)) from None


def _hooks(config: TrainConfig, games: Mix, network: nn.Module) -> list[Hook]:
    hooks: list[Hook] = [CardSets(games, config)] if any(config.card_sets_by_part()) else []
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
    if config.central_critic and isinstance(network, AllSeatsNetwork):
        hooks.append(CentralCritic(games, network, config))
    if config.reward or config.loss:
        hooks.append(NextObservations(games))
    if config.reward:
        hooks.append(RewardFunction(config.reward.load(), games.spec))
    if afterstates and config.shaping:
        hooks.append(Shaping(games, afterstates, config.shaping, config.gamma))
    if config.loss:
        hooks.append(UsersLoss(config.loss.load(), games.spec))
    if config.opponents == LEAGUE and not games.ruleset.cooperative:
        hooks.append(League(games, network))
    return hooks
