"""The settings of a training run: its flags, their help, and its saved configuration."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from agents.command_line import Settings
from agents.single_seat import SELF
from tabletop.files import read_document
from tabletop.ruleset import Data
from tabletop.schema import one_of, real, whole

DEFAULTS_FILE = Path(__file__).with_name("defaults.yaml")
Fraction = Annotated[float, real(0, 1)]
FREE_ON_RESUME = {"total_timesteps", "eval_games", "threads", "device", "checkpoint_seconds"}


def default_threads() -> int:
    """A small network gains nothing from more than a few."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 4)


class TrainConfig(Settings):
    opponents: str = Field("", description="a bot, or league [heuristic; in co-op and solo, self]")
    total_timesteps: Annotated[int, whole(1, 10**12)] = Field(
        description="the learner's decisions in all, rounded up to whole rollouts [by game]"
    )
    out: str | None = Field(None, description="the run's folder [a new one in runs/]")
    eval_games: Annotated[int, whole(1, 10**7)] = Field(
        6000, description="games against each bot at the end"
    )
    seeds: Annotated[int, whole(1, 1000)] = Field(
        1, description="train this many runs, on seeds from --seed up, and report across them"
    )
    threads: Annotated[int, whole(1, 1024)] = Field(
        default_factory=default_threads, description="CPU threads for the network [up to 4]"
    )
    device: str = Field("cpu", description="where the network runs: cpu, cuda, cuda:N, mps or auto")
    checkpoint_seconds: Annotated[float, real(0, 1e6)] = Field(
        30, description="between two checkpoints"
    )

    network: Annotated[Literal["shared", "mlp"], one_of("shared", "mlp")] = Field(
        "shared", description="shared weights across bin spaces or seats, or a plain mlp"
    )
    width: Annotated[int, whole(8, 2048)] = Field(128, description="units in a hidden layer")

    teacher: str = Field("heuristic", description="the bot that the warm start imitates")
    warm_start: Fraction = Field(
        0.25, description="the share of the run over which imitation fades out; 0 for none"
    )

    num_envs: Annotated[int, whole(1, 65_536)] = Field(2048, description="games at once")
    n_steps: Annotated[int, whole(1, 4096)] = Field(16, description="steps of each in a rollout")
    batch_size: Annotated[int, whole(2, 2**24)] = Field(2048, description="steps in a minibatch")
    n_epochs: Annotated[int, whole(1, 100)] = Field(1, description="passes over a rollout")
    learning_rate: Annotated[float, real(1e-9, 1)] = Field(
        0.004, description="Adam's, at the start; it falls in a straight line"
    )
    gamma: Fraction = Field(1.0, description="the discount")
    gae_lambda: Fraction = Field(0.7, description="the advantage estimate's lambda")
    clip_range: Annotated[float, real(1e-6, 10)] = Field(0.2, description="PPO's clip")
    ent_coef: Annotated[float, real(0, 10)] = Field(
        0.005, description="the entropy bonus, at the start; it falls in a straight line"
    )
    vf_coef: Annotated[float, real(0, 100)] = Field(1.0, description="the value loss's weight")
    max_grad_norm: Annotated[float, real(1e-6, 1e6)] = Field(1.0, description="the gradient's clip")

    @model_validator(mode="after")
    def _choose_opponents(self) -> Self:
        default = SELF if self.ruleset().cooperative else "heuristic"
        return self if self.opponents else self.model_copy(update={"opponents": default})

    def written(self) -> Data:
        """What `--config` reads back, wherever it is: any custom components are written out."""
        options = self.ruleset().written_options()
        players = options.pop("num_players")
        return self.model_dump(exclude={"out"}) | {"players": players, "options": options}

    def fixed_settings(self) -> Data:
        """Those that cannot change when a run resumes, with the game's options among them."""
        settings = self.written()
        settings |= settings.pop("options")
        return {key: value for key, value in settings.items() if key not in FREE_ON_RESUME}

    @classmethod
    def defaults_for(cls, env: str) -> Data:
        return read_document(DEFAULTS_FILE).data.get(env, {})
