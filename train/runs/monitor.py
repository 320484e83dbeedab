"""What happens between two rounds: logging, validation, checkpoints, and stopping at Ctrl-C."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents.bench import held_out
from agents.loading.names import SNAPSHOTS, WEIGHTS_FILE
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.system.signals import stopping_gently
from train.opponents.settings import LEAGUE
from train.runs.checkpoint import Checkpoint
from train.runs.folder import RunFolder
from train.runs.inputs import extended
from train.runs.progress import Progress
from train.runs.settings import Settings
from train.runs.training import Training
from train.runs.validation import TIMES_A_RUN, named_as_before, validate

LARGE_STATE = 8 * 2**20
"""The state of a learner and its games is copied after every round up to so many bytes, and
otherwise only at checkpoints and when the run has doubled its steps."""


def _held_out_met(config: Settings, fresh: bool) -> held_out.Mark:
    """Name the held-out opponents and cards that a run meets, or that what it learns from has."""
    sources: list[Any] = [*config.bots(), *(config.starting_files().values() if fresh else [])]
    cards = map(held_out.cards_in, (config.ruleset(), *config.rulesets()))
    marks = [*(held_out.met_by(each, config.env) for each in sources), *cards]
    if config.plugins():  # a user's code can load any bot
        marks.append(None)
    return held_out.combined(marks)


class Monitor:
    """A monitor runs a training in a run folder."""

    def __init__(
        self,
        folder: RunFolder,
        training: Training,
        inputs: dict[str, str],
        changes: list[str],
        saved: Callable[[], None],
    ) -> None:
        """Restore the run, if the folder has a checkpoint."""
        self._tell_saved = saved
        self.folder, self.training, self.config = folder, training, training.config
        self.learner, self.interrupted = training.learner, False
        notes: Data = {"seconds": 0, "validations": [], "inputs": {}}
        if folder.checkpoint.exists():
            notes = Checkpoint.read(folder.checkpoint, self.config).restore(
                training, folder.checkpoint
            )
        self._notes = notes
        notes.setdefault("snapshots", len(list(folder.path.glob(f"{SNAPSHOTS}/*/{WEIGHTS_FILE}"))))
        if self.learner.progress < 1:  # a finished run learns from nothing more
            length = {"total_timesteps": str(self.config.total_timesteps)}
            notes["inputs"] = extended(notes["inputs"], inputs | length)
            notes["changes"] = list(dict.fromkeys([*notes.get("changes", []), *changes]))
        name = getattr(self.config.algorithm, "object_name", self.config.algorithm)
        self._algorithm = {
            "algorithm": {"name": name, "sha256": notes["inputs"].get("algorithm", [None])[-1]}
        }
        met = _held_out_met(
            self.config, fresh=not self.learner.steps
        )  # an `init` may be gone later
        notes[held_out.KEY] = held_out.combined([notes.get(held_out.KEY, []), met])
        self._progress = Progress(folder, self.learner.steps, self.config.total_timesteps)
        self._saved, self._first_steps = time.monotonic(), self.learner.steps
        self._started = self._saved - self._notes["seconds"]
        self._copy_state()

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
            self._copy_state()
            self._save()
            self.interrupted = stop.is_set()

    def _train(self, stop: threading.Event) -> None:
        before = self.learner.steps
        for metrics in self.training.rounds():
            self._after_round(metrics, before)
            before = self.learner.steps
            if stop.is_set():
                return

    def _after_round(self, metrics: dict[str, float], before: int) -> None:
        config = self.config
        self._progress.log_update(self.learner.steps, time.monotonic() - self._started, metrics)
        may_be_best = self._validate_if_due() and config.opponents == LEAGUE
        self._notes["seconds"] = round(time.monotonic() - self._started, 1)
        steps, total = self.learner.steps, config.total_timesteps
        is_snapshot = (
            min(steps, total) * config.snapshots // total > before * config.snapshots // total
        )
        self._notes["snapshots"] += is_snapshot
        is_due = may_be_best or time.monotonic() - self._saved >= config.checkpoint_seconds
        has_doubled = steps >= 2 * self._last_good.about["steps"]
        if is_due or is_snapshot or has_doubled or self._last_good.size < LARGE_STATE:
            self._copy_state()
        if is_snapshot:
            (folder := self.folder.snapshot(self._notes["snapshots"])).mkdir(
                parents=True, exist_ok=True
            )
            self._save_agent(folder)
        if is_due:
            self._save()

    def _copy_state(self) -> None:
        """A failure in the midst of a round spoils the learner, and this copy is then saved."""
        self._last_good = Checkpoint.of(self.training, self._notes)

    def _save_agent(self, folder: Path) -> None:
        steps, options = self._last_good.about["steps"], self.config.ruleset().written_options()
        facts = {"steps": steps, "options": options, held_out.KEY: self._notes[held_out.KEY]}
        facts |= {"changes": changes} if (changes := self._notes.get("changes")) else {}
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
        if about["steps"] > self._first_steps:
            self.folder.drop_results()
        elif self.folder.weights.exists():  # an agent of an earlier release stays as it is
            return
        # An agent with no checkpoint cannot resume, and a checkpoint must not name a missing agent.
        if first := not self.folder.checkpoint.exists():
            self._last_good.write(self.folder.checkpoint)
        if self._kept_steps() == about["steps"]:
            self._save_agent(self.folder.path)
        if not first:
            self._last_good.write(self.folder.checkpoint)
        self._saved = time.monotonic()
        self._tell_saved()
