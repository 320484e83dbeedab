"""The folder that a run leaves: its configuration, weights, checkpoint, metrics and results."""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import yaml

from agents.loading.names import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    CRITIC_FILE,
    RUNS,
    SEEDED,
    SNAPSHOTS,
    WEIGHTS_FILE,
)
from agents.user_code.folders import distrusting
from tabletop.errors import InputError, for_shell, printable, shown
from tabletop.ruleset import Data
from tabletop.storage.files import read_document
from tabletop.storage.folders import ResultsFolder, Taken
from tabletop.storage.formats import VERSIONS, heading
from tabletop.storage.json_files import json_text, write_json
from tabletop.system.atomic import naming, write_atomically
from train import migrations
from train.runs import versions
from train.runs.settings import FREE_ON_RESUME, Settings
from train.setting_types import by_name


class RunFolder(ResultsFolder):
    kind, manifest_name = "run", CONFIG_FILE

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.config = self.manifest_file
        self.weights = path / WEIGHTS_FILE
        self.critic = path / CRITIC_FILE
        self.checkpoint = path / CHECKPOINT_FILE
        self.metrics = path / "metrics.jsonl"
        self.results = path / "results.json"
        self.report = path / "report.md"
        self.plot = path / "report.png"
        self.tensorboard = path / "tensorboard"

    @classmethod
    def of(cls, config: Settings) -> "RunFolder":
        return cls(Path(str(config.out)).expanduser())

    @classmethod
    @contextlib.contextmanager
    def open(cls, config: Settings, resume: bool) -> Iterator["RunFolder"]:
        """Hold a new folder or, to resume, the run's own, against other processes."""
        with contextlib.ExitStack() as stack:
            if config.out is not None:
                folder = cls.of(config)
                stack.enter_context(folder.held(resume))
            else:
                stem = f"{config.env}-{time.strftime('%Y%m%d-%H%M%S')}"
                for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2))):
                    with contextlib.suppress(Taken):
                        folder = cls(RUNS / name)
                        stack.enter_context(folder.held(False))
                        break
            news = resume and migrations.keep_earlier_run(folder.path, config.total_timesteps)
            if news:
                print(printable(news), flush=True)
            if news or not resume or config.written() != _stored(folder, type(config)).written():
                folder._write_config(config)
            yield folder

    def snapshot(self, number: int) -> Path:
        return self.path / SNAPSHOTS / str(number)

    def check(self, resume: bool) -> None:
        """`resumed_config` has compared the settings of a run that resumes."""
        if not resume and not self.is_unused:
            raise Taken(f"{self.path} is not empty; choose another --out, or --resume")
        if self.weights.exists() and not self.checkpoint.exists():
            raise InputError(
                f"{self.path} has a trained agent but no {self.checkpoint.name}, and to resume "
                f"would overwrite it; to train on from it, use --init {for_shell(self.path)} with "
                "a new --out"
            )

    def running_no_code(
        self, given: Data, files: Sequence[str | os.PathLike[str]]
    ) -> AbstractContextManager[None]:
        """A folder may come from a stranger, so its code runs only if the user names it.

        `given` and `files` are the settings that the user gave.
        """
        if any(Path(file).expanduser().resolve() == self.config.resolve() for file in files):
            return contextlib.nullcontext()
        whole = self.path.absolute().parent
        in_sweep = SEEDED.fullmatch(self.path.absolute().name) and RunFolder(whole).is_begun
        named = [repr(by_name(given))]
        for document in map(read_document, files):
            named += map(repr, (document.data, Settings.settings_in(document)))
        return distrusting([self.path, *([whole] if in_sweep else [])], "\n".join(named))

    def drop_results(self) -> None:
        """They would describe older weights."""
        for file in (self.results, self.report, self.plot):
            file.unlink(missing_ok=True)

    def _write_config(self, config: Settings) -> None:
        settings = heading("config") | config.written()
        write_atomically(self.config, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))

    def add_metrics(self, metrics: Data) -> None:
        with naming(self.metrics), self.metrics.open("a", encoding="utf-8") as file:
            file.write(json_text({"format_version": VERSIONS["run"], **metrics}) + "\n")

    def drop_metrics_after(self, steps: int) -> None:
        """A killed run has logged steps that its checkpoint lacks, and perhaps half a line."""
        if self.metrics.exists():
            kept = []
            for line in self.metrics.read_bytes().splitlines():
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    if json.loads(line)["steps"] <= steps:
                        kept.append(line + b"\n")
            write_atomically(self.metrics, b"".join(kept))

    def write_results(self, results: Data) -> None:
        write_json(self.results, heading("run") | results)


def _stored(folder: RunFolder, kind: type[Settings]) -> Settings:
    return kind.layered(_older_bots(folder, kind), [folder.config])


def with_stored_defaults(run: Settings) -> Settings:
    """A run of a sweep keeps the defaults that it began with, though a release has changed them."""
    stored = _stored(RunFolder.of(run), type(run))
    keys = run.defaulted - FREE_ON_RESUME - {"out", "opponents", "algorithm", *stored.plugins()}
    return run.model_copy(update={key: getattr(stored, key) for key in keys})


def _older_bots(folder: RunFolder, kind: type[Settings]) -> Data:
    """Return the stored settings that name a bot of which there is now a newer version."""
    config = kind.layered({}, [folder.config])
    settings = by_name(config.explicit())
    meant = versions.from_stored(settings, config.env)
    return {key: value for key, value in meant.items() if value != settings.get(key, value)}


def resumed_config(
    kind: type[Settings], given: Data, files: Sequence[str | os.PathLike[str]]
) -> Settings | None:
    """Return the settings of the run in `out`. Others may repeat them, but change only a few.

    Return None if there is no run yet, and these settings are enough to start one.
    """
    out = given.get("out") or (kind.layered(given, files).out if files else None)
    if not out:
        raise InputError("--resume needs --out, the folder of the run")
    folder = RunFolder(Path(out).expanduser())
    if not folder.is_begun:
        if folder.is_unused and (files or "env" in given):
            return None
        raise InputError(f"there is no run to resume in {folder.path}")
    stored = _stored(folder, kind)
    again = versions.as_in_run(given, stored.written(), stored.env)
    config = kind.layered(_older_bots(folder, kind) | again, [folder.config, *files])
    if stored.is_several:  # it may gain seeds
        stored = stored.model_copy(update={"seeds": max(stored.seeds, config.seeds)})
    if key := stored.differs_from(config):
        was, wanted = (shown(each.fixed_settings().get(key)) for each in (stored, config))
        problem = f"the run in {folder.path} has {key} {was}, and cannot resume with {wanted}"
        advice = "; only a folder of --seeds or --sweep can gain seeds" if key == "seeds" else ""
        raise InputError(problem + advice)
    return config
