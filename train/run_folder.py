"""The folder that a run leaves: its configuration, weights, checkpoint, metrics and results."""

import contextlib
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import yaml

from agents.loading import RUNS, WEIGHTS_FILE
from tabletop.errors import InputError, shown
from tabletop.files import write_atomically, write_json
from tabletop.formats import VERSIONS, heading
from tabletop.ruleset import Data
from train.config import TrainConfig


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.weights = path / WEIGHTS_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.results = path / "results.json"
        self.report = path / "report.md"
        self.plot = path / "report.png"
        self.tensorboard = path / "tensorboard"

    @classmethod
    @contextlib.contextmanager
    def open(cls, config: TrainConfig, resume: bool) -> Iterator["RunFolder"]:
        """Hold a new folder or, to resume, the run's own, against other processes."""
        if config.out is not None:
            folder = cls(Path(config.out).expanduser())
            if not resume and not folder._claim():
                raise InputError(f"{folder.path} is not empty; choose another --out, or --resume")
        else:
            stem = f"{config.env}-{time.strftime('%Y%m%d-%H%M%S')}"
            names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            folder = next(each for name in names if (each := cls(RUNS / name))._claim())
        try:
            lock = filelock.FileLock(folder.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another process is training in {folder.path}") from None
        with lock:
            if not resume or config.written() != _stored(folder).written():
                folder._write_config(config)
            yield folder

    def _claim(self) -> bool:
        """Of two runs that start together, only one can create the configuration file."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {self.path}: {error.strerror}") from None
        if any(self.path.iterdir()):
            return False
        try:
            self.config.touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _write_config(self, config: TrainConfig) -> None:
        settings = heading("config") | config.written()
        write_atomically(self.config, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))

    def add_metrics(self, metrics: Data) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format_version": VERSIONS["run"], **metrics}) + "\n")

    def drop_metrics_after(self, steps: int) -> None:
        """A killed run has logged steps that its checkpoint lacks, and perhaps half a line."""
        if self.metrics.exists():
            kept = []
            for line in self.metrics.read_bytes().splitlines():
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    kept += [line + b"\n"] * (json.loads(line)["steps"] <= steps)
            write_atomically(self.metrics, b"".join(kept))

    def write_results(self, results: Data) -> None:
        write_json(self.results, heading("run") | results)


def _stored(folder: RunFolder) -> TrainConfig:
    return TrainConfig.from_flags({"config": folder.config})


def resumed_config(flags: Data) -> TrainConfig:
    """The settings of the run in `--out`. Flags may repeat them, but change only a few."""
    out = flags["out"] or (flags["config"] and TrainConfig.from_flags(flags).out)
    if not out:
        raise InputError("--resume needs --out, the folder of the run")
    folder = RunFolder(Path(out).expanduser())
    if not folder.config.is_file():
        raise InputError(f"there is no run to resume in {folder.path}")
    config = TrainConfig.from_flags(flags, under=folder.config)
    stored, wanted = _stored(folder).fixed_settings(), config.fixed_settings()
    for key, value in stored.items():
        if wanted.get(key) != value:
            problem = f"the run in {folder.path} has {key} {shown(value)}"
            raise InputError(f"{problem}, and cannot resume with {shown(wanted.get(key))}")
    return config
