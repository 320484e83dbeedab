"""The settings of a training run: its flags, their help, and its saved configuration."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.envs.core import SELF
from agents.nn.spec import Spec
from agents.registry import MAX_TIMESTEPS, entry_for, ruleset_for
from agents.settings import Settings
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import Flag, Schema, one_of, real, whole, with_field_keys
from train import versions
from train.defaults import NOBODY, aids_in, check_fit, deciding_settings, defaults_for
from train.setting_types import (
    SHIPPED,
    CardSets,
    Fraction,
    Init,
    InitCritic,
    LossSource,
    NetworkSource,
    RewardSource,
    Sweep,
    Text,
    by_name,
    from_yaml,
    is_shipped,
)

LEAGUE = "league"
PLUGINS = "network", "reward", "loss"
INITS = "init", "init_critic"
NOT_SWEPT = ("env", "out", "seeds", "sweep")
FREE_ON_RESUME = {"total_timesteps", "eval_games", "threads", "device", "checkpoint_seconds"}


def default_threads() -> int:
    """A small network gains nothing from more than a few."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 4)


class Part(Schema):
    """One kind of game in a mix. What it leaves out is as in the run."""

    players: Annotated[int, whole(-(2**31), 2**31)] | None = None
    options: Annotated[dict[str, Any], BeforeValidator(with_field_keys)] = {}  # noqa: RUF012
    opponents: Text | None = None
    card_sets: CardSets | None = None
    share: Annotated[float, real(1e-3, 1e3)] = 1.0


class TrainConfig(Settings):
    """A setting that is added here needs a default under which earlier runs train as they did."""

    recipe: Annotated[Literal["guided", "scratch"], one_of("guided", "scratch")] = Field(
        "guided",
        description="the defaults to start from: guided imitates heuristic and reads hand-made "
        "features; scratch learns in self-play from the observation alone",
    )
    opponents: Text = Field(
        "", description="a bot, population:train, self, or league [heuristic; in a team, self]"
    )
    mix: Annotated[list[Part], BeforeValidator(from_yaml)] = Field(
        [],
        description="kinds of game to train across, such as "
        "'[{players: 2}, {options: {last_round: true}, opponents: greedy, share: 2}]'",
    )
    card_sets: CardSets = Field(
        0, description="train across the card sets generated:0 up to this number, less one"
    )
    total_timesteps: Annotated[int, whole(1, MAX_TIMESTEPS)] = Field(
        0, description="the learner's decisions in all, rounded up to whole rollouts [by game]"
    )
    out: Text | None = Field(None, description="the run's folder [a new one in runs/]")
    eval_games: Annotated[int, whole(1, 10**7)] = Field(
        6000, description="games against each bot at the end"
    )
    seeds: Annotated[int, whole(1, 1000)] = Field(
        1, description="train this many runs, on seeds from --seed up, and report across them"
    )
    sweep: Sweep = Field(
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

    network: NetworkSource = Field(
        "shared",
        description="shared (on hand-made features); mlp, standardised or structured (on the "
        "observation); or your own file.py:Class",
    )
    width: Annotated[int, whole(8, 2048)] = Field(96, description="units in a hidden layer")
    reward: RewardSource = Field(
        None, description="your own file.py:function, in place of the game's reward"
    )
    loss: LossSource = Field(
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

    whole_offers: Flag = Field(False, description="true makes each small offer one action")
    offers_from: Fraction = Field(
        0.0, description="the share of the run that is played without offers, at its start"
    )
    central_critic: Flag = Field(
        False, description="true takes advantages from the network's values of all seats"
    )

    num_envs: Annotated[int, whole(1, 65_536)] = Field(1024, description="games at once")
    n_steps: Annotated[int, whole(1, 4096)] = Field(32, description="steps of each in a rollout")
    batch_size: Annotated[int, whole(2, 2**24)] = Field(1024, description="steps in a minibatch")
    shuffle: Flag = Field(
        True, description="false cuts minibatches from the rollout as it lies, which copies nothing"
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

    _defaulted: frozenset[str] = frozenset()
    """These settings were not given."""

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        entry, settings = entry_for(self.env), dict(self)
        given = {key: settings[key] for key in self.model_fields_set}
        if given.get("opponents") == "":
            del given["opponents"]
        defaults = defaults_for(entry, self.ruleset().cooperative, settings, given)
        config = self.model_copy(update=defaults | given)
        config._defaulted = frozenset(settings.keys() - given.keys())
        check_fit(entry, dict(config))
        return config

    @model_validator(mode="after")
    def _mix_is_possible(self) -> Self:
        if len(self.rulesets()) > self.num_envs:
            raise InputError(f"has more entries than the {self.num_envs} of num_envs", ("mix",))
        if any(self.card_sets_by_part()):
            try:
                self.ruleset().generated(0)
            except InputError as error:
                raise error.within("card_sets") from None
        if self.sweep:
            self.swept()
        return self

    def swept(self) -> list[Self]:
        """Return the settings for each entry of the sweep, as those of a single run."""
        own: Data = self.explicit() | {"seeds": 1, "sweep": []}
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

    @property
    def rollout_steps(self) -> int:
        """This is `n_steps`, or fewer in a run that is shorter than one rollout."""
        return max(min(self.n_steps, self.total_timesteps // self.num_envs), 2)

    def aids(self) -> list[str]:
        """Name the settings that bring a teacher or hand-made knowledge into this run."""
        return aids_in(dict(self))

    def spec(self) -> Spec:
        return entry_for(self.env).spec.with_whole_offers(self.whole_offers)

    def plugins(self) -> dict[str, Plugin]:
        return {key: each for key in PLUGINS if isinstance(each := getattr(self, key), Plugin)}

    def opponents_by_name(self) -> list[tuple[str, Ruleset]]:
        """Return each bot that the run names as an opponent, with the rules that it plays under."""
        names = [part.opponents or self.opponents for part in self.mix or [Part()]]
        pairs = zip(names, self.rulesets(), strict=True)
        return [(name, ruleset) for name, ruleset in pairs if name not in (LEAGUE, SELF)]

    def bots(self) -> set[str]:
        """Return the bots that the run loads by name."""
        names = {name for name, _ in self.opponents_by_name()}
        return names | {self.teacher} if self.warm_start and self.teacher != NOBODY else names

    def card_sets_by_part(self) -> list[int]:
        parts = self.mix or [Part()]
        return [self.card_sets if part.card_sets is None else part.card_sets for part in parts]

    def rulesets(self) -> list[Ruleset]:
        """Return the rules that the run learns under. It is measured under its own, `ruleset()`."""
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

    def explicit(self) -> Data:
        """Return every setting, in a form that means the same in any folder.

        A run's own components are written out. A sweep's keep their paths, which label its rows.
        """
        settings = self.model_dump(exclude={"out", "sweep", *PLUGINS})
        settings |= {key: getattr(self, key) for key in PLUGINS}
        options = self.ruleset().written_options()
        for part, ruleset in zip(settings["mix"], self.rulesets(), strict=False):
            if "components" in part["options"]:
                part["options"]["components"] = ruleset.written_options()["components"]
        players, sweep = options.pop("num_players"), self.anchored(self.sweep, Path.cwd())
        if any(changes.keys() & deciding_settings(self.recipe) for changes in self.sweep):
            # Each entry of such a sweep gets its own defaults.
            settings = {key: each for key, each in settings.items() if key not in self._defaulted}
        return settings | {"players": players, "options": options, "sweep": sweep}

    def written(self) -> Data:
        """Return the settings as `--config` reads them back."""
        return versions.to_store(by_name(self.explicit()), self.env)

    def fixed_settings(self) -> Data:
        """Return the settings and options that cannot change when a run resumes.

        Files may have moved since, so a plug-in and an `init` count by their names alone.
        """
        settings = self.written() | {key: p.object_name for key, p in self.plugins().items()}
        options: Data = self.ruleset().written_options()
        del settings["options"], options["num_players"]
        settings |= options | {key: settings[key] and Path(settings[key]).name for key in INITS}
        return {key: value for key, value in settings.items() if key not in FREE_ON_RESUME}

    def differs_from(self, other: "TrainConfig") -> str | None:
        """Name a fixed setting in which two configurations differ, if there is one."""
        own, others = self.fixed_settings(), other.fixed_settings()
        return next((key for key in own | others if own.get(key) != others.get(key)), None)

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        in_file = key in PLUGINS and ".py:" in value
        return in_file or (key in INITS and not is_shipped(value)) or super().is_path(key, value)
