"""PPO's own settings: its flags, their help, and the keys of its saved configuration."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, model_validator

from agents.nn.spec import NETWORKS, Spec
from agents.nn.tastes import Tastes
from agents.registry import entry_for
from agents.settings import Text
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import one_of, real, whole
from tabletop.system.memory import require_memory
from train import migrations
from train.plugins.starting import (
    Init,
    InitCritic,
    defaults_to_start_from,
    is_shipped,
    starting_file,
)
from train.runs.setting_types import Fraction, OwnTastes, own_or_users
from train.runs.settings import Settings, cores_to_use

AFTERSTATES, GAE = "afterstates", "gae"
NOBODY = "none"
"""With this as its teacher, a run imitates no bot."""
CRITIC_WIDTH = 64
"""The width of the critic beside an observation network."""

FOR_OBSERVATIONS = {"width": 96, "critic_games": 2.5, "eval_games": 6000, "num_envs": 1024}
FOR_OBSERVATIONS |= {"batch_size": 1024, "n_epochs": 2, "ent_coef": 0.01, "vf_coef": 0.1}
FOR_GAE = {"optimizer": "adam", "learning_rate": 0.002, "vf_coef": 1.0, "n_steps": 32}


def _plugin(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda value: None if value is None else Plugin.of(value, kind))


class PpoSettings(Settings):
    """A setting that is added here needs a default under which earlier runs train as they did."""

    starting_keys: ClassVar[tuple[str, ...]] = "init", "init_critic"

    network: Annotated[Any, BeforeValidator(own_or_users("network", AFTERSTATES, *NETWORKS))] = (
        AFTERSTATES
    )
    """afterstates scores moves by the critic; mlp, or your file.py:Class, reads the observation"""
    critic: Annotated[str, one_of(AFTERSTATES, GAE)] = AFTERSTATES
    """where advantages come from: afterstates, or gae for the textbook algorithm"""
    width: Annotated[int, whole(8, 2048)] = CRITIC_WIDTH
    """units in a hidden layer (for mlp, 96)"""
    reward: Annotated[Any, _plugin("reward function")] = None
    """your own file.py:function, in place of the game's reward; it gets --critic gae"""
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
    tastes: OwnTastes = Tastes()
    """what it wants from a trade besides its own gain, such as '{envy: 1, likes: [0, 0.01, 0]}'"""

    critic_games: Annotated[float, real(0, 1000)] = 6.0
    """games that the critic plays against itself for every 100 steps; 0 freezes it"""
    critic_learning_rate: Annotated[float, real(1e-9, 1)] = 0.005
    """at the start; it falls in a straight line"""

    n_steps: Annotated[int, whole(1, 4096)] = 16
    """decisions of each game in a rollout"""
    batch_size: Annotated[int, whole(2, 2**24)] = 2048
    """decisions in a minibatch"""
    n_epochs: Annotated[int, whole(1, 100)] = 1
    """passes over a rollout"""
    optimizer: Annotated[str, one_of("adam", "soap")] = "soap"
    """adam or soap (with gae, adam)"""
    learning_rate: Annotated[float, real(1e-9, 1)] = 0.008
    """at the start; it falls in a straight line"""
    gamma: Fraction = 1.0
    """the discount, with gae"""
    gae_lambda: Fraction = 0.8
    """the advantage estimate's lambda, with gae"""
    clip_range: Annotated[float, real(1e-6, 10)] = 0.2
    """PPO's clip"""
    ent_coef: Annotated[float, real(0, 10)] = 0.03
    """the entropy bonus, at the start; it falls in a straight line"""
    vf_coef: Annotated[float, real(0, 100)] = 1.0
    """the value loss's weight"""
    gains_coef: Annotated[float, real(0, 100)] = 1.0
    """the weight of teaching an observation network the critic's gain of every move"""
    max_grad_norm: Annotated[float, real(1e-6, 1e6)] = 1.0
    """the gradient's clip"""

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        return migrations.ppo_settings(settings)

    def defaults_given(self, given: Data) -> Data:
        entry, defaults = entry_for(self.env), super().defaults_given(given)
        has_offers = entry.spec.macros is not None
        defaults |= {"num_envs": 2048, "eval_games": 2000, "whole_offers": has_offers}
        defaults["critic"] = AFTERSTATES if entry.has_afterstates and not self.reward else GAE
        started = defaults_to_start_from(self.init, self.ruleset()) if self.init else {}
        if self.teacher != NOBODY or self.warm_start:
            defaults |= {"teacher": "heuristic", "warm_start": 0.05}
        run = defaults | started | given
        looks_ahead = run["critic"] == AFTERSTATES and run["whole_offers"] == has_offers
        network = run.get("network", AFTERSTATES if looks_ahead else "mlp")
        defaults["network"] = network

        if network != AFTERSTATES:
            defaults |= FOR_OBSERVATIONS
            imitates = run.get("warm_start") and run["teacher"] != NOBODY
            if imitates or network == "shared":  # both take offers step by step
                defaults["whole_offers"] = False
        if run["critic"] == GAE:
            defaults |= FOR_GAE
            started.pop("init_critic", None)
        else:
            defaults["threads"] = cores_to_use(2)
        if self.init or self.init_critic:
            defaults["critic_learning_rate"] = 0.001
        return defaults | started

    def deciding_settings(self) -> set[str]:
        own = {
            "network",
            "critic",
            "reward",
            "teacher",
            "warm_start",
            "whole_offers",
            *self.starting_keys,
        }
        return super().deciding_settings() | own

    @model_validator(mode="after")
    def _settings_fit(self) -> Self:
        """Refuse a setting that the game lacks the means for, or that another one rules out."""
        entry, spec = entry_for(self.env), entry_for(self.env).spec
        if self.critic == AFTERSTATES and not entry.has_afterstates:
            raise InputError(f"{entry.name} has no afterstates, so use gae", ("critic",))
        if self.critic == AFTERSTATES and self.reward:
            raise InputError("learns from the game's own reward; yours needs gae", ("critic",))
        if self.network == AFTERSTATES and self.critic == GAE:
            raise InputError("afterstates needs --critic afterstates; try mlp", ("network",))
        if self.network == AFTERSTATES and spec.macros and not self.whole_offers:
            raise InputError("the network afterstates makes whole offers", ("whole_offers",))
        if not {"shared": spec.features, "structured": spec.structured}.get(self.network, True):
            raise InputError(f"{entry.name} has no {self.network} network; try mlp", ("network",))
        if self.init_critic and self.critic == GAE:
            raise InputError("needs --critic afterstates", ("init_critic",))
        if self.tastes != Tastes() and self.network != AFTERSTATES:
            raise InputError("need --network afterstates", ("tastes",))
        return self

    def check_can_start(self, here: bool) -> None:
        self.tastes.check(self.ruleset())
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
        require_memory(here * (decisions * per_decision + rows * per_row), what, advice)

    def dry_run_sizes(self) -> Data | None:
        """Small sizes, unlike any that a plug-in could have hard-coded."""
        games = max(7, len(self.mix))
        sizes = {"num_envs": games, "n_steps": 5, "n_epochs": 1, "total_timesteps": 5 * games}
        return sizes if self.plugins() else None

    def spec(self) -> Spec:
        spec = super().spec()
        return spec.with_larger_offers() if self.network == AFTERSTATES else spec

    def fields(self) -> list[str] | None:
        return [] if self.network == AFTERSTATES and not self.plugins() else None

    def method_in_words(self) -> str:
        words = [f"PPO, with the network {getattr(self.network, 'object_name', self.network)}"]
        if self.critic == AFTERSTATES:
            words.append("a critic of afterstates")
        elif entry_for(self.env).has_afterstates:
            words.append("GAE")
        else:
            words.append(f"GAE, since {self.env} has no afterstates")
        words.append(f"taught by {self.teacher}" if self.imitates else "no teacher")
        started = {"weights": self.init, "a critic": self.init_critic}
        words += [f"{what} from {source}" for what, source in started.items() if source]
        own = {key: each for key, each in self.plugins().items() if key != "network"}
        return ", ".join(words + [f"the {key} {each.object_name}" for key, each in own.items()])

    @property
    def torch_threads(self) -> int:
        """The critic and the policy learn side by side, and each has half of the threads."""
        return max(self.threads // 2, 1) if self.critic == AFTERSTATES else self.threads

    @property
    def rollout_steps(self) -> int:
        """A run that is shorter than one rollout takes fewer than `n_steps`."""
        return max(min(self.n_steps, self.total_timesteps // self.num_envs), 2)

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
