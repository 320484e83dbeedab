"""The settings of any run. An algorithm's own are the fields of a subclass."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import loky
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from agents.loading.bots import pinned
from agents.loading.pools import SELF, terms_of
from agents.registry import MAX_TIMESTEPS, entry_for
from agents.settings import Text
from agents.user_code.importing import Plugin
from tabletop.errors import InputError, warn
from tabletop.ruleset import Data
from tabletop.schema import real, whole, with_field_keys
from tabletop.storage.files import Document
from train import migrations
from train.opponents.settings import MixSettings
from train.runs import versions
from train.setting_types import Sweep, by_name, own_or_users

ALGORITHMS = "ppo", "td"
algorithm_named = own_or_users("algorithm", *ALGORITHMS)
NOT_SWEPT = "env", "algorithm", "out", "seeds", "sweep"
FREE_ON_RESUME = {"total_timesteps", "eval_games", "threads", "device", "checkpoint_seconds"}
TRIAL_GAMES = 16
"""The round that tries a user's algorithm plays so many games side by side."""


def cores_to_use(most: int) -> int:
    """Return `most`, or fewer if the machine, its container or `OMP_NUM_THREADS` allows fewer."""
    return min(most, loky.cpu_count(), _threads_asked_for() or most)


def _threads_asked_for() -> int | None:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() else None


class Settings(MixSettings):
    """Each field is a flag, and a key of the config file. The text under a field is its help."""

    model_config = ConfigDict(use_attribute_docstrings=True)
    defaults: ClassVar[Data] = {}
    """An algorithm gives its own defaults for the harness's settings here."""
    starting_keys: ClassVar[tuple[str, ...]] = ()
    """The settings that name weights that a run starts from."""

    algorithm: Annotated[Any, BeforeValidator(algorithm_named)] = Field(
        ALGORITHMS[0], description=f"{', '.join(ALGORITHMS)}, or your own file.py:Class"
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
    snapshots: Annotated[int, whole(0, 1000)] = Field(
        0, description="keep the agent so many times, evenly over the run, as the bots RUN@1, ..."
    )
    threads: Annotated[int, whole(1, 1024)] = Field(
        1, description="CPU threads [as many as help, within OMP_NUM_THREADS and the cores]"
    )
    device: str = Field(
        "cpu", description="cpu, cuda, cuda:N, mps or auto; with cuda, PPO's games run there too"
    )
    checkpoint_seconds: Annotated[float, real(0, 1e6)] = Field(
        30.0, description="between two checkpoints"
    )

    _defaulted: frozenset[str] = frozenset()
    """The settings that were not given."""

    # Defaults. Those that depend on other settings are filled in once all are checked.

    @model_validator(mode="before")
    @classmethod
    def _with_own_defaults(cls, data: Any) -> Any:
        return data if isinstance(data, cls) else cls.defaults | with_field_keys(data)

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        given = {key: getattr(self, key) for key in self.model_fields_set}
        if given.get("opponents") == "":
            del given["opponents"]
        config = self.model_copy(update=self.defaults_given(given) | given)
        config._defaulted = frozenset(type(self).model_fields.keys() - given.keys())
        return config

    def defaults_given(self, given: Data) -> Data:
        """Return the defaults that depend on the game, or on the settings that were given."""
        entry, team = entry_for(self.env), self.ruleset().cooperative
        opponents = "heuristic" if "heuristic" in entry.reference_bots and not team else SELF
        defaults = {"opponents": opponents, "total_timesteps": entry.total_timesteps}
        # Torch's threads spin while they wait, which is ruinous on a busy machine.
        defaults["threads"] = cores_to_use(_threads_asked_for() or 1)
        # No team can win with the short decks of later generators.
        return defaults | ({"card_generator": "generated_v0"} if team else {})

    @property
    def defaulted(self) -> frozenset[str]:
        return self._defaulted

    # What an algorithm's own settings may override.

    @property
    def torch_threads(self) -> int:
        """An algorithm that shares its work among threads of its own leaves torch fewer."""
        return self.threads

    def method_in_words(self) -> str:
        """Say what the run uses, for its banner and its report."""
        return str(getattr(self.algorithm, "object_name", self.algorithm))

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        """Return what a config file, or a checkpoint, of an earlier release means today."""
        return settings

    @classmethod
    def from_format_2(cls, settings: Data) -> Data:
        return settings

    def unused_settings(self) -> dict[str, str]:
        """Map each setting that has no effect on this run to what would give it one."""
        unused = {} if any(self.card_sets_by_part()) else {"card_generator": "--card-sets"}
        for key in ("opponents", "card_sets"):
            if self.mix and all(getattr(part, key) is not None for part in self.mix):
                unused[key] = f"an entry of --mix that has no {key} of its own"
        return unused

    def deciding_settings(self) -> set[str]:
        """Name the settings on which the defaults of others depend."""
        return {"options"}

    def check_can_start(self, here: bool) -> None:
        """Refuse, or warn of, what need not stop these settings from being read."""

    def dry_run_sizes(self) -> Data | None:
        """Return the changes for the round that tries a user's code, or None for no round."""
        sizes = {"num_envs": min(self.num_envs, max(TRIAL_GAMES, len(self.mix)))}
        return sizes if self.plugins() or isinstance(self.algorithm, Plugin) else None

    def starting_files(self) -> dict[str, Path]:
        """Return the file of each source that the `starting_keys` name."""
        return {}

    def refuse_unused(self, flags: Data) -> None:
        """Refuse a flag that has no effect on any of the runs.

        A config file may list every setting, and a stored one must still open. So a setting from
        there gets a warning, and only if it is not the default.
        """
        first, *others = self.swept()
        swept = {key for changes in self.sweep for key in changes}
        for key, remedy in first.unused_settings().items():
            if all(key in run.unused_settings() for run in others):
                problem = f"has no effect in this run; it needs {remedy}"
                if flags.get(key) is not None or (key in swept and flags.get("sweep")):
                    raise InputError(problem, (key,))
                if key in swept or not self._has_default(key):
                    warn(f"the config's {key} {problem}")

    def _has_default(self, key: str) -> bool:
        others = {k: each for k, each in self if k not in self.defaulted and k != key}
        default = self.defaults_given(others).get(key, type(self).model_fields[key].default)
        if key in versions.VERSIONED:  # a run's config has these with their versions
            return pinned(getattr(self, key), self.env) == pinned(default, self.env)
        return getattr(self, key) == default

    # Sweeps.

    @model_validator(mode="after")
    def _sweep_is_possible(self) -> Self:
        if self.sweep:
            self.swept()
        return self

    @property
    def is_several(self) -> bool:
        """Several runs have a folder each, inside the main one."""
        return self.seeds > 1 or bool(self.sweep)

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

    # Reading and writing config.yaml, and comparing it when a run resumes.

    @classmethod
    def settings_in(cls, document: Document) -> Data:
        return migrations.config_of_today(cls, super().settings_in(document), document)

    def bare_names(self) -> list[str]:
        """Return each bot and each source of weights that was given, by its own name."""
        sources = {key: getattr(self, key) for key in ("opponents", *self.starting_keys)}
        defaults = {source for key, source in sources.items() if key in self.defaulted}
        named = {*self.bots(), *sources.values()} - defaults - {None}
        return [name for text in sorted(named) for _, name in terms_of(text)]

    def plugins(self) -> dict[str, Plugin]:
        """Return the user's code that the algorithm is given."""
        return {key: each for key, each in self if isinstance(each, Plugin) and key != "algorithm"}

    def explicit(self) -> Data:
        """Return every setting, in a form that means the same in any folder.

        A run's own components are written out. A sweep's keep their paths, which label its rows.
        """
        code = self.plugins() | {"algorithm": self.algorithm}
        settings: Data = self.model_dump(exclude={"out", "sweep", *code}) | code
        options = self.ruleset().written_options()
        for part, ruleset in zip(settings["mix"], self.rulesets(), strict=False):
            if "components" in part["options"]:
                part["options"]["components"] = ruleset.written_options()["components"]
        players, sweep = options.pop("num_players"), self.anchored(self.sweep, Path.cwd())
        if any(changes.keys() & self.deciding_settings() for changes in self.sweep):
            # Each entry of such a sweep gets its own defaults.
            settings = {key: each for key, each in settings.items() if key not in self._defaulted}
            players = self.players or self.options.get("num_players")
        return settings | {"players": players, "options": options, "sweep": sweep}

    def written(self) -> Data:
        """Return the settings as `--config` reads them back."""
        return versions.to_store(by_name(self.explicit()), self.env)

    def fixed_settings(self) -> Data:
        """Return the settings and options that cannot change when a run resumes.

        Files may have moved since, so a plug-in and an `init` count by their names alone.
        """
        settings = self.written() | {key: p.object_name for key, p in self.plugins().items()}
        options = self.ruleset().all_options()
        del settings["options"], settings["algorithm"]
        settings |= {"players": options.pop("num_players")} | options
        settings |= {k: Path(settings[k]).name for k in self.starting_keys if settings.get(k)}
        return {key: value for key, value in settings.items() if key not in FREE_ON_RESUME}

    def differs_from(self, other: "Settings") -> str | None:
        """Name a fixed setting in which two configurations differ, if there is one."""
        own, others = self.fixed_settings(), other.fixed_settings()
        return next((key for key in own | others if own.get(key) != others.get(key)), None)

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (".py:" in value and key not in versions.NAMING) or super().is_path(key, value)
