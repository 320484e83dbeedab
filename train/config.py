"""The settings of a training run: its flags, their help, and its saved configuration."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from agents.command_line import Settings
from tabletop.files import read_document
from tabletop.ruleset import Data
from tabletop.schema import one_of, real, whole

DEFAULTS_FILE = Path(__file__).with_name("defaults.yaml")
Fraction = Annotated[float, real(0, 1)]


class TrainConfig(Settings):
    opponents: str | None = Field(
        None, description="the bot to train against [heuristic; in co-op and solo, self]"
    )
    total_timesteps: Annotated[int, whole(1, 10**12)] = Field(
        description="the learner's decisions in all [by game]"
    )
    out: str | None = Field(None, description="the run's folder [a new one in runs/]")
    eval_games: Annotated[int, whole(1, 10**7)] = Field(
        6000, description="games against each bot at the end"
    )
    threads: Annotated[int, whole(1, 1024)] | None = Field(
        None, description="CPU threads for the network [up to 4]"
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

    @classmethod
    def defaults_for(cls, env: str) -> Data:
        return read_document(DEFAULTS_FILE).data.get(env, {})
