"""What happens between two rounds: logging, validation, checkpoints, and stopping at Ctrl-C."""

import contextlib
import threading
import time
from pathlib import Path
from typing import Any

from agents.bench import held_out
from agents.names import WEIGHTS_FILE
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.signals import stopping_gently
from train.opponents.settings import LEAGUE
from train.runs.checkpoint import Checkpoint
from train.runs.folder import RunFolder
from train.runs.inputs import extended
from train.runs.progress import Progress
from train.runs.settings import Settings
from train.runs.training import Training
from train.runs.validation import TIMES_A_RUN, named_as_before, validate


def _held_out_met(config: Settings, fresh: bool) -> held_out.Mark:
    """Name the held-out opponents and cards that a run meets, or that what it learns from has."""
    sources: list[Any] = [*config.bots(), *(config.starting_files().values() if fresh else [])]
    cards = map(held_out.cards_in, (config.ruleset(), *config.rulesets()))
    return held_out.combined([*(held_out.met_by(each, config.env) for each in sources), *cards])


class Monitor:
    """A monitor runs a training in a run folder."""

    def __init__(self, folder: RunFolder, training: Training, inputs: dict[str, str]) -> None:
        """Restore the run, if the folder has a checkpoint."""
        self.folder, self.training, self.config = folder, training, training.config
        self.learner, self.interrupted = training.learner, False
        notes: Data = {"seconds": 0, "validations": [], "inputs": {}}
        if folder.checkpoint.exists():
            notes = Checkpoint.read(folder.checkpoint, self.config).restore(
                training, folder.checkpoint
            )
        self._notes = notes
        if self.learner.progress < 1:  # a finished run learns from nothing more
            length = {"total_timesteps": str(self.config.total_timesteps)}
            notes["inputs"] = extended(notes["inputs"], inputs | length)
        name = getattr(self.config.algorithm, "object_name", self.config.algorithm)
        self._algorithm = {
            "algorithm": {"name": name, "sha256": notes["inputs"].get("algorithm", [None])[-1]}
        }
        met = _held_out_met(
            self.config, fresh=not self.learner.steps
        )  # an `init` may be gone later
        notes[held_out.KEY] = held_out.combined([notes.get(held_out.KEY, []), met])
        self._progress = Progress(folder, self.learner.steps, self.config.total_timesteps)
        self._saved = time.monotonic()
        self._started = self._saved - self._notes["seconds"]
        self._last_good = Checkpoint.of(training, self._notes)

    def results(self) -> Data:
        notes = {
            key: self._notes[key] for key in ("seconds", "validations", "inputs")
        } | self._algorithm
        return {"steps": self.learner.steps, "agent_steps": self._kept_steps(), **notes}

    def run(self) -> None:
        """Train until the end or an interruption. After any failure, save the last good round."""
        if not self.folder.weights.exists():
            self._save()
        with self._progress.showing(), stopping_gently() as stop:
            try:
                self._train(stop)
            except BaseException as error:
                with contextlib.suppress(OSError):
                    self._save()
                    if isinstance(error, InputError) and (steps := self._last_good.about["steps"]):
                        kept = f"{self.folder.path} keeps step {steps:,}, for --resume"
                        raise InputError(f"{error}; {kept}") from error
                raise
            self.interrupted = self.learner.progress < 1
            self._save()

    def _train(self, stop: threading.Event) -> None:
        for metrics in self.training.rounds():
            self._after_round(metrics)
            if stop.is_set():
                return

    def _after_round(self, metrics: dict[str, float]) -> None:
        config = self.config
        self._progress.log_update(self.learner.steps, time.monotonic() - self._started, metrics)
        may_be_best = self._validate_if_due() and config.opponents == LEAGUE
        self._notes["seconds"] = round(time.monotonic() - self._started, 1)
        self._last_good = Checkpoint.of(self.training, self._notes)
        self._keep_snapshots()
        if may_be_best or time.monotonic() - self._saved >= config.checkpoint_seconds:
            self._save()

    def _keep_snapshots(self) -> None:
        """One that exists stays as it is, also in a run that was made longer."""
        for number in range(1, int(self.learner.progress * self.config.snapshots) + 1):
            if not ((folder := self.folder.snapshot(number)) / WEIGHTS_FILE).exists():
                folder.mkdir(parents=True, exist_ok=True)
                self._save_agent(folder)

    def _save_agent(self, folder: Path) -> None:
        steps, options = self._last_good.about["steps"], self.config.ruleset().written_options()
        facts = {"steps": steps, "options": options, held_out.KEY: self._notes[held_out.KEY]}
        self.learner.save_agent(self._last_good.saved(), folder, facts | self._algorithm)

    def _validate_if_due(self) -> bool:
        steps, done = self.learner.steps, self._notes["validations"]
        last, total = done[-1]["steps"] if done else 0, self.config.total_timesteps
        due = steps * TIMES_A_RUN // total > last * TIMES_A_RUN // total or steps >= total
        if due:
            learning = (network := self.training.network).training
            network.eval()
            done.append(named_as_before(validate(self.training.bot(), self.config, steps), done))
            network.train(learning)
            self._progress.log_validation(done[-1])
        return due

    def _kept_steps(self) -> int:
        """A league keeps its best agent, and any other run its latest."""
        about = self._last_good.about
        if self.config.opponents == LEAGUE and (done := about["notes"]["validations"]):
            return max(done, key=lambda each: (each["score"], each["steps"]))["steps"]
        return about["steps"]

    def _save(self) -> None:
        about = self._last_good.about
        if not about["steps"]:
            return
        # An agent with no checkpoint cannot resume, and a checkpoint must not name a missing agent.
        if first := not self.folder.checkpoint.exists():
            self._last_good.write(self.folder.checkpoint)
        if self._kept_steps() == about["steps"]:
            self._save_agent(self.folder.path)
        if not first:
            self._last_good.write(self.folder.checkpoint)
        self._saved = time.monotonic()
