"""PPO's own settings: its flags, their help, and the keys of its saved configuration."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.nn.spec import NETWORKS
from agents.registry import entry_for
from agents.settings import Text
from agents.user_code.importing import Plugin
from tabletop.errors import warn
from tabletop.ruleset import Data
from tabletop.schema import Flag, one_of, real, whole
from train.recipes.defaults import NOBODY, aids_in, check_fit, defaults_for
from train.recipes.memory import check_memory
from train.recipes.starting import SHIPPED, Init, InitCritic, is_shipped, starting_file
from train.runs.setting_types import Fraction, own_or_users
from train.runs.settings import Settings


def _plugin(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda value: None if value is None else Plugin.of(value, kind))


class TrainConfig(Settings):
    """A setting that is added here needs a default under which earlier runs train as they did."""

    starting_keys: ClassVar[tuple[str, ...]] = "init", "init_critic"

    recipe: Annotated[Literal["guided", "scratch"], one_of("guided", "scratch")] = Field(
        "guided",
        description="the defaults to start from: guided imitates heuristic and reads hand-made "
        "features; scratch learns in self-play from the observation alone",
    )
    network: Annotated[Any, BeforeValidator(own_or_users("network", *NETWORKS))] = Field(
        "shared",
        description="shared (on hand-made features); mlp, standardised or structured (on the "
        "observation); or your own file.py:Class",
    )
    width: Annotated[int, whole(8, 2048)] = Field(96, description="units in a hidden layer")
    reward: Annotated[Any, _plugin("reward function")] = Field(
        None, description="your own file.py:function, in place of the game's reward"
    )
    loss: Annotated[Any, _plugin("loss")] = Field(
        None, description="your own file.py:function or file.py:Class, added to PPO's loss"
    )
    init: Init = Field(
        None, description=f"weights to start from: a run folder, a weights file, or {SHIPPED}"
    )
    init_critic: InitCritic = Field(
        None, description=f"the afterstate critic to start from: a guided run, or {SHIPPED}"
    )

    lookahead: Annotated[float, real(0, 100)] = Field(
        3.0, description="the weight of the afterstate critic's loss; 0 for none, as with --init"
    )
    answers: Annotated[str, one_of("heuristic", "learned")] = Field(
        "heuristic",
        description="how that critic expects offers to be answered: as by heuristic, or learned "
        "from the answers at the table",
    )
    shaping: Annotated[float, real(0, 100)] = Field(
        0.0, description="the weight of a reward for points or tokens gained on the way"
    )
    teacher: Text = Field(
        "heuristic",
        description=f"the bot that the warm start imitates, or {NOBODY}, as with --init",
    )
    warm_start: Fraction = Field(
        0.05, description="the share of the run over which imitation fades out; 0 for none"
    )

    offers_from: Fraction = Field(
        0.0, description="the share of the run that is played without offers, at its start"
    )
    central_critic: Flag = Field(
        False,
        description="true takes advantages from the network's values of all seats",
    )

    n_steps: Annotated[int, whole(1, 4096)] = Field(32, description="steps of each in a rollout")
    batch_size: Annotated[int, whole(2, 2**24)] = Field(1024, description="steps in a minibatch")
    shuffle: Flag = Field(
        True, description="false cuts minibatches from the rollout in order, which copies nothing"
    )
    n_epochs: Annotated[int, whole(1, 100)] = Field(1, description="passes over a rollout")
    optimizer: Annotated[str, one_of("adam", "soap")] = Field("adam", description="adam or soap")
    learning_rate: Annotated[float, real(1e-9, 1)] = Field(
        0.004, description="at the start; it falls in a straight line"
    )
    gamma: Fraction = Field(1.0, description="the discount")
    gae_lambda: Fraction = Field(0.7, description="the advantage estimate's lambda")
    clip_range: Annotated[float, real(1e-6, 10)] = Field(0.2, description="PPO's clip")
    ent_coef: Annotated[float, real(0, 10)] = Field(
        0.005, description="the entropy bonus, at the start; it falls in a straight line"
    )
    vf_coef: Annotated[float, real(0, 100)] = Field(3.0, description="the value loss's weight")
    max_grad_norm: Annotated[float, real(1e-6, 1e6)] = Field(1.0, description="the gradient's clip")

    def defaults_given(self, given: Data) -> Data:
        own = defaults_for(entry_for(self.env), dict(self), given)
        return super().defaults_given(given) | own

    def deciding_settings(self) -> set[str]:
        more = {"network", "reward", "shaping", "lookahead", "warm_start", "teacher"}
        own = {"recipe", *self.starting_keys} | (more if self.recipe == "scratch" else set())
        return super().deciding_settings() | own

    @model_validator(mode="after")
    def _settings_fit(self) -> Self:
        check_fit(entry_for(self.env), dict(self))
        return self

    def check_can_start(self, here: bool) -> None:
        if self.recipe == "scratch" and (aids := self.aids()):
            warn(f"this run does not learn from scratch: it sets {', '.join(aids)}")
        if here:
            check_memory(self)

    def dry_run_sizes(self) -> Data | None:
        """These sizes are small, and unlike any that a plug-in could have hard-coded."""
        games = max(7, len(self.mix))
        sizes = {"num_envs": games, "n_steps": 5, "n_epochs": 1, "total_timesteps": 5 * games}
        return sizes if self.plugins() else None

    @property
    def rollout_steps(self) -> int:
        """This is `n_steps`, or fewer in a run that is shorter than one rollout."""
        return max(min(self.n_steps, self.total_timesteps // self.num_envs), 2)

    def aids(self) -> list[str]:
        """Name the settings that bring a teacher or hand-made knowledge into this run."""
        return aids_in(dict(self))

    def bots(self) -> set[str]:
        imitates = self.warm_start and self.teacher != NOBODY
        return super().bots() | ({self.teacher} if imitates else set())

    def starting_files(self) -> dict[str, Path]:
        sources = {key: source for key in self.starting_keys if (source := getattr(self, key))}
        return {s: starting_file(s, self.ruleset(), k == "init_critic") for k, s in sources.items()}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key in cls.starting_keys and not is_shipped(value)) or super().is_path(key, value)
