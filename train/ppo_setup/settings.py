"""PPO's own settings: its flags, their help, and the keys of its saved configuration."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, model_validator

from agents.nn.lookahead.tastes import Tastes
from agents.nn.spec import ENTITIES, NETWORKS
from agents.registry import entry_for
from agents.settings import Text, from_yaml
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import one_of, real, whole
from tabletop.system.memory import require_memory
from train import migrations
from train.ppo_setup.defaults import AFTERSTATES, GAE, NOBODY, RELEASES, ppo_defaults
from train.ppo_setup.placement import is_on_nvidia
from train.ppo_setup.starting import Init, InitCritic, is_shipped, starting_file
from train.runs.settings import Settings
from train.setting_types import Fraction, own_or_users

CRITIC_WIDTH = 64
"""The width of the critic beside an observation network."""


def _plugin(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda value: None if value is None else Plugin.of(value, kind))


def _network(value: Any) -> str | Plugin:
    if value == AFTERSTATES:
        raise InputError("the agent that looks ahead is trained by --algorithm td")
    return own_or_users("network", *NETWORKS)(value)


class PpoSettings(Settings):
    """The defaults here are those of the default run. `defaults.py` has those of other runs."""

    starting_keys: ClassVar[tuple[str, ...]] = "init", "init_critic"

    network: Annotated[Any, BeforeValidator(_network)] = ENTITIES
    """entities (the game's own), mlp, or your file.py:Class"""
    critic: Annotated[str, one_of(AFTERSTATES, GAE)] = GAE
    """where advantages come from: gae, or afterstates, which looks ahead by the rules"""
    width: Annotated[int, whole(8, 2048)] = 96
    """units in a hidden layer"""
    reward: Annotated[Any, _plugin("reward function")] = None
    """your own file.py:function, in place of the game's reward"""
    loss: Annotated[Any, _plugin("loss")] = None
    """your own file.py:function or file.py:Class, added to PPO's loss"""
    init: Init = None
    """weights to start from: a run folder, a weights file, or ppo for the shipped agent"""
    init_critic: InitCritic = None
    """the critic of afterstates to start from: a run folder, or ppo"""
    teacher: Text = NOBODY
    """a bot to imitate at the start of the run (with --warm-start, heuristic)"""
    warm_start: Fraction = 0.0
    """the share of the run over which imitation fades out (with a teacher, 0.05)"""

    critic_games: Annotated[float, real(0, 1000)] = 2.5
    """games that a critic of afterstates plays by itself for every 100 steps; 0 freezes it"""
    critic_learning_rate: Annotated[float, real(1e-9, 1)] = 0.005
    """at the start; it falls in a straight line"""

    n_steps: Annotated[int, whole(1, 4096)] = 32
    """decisions of each game in a rollout"""
    batch_size: Annotated[int, whole(2, 2**24)] = 2048
    """decisions in a minibatch"""
    n_epochs: Annotated[int, whole(1, 100)] = 1
    """passes over a rollout"""
    optimizer: Annotated[str, one_of("adam", "soap")] = "soap"
    """adam or soap"""
    learning_rate: Annotated[float, real(1e-9, 1)] = 0.003
    """at the start; it falls in a straight line"""
    gamma: Fraction = 1.0
    """the discount"""
    gae_lambda: Fraction = 0.4
    """the lambda of the advantages"""
    value_lambda: Fraction = 0.7
    """the lambda of the value's targets"""
    min_advantage_std: Annotated[float, real(0, 100)] = 0.0
    """advantages are divided by their standard deviation, or by this if it is more"""
    clip_range: Annotated[float, real(1e-6, 10)] = 0.2
    """PPO's clip"""
    ent_coef: Annotated[float, real(0, 10)] = 0.1
    """the entropy bonus, at the start; it falls in a straight line"""
    ent_floor: Fraction = 0.3
    """the share of the entropy bonus at which it stops falling"""
    vf_coef: Annotated[float, real(0, 100)] = 5.0
    """the value loss's weight"""
    acceptance_coef: Annotated[float, real(0, 100)] = 1.0
    """the weight of the network entities' prediction of which whole offers are accepted"""
    gains_coef: Annotated[float, real(0, 100)] = 1.0
    """the weight of teaching the network each move's gain by a critic of afterstates"""
    max_grad_norm: Annotated[float, real(1e-6, 1e6)] = 1.0
    """the gradient's clip"""
    defaults_of: Annotated[str, one_of(*RELEASES)] = RELEASES[-1]
    """the release whose defaults fill in the other settings; an earlier config keeps its own"""

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        return migrations.ppo_settings(settings)

    @classmethod
    def from_format_2(cls, settings: Data) -> Data:
        return migrations.ppo_defaults_of_0_2(settings)

    @model_validator(mode="before")
    @classmethod
    def _without_tastes(cls, data: Any) -> Any:
        """A stored config of PPO may list `tastes`, at their defaults."""
        if not isinstance(data, dict) or "tastes" not in data:
            return data
        if Tastes.parse(from_yaml(data["tastes"])) != Tastes():
            raise InputError("need --algorithm td", ("tastes",))
        return {key: each for key, each in data.items() if key != "tastes"}

    def defaults_given(self, given: Data) -> Data:
        return super().defaults_given(given) | ppo_defaults(self, given)

    def unused_settings(self) -> dict[str, str]:
        unused, afterstates = super().unused_settings(), f"--critic {AFTERSTATES}"
        if self.critic == AFTERSTATES:
            unused |= dict.fromkeys(["gamma", "gae_lambda", "value_lambda"], f"--critic {GAE}")
        else:
            unused |= dict.fromkeys(
                ["critic_games", "critic_learning_rate", "gains_coef"], afterstates
            )
        if self.critic == AFTERSTATES and not self.critic_games:
            unused["critic_learning_rate"] = "--critic-games above 0"
        if not self.warm_start and self.teacher != NOBODY:
            unused["teacher"] = "--warm-start above 0"
        if self.warm_start and self.teacher == NOBODY:
            unused["warm_start"] = "--teacher"
        if isinstance(self.network, Plugin):
            unused["width"] = "one of Huerta's networks, such as --network mlp"
        if not self.predicts_acceptance:
            unused["acceptance_coef"] = f"--network {ENTITIES}, with whole offers between rivals"
        if not self.ent_coef:
            unused["ent_floor"] = "--ent-coef above 0"
        if self.events and not self.loss:
            unused["events"] = "--loss"
        return unused

    def deciding_settings(self) -> set[str]:
        own = {
            "network",
            "critic",
            "reward",
            "teacher",
            "warm_start",
            "whole_offers",
            "opponents",
            "device",
            *self.starting_keys,
        }
        if self.defaults_of == "0.2":  # there the value's targets had the advantages' lambda
            own.add("gae_lambda")
        return super().deciding_settings() | own

    @model_validator(mode="after")
    def _settings_fit(self) -> Self:
        """Refuse a setting that the game lacks the means for, or that another one rules out."""
        entry, spec = entry_for(self.env), entry_for(self.env).spec
        if self.critic == AFTERSTATES and not entry.has_afterstates:
            raise InputError(f"{entry.name} has no afterstates", ("critic",))
        if self.critic == AFTERSTATES and self.reward:
            raise InputError("learns from the game's own reward; yours needs gae", ("critic",))
        own = {
            ENTITIES: spec.policy_network,
            "shared": spec.features,
            "structured": spec.structured,
        }
        if not own.get(self.network, True):
            raise InputError(f"{entry.name} has no {self.network} network; try mlp", ("network",))
        if self.init_critic and self.critic == GAE:
            raise InputError("needs --critic afterstates", ("init_critic",))
        return self

    def check_can_start(self, here: bool) -> None:
        if here and not is_on_nvidia(self.device):
            require_memory(*self.memory_needed())

    def memory_needed(self) -> tuple[int, str, str]:
        """Return a rough count of bytes, what they are for, and how to need fewer."""
        spec, floats = self.spec(), 4
        per_decision = floats * spec.observation_size * (2 if self.plugins() else 1) + 100
        per_decision += floats * 4 * spec.num_actions
        if self.critic == AFTERSTATES:
            per_decision += int(self.critic_games / 2 * floats * spec.observation_size)
        decisions = self.num_envs * self.rollout_steps
        rows = max(self.num_envs, min(self.batch_size, decisions))
        per_row = floats * (spec.observation_size + 60 * self.width)
        what = f"rollouts of {self.rollout_steps:,} steps in {self.num_envs:,} games"
        advice = "lower --num-envs or --n-steps, or else --batch-size or --width"
        return decisions * per_decision + rows * per_row, what, advice

    def dry_run_sizes(self) -> Data | None:
        """Small sizes, unlike any that a plug-in could have hard-coded."""
        games = max(7, len(self.mix))
        sizes = {"num_envs": games, "n_steps": 5, "n_epochs": 1, "total_timesteps": 5 * games}
        return sizes if self.plugins() else None

    def method_in_words(self) -> str:
        words = [f"PPO, with the network {getattr(self.network, 'object_name', self.network)}"]
        if self.critic == AFTERSTATES:
            words.append("a critic of afterstates")
        else:
            words.append("GAE")
        if self.predicts_acceptance and self.acceptance_coef:
            words.append("an auxiliary prediction of answers")
        words.append(f"taught by {self.teacher}" if self.imitates else "no teacher")
        started = {"weights": self.init, "a critic": self.init_critic}
        words += [f"{what} from {source}" for what, source in started.items() if source]
        own = {key: each for key, each in self.plugins().items() if key != "network"}
        return ", ".join(words + [f"the {key} {each.object_name}" for key, each in own.items()])

    @property
    def torch_threads(self) -> int:
        """A critic of afterstates takes half of the threads, and shards take them all."""
        if self.critic == AFTERSTATES:
            return max(self.threads // 2, 1)
        return 1 if self.is_sharded else self.threads

    @property
    def is_sharded(self) -> bool:
        """A user's code may draw random numbers or keep statistics, so threads cannot share it."""
        return self.critic == GAE and not self.plugins() and not self.imitates

    @property
    def rollout_steps(self) -> int:
        """A run that is shorter than one rollout takes fewer than `n_steps`."""
        return max(min(self.n_steps, self.total_timesteps // self.num_envs), 2)

    @property
    def predicts_acceptance(self) -> bool:
        return self.network == ENTITIES and self.whole_offers and not self.ruleset().cooperative

    @property
    def imitates(self) -> bool:
        return bool(self.warm_start) and self.teacher != NOBODY

    def bots(self) -> set[str]:
        return super().bots() | ({self.teacher} if self.imitates else set())

    def starting_files(self) -> dict[str, Path]:
        sources = (getattr(self, key) for key in self.starting_keys)
        return {source: starting_file(source, self.ruleset()) for source in sources if source}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key in cls.starting_keys and not is_shipped(value)) or super().is_path(key, value)
