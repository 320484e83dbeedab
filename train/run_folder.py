"""The folder that a run leaves: its configuration, weights, metrics and results."""

import itertools
import json
import time
from pathlib import Path

import yaml

from agents.network import WEIGHTS_FILE
from tabletop.errors import InputError
from tabletop.files import write_atomically, write_json
from tabletop.formats import VERSIONS, heading
from tabletop.ruleset import Data
from train.config import TrainConfig

RUNS = Path("runs")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.weights = path / WEIGHTS_FILE
        self.metrics = path / "metrics.jsonl"
        self.results = path / "results.json"
        self.tensorboard = path / "tensorboard"

    @classmethod
    def create(cls, config: TrainConfig) -> "RunFolder":
        """Claim a folder that holds nothing yet, and write the configuration into it."""
        if config.out is not None:
            folder = cls(Path(config.out).expanduser())
            if not folder._claim():
                raise InputError(f"{folder.path} is not empty; choose another --out")
        else:
            stem = f"{config.env}-{time.strftime('%Y%m%d-%H%M%S')}"
            names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            folder = next(each for name in names if (each := cls(RUNS / name))._claim())
        folder._write_config(config)
        return folder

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
        """`--config` reads it back, wherever it is: any custom components are written out in it."""
        options = config.ruleset().written_options()
        settings = config.model_dump(exclude={"out"})
        settings |= {"players": options.pop("num_players"), "options": options}
        text = yaml.safe_dump(heading("config") | settings, sort_keys=False, allow_unicode=True)
        write_atomically(self.config, text)

    def add_metrics(self, metrics: Data) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format_version": VERSIONS["run"], **metrics}) + "\n")

    def write_results(self, results: Data) -> None:
        write_json(self.results, heading("run") | results)
