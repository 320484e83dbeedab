"""Puts a `PPO` together from a run's settings, and saves it."""

import contextlib
import itertools
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from agents.bots.base import Bot
from agents.loading.bots import load, pinned
from agents.loading.names import CRITIC_FILE, WEIGHTS_FILE
from agents.nn.lookahead import files
from agents.nn.lookahead.critic import SEATS, Critic
from agents.nn.policies.bot import policy_for
from agents.nn.policies.entities import EntityNetwork
from agents.nn.policies.network import Output, Shape, make_network, narrowed, run_network
from agents.nn.weights import check_same_history, put_weights, read_weights, save_weights
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from agents.user_code.locating import located
from agents.user_code.running import described, fault
from tabletop.errors import InputError
from tabletop.play.gpu_batch import require_gpu_memory, require_numba_cuda
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from train.opponents.mix import Mix
from train.ppo_setup.defaults import AFTERSTATES
from train.ppo_setup.hooks.acceptance_loss import AcceptanceLoss
from train.ppo_setup.hooks.afterstate_critic import AfterstateCritic, GainsLoss
from train.ppo_setup.hooks.base import AuxiliaryLoss, Hook, Hooks
from train.ppo_setup.hooks.gpu_games import GpuGames
from train.ppo_setup.hooks.imitation import Imitation
from train.ppo_setup.hooks.rewards import NextObservations, RewardFunction
from train.ppo_setup.hooks.users_loss import UsersLoss
from train.ppo_setup.placement import what_needs_the_cpu
from train.ppo_setup.rollout import Rollout
from train.ppo_setup.settings import CRITIC_WIDTH, PpoSettings
from train.ppo_setup.shards import sharded_gradients, sharded_policy
from train.ppo_setup.starting import SHIPPED_CRITIC, starting_file
from train.runs.learner import Learner


class PpoLearner(Learner):
    """The part of `PPO` that is no algorithm: how it is put together, saved and played."""

    Settings = PpoSettings
    config: PpoSettings
    optimizer: torch.optim.Optimizer
    memories: Tensor
    gradients: Callable[..., Any]

    def __init__(self, config: PpoSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        self.critic: AfterstateCritic | None = None
        """The hook of `--critic afterstates`, if the run has it."""
        if config.critic == AFTERSTATES:
            self.critic = AfterstateCritic(config, games, Critic(games.spec, SEATS, CRITIC_WIDTH))
        self.hooks = Hooks(_hooks(config, games, network, self.critic), games, self.device)
        self.envs: Hooks | GpuGames = self.hooks
        """The games, which step on tensors."""
        if self.device.type == "cuda":
            require_gpu_memory(self.device, *config.memory_needed())
        if self.games_are_on_gpu():
            self.envs = GpuGames(games, self.device)
            self.hooks.each.insert(0, self.envs)
        self.losses = [
            each.to(self.device) for each in self.hooks.each if isinstance(each, AuxiliaryLoss)
        ]
        self.parameters = [
            *network.parameters(),
            *nn.ModuleList(loss for loss in self.losses if not loss.optimizer).parameters(),
        ]
        self.trained = [each for each in self.parameters if each.requires_grad]
        self.rollout = Rollout(config.rollout_steps, games, self.device)
        self.policy: Callable[..., Output] = partial(
            run_network, narrowed(network, config.rulesets())
        )
        """Maps observations, masks and any memory to an `Output`."""
        if self.device.type == "cpu" and config.is_sharded:
            self.policy = sharded_policy(self.policy, config.threads)
            self.gradients = sharded_gradients(self.gradients, config.threads)

    def what_needs_the_cpu(self) -> list[str]:
        return what_needs_the_cpu(self.config, dict(self.config))

    def games_are_on_gpu(self) -> bool:
        if self.device.type != "cuda" or self.what_needs_the_cpu():
            return False
        require_numba_cuda()
        return True

    def set_learning_rate(self, rate: float) -> None:
        for optimizer in filter(None, [self.optimizer, *(each.optimizer for each in self.losses)]):
            for group in optimizer.param_groups:
                group["lr"] = rate

    def check_finite(self, loss: Tensor, gradient_norm: Tensor) -> None:
        if not (loss + gradient_norm).isfinite():
            what = "the loss's gradient" if loss.isfinite() else "the loss"
            raise FloatingPointError(f"{what} is NaN or infinite at step {self.steps:,}")

    @classmethod
    def make_network(cls, config: PpoSettings) -> nn.Module:
        network = make_network(config.spec(), _network_source(config))
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise fault(network, "has no parameters to train")
        return network

    @classmethod
    def create(cls, config: PpoSettings, games: Mix, network: nn.Module, resuming: bool) -> Learner:
        if config.init is not None and not resuming:
            _start_from(config.init, network, games)
        learner = cls(config, games, network)
        if config.init_critic is not None and not resuming:
            learner._start_critic_from(config.init_critic)
        return learner

    def _start_critic_from(self, source: str) -> None:
        try:
            file = starting_file(source, self.games.ruleset)
            tensors = files.load_critic(file, self.games.spec).values.state_dict()
            assert self.critic
            self.critic.load_state_dict(tensors, file)
        except InputError as error:
            raise InputError(str(error), ("init_critic",)) from None

    @classmethod
    def make_bot(cls, config: PpoSettings, network: nn.Module) -> Bot:
        return policy_for(config.spec(), network)

    def league_bot(self, network: nn.Module) -> Bot:
        return policy_for(self.games.spec, network, sample=True)

    def _optimizers(self) -> dict[str, torch.optim.Optimizer]:
        of_hooks = (hook.optimizers().items() for hook in self.hooks.each)
        return {"adam": self.optimizer} | dict(itertools.chain(*of_hooks))

    def generators(self) -> list[Any]:
        return [self.rng, *(hook.rng for hook in self.hooks.each)]

    def state_dict(self) -> Data:
        state = {hook.name: hook.state_dict() for hook in self.hooks.each if hook.name}
        for name, optimizer in self._optimizers().items():
            state |= {f"{name}.{n}": each for n, each in optimizer.state_dict()["state"].items()}
        return state | {"memory": {"seats": self.memories}}

    def load_state_dict(self, state: Data) -> None:
        if "memory" in state:
            self.memories = state["memory"]["seats"].to(self.device)
        for loss in self.losses:
            put_weights(loss, state.get(loss.name, {}), "the checkpoint")
        if self.critic and self.critic.name in state:
            self.critic.load_state_dict(state[self.critic.name])
        elif self.critic and entry_for(self.config.env).built_in(SHIPPED_CRITIC):
            self._start_critic_from(SHIPPED_CRITIC)  # an untrained one would spoil an old run
        for name, optimizer in self._optimizers().items():
            numbers = range(sum(len(group["params"]) for group in optimizer.param_groups))
            own = {n: state[f"{name}.{n}"] for n in numbers if f"{name}.{n}" in state}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": own})

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        spec, file = self.games.spec, folder / WEIGHTS_FILE
        save_weights(saved["network"], spec, _network_source(self.config), file, **facts)
        if self.critic:
            values = saved["learner"][self.critic.name]
            tensors = {f"values.{name}": each for name, each in values.items()}
            file = folder / CRITIC_FILE
            files.save_critic(tensors, self.critic.critic, spec, CRITIC_WIDTH, file, **facts)

    @classmethod
    @contextlib.contextmanager
    def explaining(cls, config: PpoSettings, method: str) -> Iterator[None]:
        """A NaN or a failed backward pass has no line of its own, so plug-ins are listed."""
        try:
            yield
        except (FloatingPointError, RuntimeError) as error:
            suspects = "; ".join(located(plugin.load()) for plugin in config.plugins().values())
            if isinstance(error, FloatingPointError):
                advice = f"check {suspects}" if suspects else "try a lower --learning-rate"
                raise InputError(f"{error} ({advice})") from error
            functions = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
            if suspects and "backward" in functions:
                problem = f"the backward pass raised {described(error)}"
                raise InputError(f"{problem} (check {suspects})") from error
            raise


def _network_source(config: PpoSettings) -> Shape | Plugin:
    if isinstance(config.network, Plugin):
        return config.network
    return Shape.parse({"kind": config.network, "width": config.width})


def _start_from(init: str, network: nn.Module, games: Mix) -> None:
    try:
        file = starting_file(init, games.ruleset)
        tensors, about = read_weights(file, games.spec)
        check_same_history(file, games.spec)
        if about["kind"] in files.KINDS:
            raise InputError(f"{file} holds an agent that looks ahead; add --algorithm td")
        try:
            put_weights(network, tensors, file)
        except InputError as error:
            made = about.get("class") or f"{about['kind']}, width {about.get('width')}"
            made += ", with whole offers" if about.get("whole_offers") else ""
            raise InputError(f"{error} (their network is {made})") from None
    except InputError as error:
        raise InputError(str(error), ("init",)) from None


def _hooks(
    config: PpoSettings, games: Mix, network: nn.Module, critic: AfterstateCritic | None
) -> list[Hook]:
    hooks: list[Hook] = []
    if critic:
        hooks.append(critic)
    if critic and config.gains_coef:
        hooks.append(GainsLoss(config.gains_coef))
    if config.predicts_acceptance and config.acceptance_coef:
        assert isinstance(network, EntityNetwork) and network.hand
        first_offer = games.ruleset.num_actions
        hooks.append(AcceptanceLoss(config.acceptance_coef, first_offer, network.hand))
    if config.imitates:
        teacher = load(
            pinned(config.teacher, config.env), config.env, derive_seed(config.seed, "teacher")
        )
        hooks.append(Imitation(games, teacher, config.warm_start))
    if config.reward or config.loss:
        hooks.append(NextObservations(games))
    if config.reward:
        hooks.append(RewardFunction(config.reward.load(), games.spec))
    if config.loss:
        hooks.append(UsersLoss(config.loss.load(), games.spec))
    return hooks
