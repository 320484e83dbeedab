"""The settings of a training run: its flags, their help, and its saved configuration."""

import itertools
import math
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.command_line import Settings, anchored
from agents.games import ruleset_for
from agents.single_seat import SELF
from tabletop.errors import InputError
from tabletop.files import parse_document, read_document
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import Schema, one_of, real, whole, with_field_keys

DEFAULTS_FILE = Path(__file__).with_name("defaults.yaml")
LEAGUE = "league"
MAX_SWEPT = 1000
NOT_SWEPT = ("env", "out", "seeds", "sweep")
Fraction = Annotated[float, real(0, 1)]
FREE_ON_RESUME = {"total_timesteps", "eval_games", "threads", "device", "checkpoint_seconds"}


def default_threads() -> int:
    """A small network gains nothing from more than a few."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 4)


class Part(Schema):
    """One kind of game in a mix. What it leaves out is as in the run."""

    players: Annotated[int, whole(-(2**31), 2**31)] | None = None
    options: Annotated[dict[str, Any], BeforeValidator(with_field_keys)] = {}  # noqa: RUF012
    opponents: str | None = None
    share: Annotated[float, real(1e-3, 1e3)] = 1.0


def _from_flag(value: Any) -> Any:
    """A flag gives a list as YAML."""
    if not isinstance(value, str):
        return value
    return parse_document(value.encode(errors="replace"), "the value").data


def _grid(value: Any) -> Any:
    value = _from_flag(value)
    if isinstance(value, dict):
        axes = [each if isinstance(each, list) else [each] for each in value.values()]
        if not 0 < math.prod(map(len, axes)) <= MAX_SWEPT:
            raise InputError(f"must make from 1 to {MAX_SWEPT} combinations")
        value = [dict(zip(value, picks, strict=True)) for picks in itertools.product(*axes)]
    return [with_field_keys(each) for each in value] if isinstance(value, list) else value


class TrainConfig(Settings):
    opponents: str = Field("", description="a bot, or league [heuristic; in co-op and solo, self]")
    mix: Annotated[list[Part], BeforeValidator(_from_flag)] = Field(
        [],
        description="kinds of game to train across, such as "
        "'[{players: 2}, {options: {last_round: true}, opponents: greedy, share: 2}]'",
    )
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
    sweep: Annotated[list[dict[str, Any]], BeforeValidator(_grid)] = Field(
        [],
        description="settings to compare: each point of '{width: [64, 96], gamma: [1, 0.9]}', "
        "or each entry of a list such as '[{}, {network: mlp}]'",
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
    width: Annotated[int, whole(8, 2048)] = Field(96, description="units in a hidden layer")

    lookahead: Annotated[float, real(0, 100)] = Field(
        3.0, description="the weight of a critic's ratings of all legal actions; 0 for plain PPO"
    )
    shaping: Annotated[float, real(0, 100)] = Field(
        0.0, description="the weight of a reward for points or tokens gained on the way"
    )
    teacher: str = Field("heuristic", description="the bot that the warm start imitates")
    warm_start: Fraction = Field(
        0.05, description="the share of the run over which imitation fades out; 0 for none"
    )

    num_envs: Annotated[int, whole(1, 65_536)] = Field(1024, description="games at once")
    n_steps: Annotated[int, whole(1, 4096)] = Field(32, description="steps of each in a rollout")
    batch_size: Annotated[int, whole(2, 2**24)] = Field(1024, description="steps in a minibatch")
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
    vf_coef: Annotated[float, real(0, 100)] = Field(3.0, description="the value loss's weight")
    max_grad_norm: Annotated[float, real(1e-6, 1e6)] = Field(1.0, description="the gradient's clip")

    @model_validator(mode="after")
    def _choose_opponents(self) -> Self:
        default = SELF if self.ruleset().cooperative else "heuristic"
        return self if self.opponents else self.model_copy(update={"opponents": default})

    @model_validator(mode="after")
    def _mix_is_possible(self) -> Self:
        if len(self.rulesets()) > self.num_envs:
            raise InputError(f"has more entries than the {self.num_envs} of num_envs", ("mix",))
        if self.sweep:
            self.swept()
        return self

    def swept(self) -> list[Self]:
        """The settings for each entry of the sweep, as those of a single run."""
        own: Data = self.written() | {"seeds": 1, "sweep": []}
        configs = []
        for number, changes in enumerate(self.sweep or [{}]):
            try:
                if fixed := [key for key in changes if key in NOT_SWEPT]:
                    raise InputError("is the same for a whole sweep", (fixed[0],))
                options = own["options"] | with_field_keys(changes.get("options"))
                configs.append(self.parse(own | changes | {"options": options}))
            except InputError as error:
                raise error.within("sweep", number) from None
        return configs

    def bots(self) -> set[str]:
        """Those that the run loads by name."""
        names = {self.opponents, *(part.opponents or self.opponents for part in self.mix)}
        return (names - {LEAGUE, SELF}) | ({self.teacher} if self.warm_start else set())

    def rulesets(self) -> list[Ruleset]:
        """Those that the run learns under. It is measured under its own, `ruleset()`."""
        own, rulesets = self.ruleset(), []
        for number, part in enumerate(self.mix):
            players = {} if part.players is None else {"num_players": part.players}
            try:
                if part.opponents is not None and LEAGUE in (self.opponents, part.opponents):
                    raise InputError("a league is for the whole run", ("opponents",))
                options = own.written_options() | part.options | players
                rulesets.append(ruleset_for(self.env, options))
                if rulesets[-1].cooperative != own.cooperative:
                    raise InputError("one run cannot mix cooperative and competitive games")
            except InputError as error:
                raise error.within("mix", number) from None
        return rulesets or [own]

    def written(self) -> Data:
        """What `--config` reads back, wherever it is. A run's own components are written out.

        A sweep's keep their paths, which label its rows.
        """
        settings, options = self.model_dump(exclude={"out"}), self.ruleset().written_options()
        for part, ruleset in zip(settings["mix"], self.rulesets(), strict=False):
            if "components" in part["options"]:
                part["options"]["components"] = ruleset.written_options()["components"]
        players, sweep = options.pop("num_players"), anchored(self.sweep, Path.cwd())
        return settings | {"players": players, "options": options, "sweep": sweep}

    def fixed_settings(self) -> Data:
        """Those that cannot change when a run resumes, with the game's options among them."""
        settings = self.written()
        settings |= settings.pop("options")
        return {key: value for key, value in settings.items() if key not in FREE_ON_RESUME}

    @classmethod
    def defaults_for(cls, env: str) -> Data:
        return read_document(DEFAULTS_FILE).data.get(env, {})
