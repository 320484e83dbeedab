"""What happens between two rollouts: logging, validation, checkpoints, and stopping at Ctrl-C."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from agents import identity
from agents.bench import material
from agents.nn.weights import save_critic, save_weights
from agents.registry import entry_for
from tabletop.errors import InputError, warn
from tabletop.ruleset import Data
from train.checkpoint import Checkpoint, restore
from train.config import INITS, LEAGUE, TrainConfig
from train.guidance.afterstates import AfterstateLoss
from train.ppo import PPO
from train.progress import Progress
from train.recipes import explaining_updates, network_source
from train.run_folder import RunFolder
from train.validation import TIMES_A_RUN, validate


def _material_met(config: TrainConfig, fresh: bool) -> list[str]:
    """Name the test opponents and cards that a run meets, or that what it learns from has met."""
    starts = [source for key in INITS if fresh and (source := getattr(config, key))]
    inherited = (material.material_in(each, config.env) for each in (*config.bots(), *starts))
    cards = (ruleset.test_components() for ruleset in (config.ruleset(), *config.rulesets()))
    return sorted({name for names in inherited for name in names or []} | set(filter(None, cards)))


class Monitor:
    """A monitor runs a `PPO` in a run folder."""

    def __init__(self, folder: RunFolder, ppo: PPO) -> None:
        """Restore the run, if the folder has a checkpoint."""
        self.folder, self.ppo = folder, ppo
        self.interrupted = False
        self._notes: Data = {"seconds": 0, "validations": []}
        if folder.checkpoint.exists():
            self._notes = restore(folder.checkpoint, ppo)
        if file := identity.changed(self._notes.get("bot_files", {})):
            warn(f"{file} has changed, so an opponent or the teacher may not play as it did")
        named = sorted(
            bot for bot in ppo.config.bots() if not entry_for(ppo.config.env).built_in(bot)
        )
        self._notes["bot_files"] = identity.load_watched(named, ppo.config.env)[1] if named else {}
        if material.KEY not in self._notes:  # an `init` may be gone by the time of a resume
            self._notes[material.KEY] = _material_met(ppo.config, fresh=not ppo.steps)
        self._progress = Progress(folder, ppo.steps, ppo.config.total_timesteps)
        self._saved = time.monotonic()
        self._started = self._saved - self._notes["seconds"]
        self._last_good = Checkpoint.of(ppo, self._notes)

    def results(self) -> Data:
        notes = {key: self._notes[key] for key in ("seconds", "validations")}
        return {"steps": self.ppo.steps, "agent_steps": self._kept_steps(), **notes}

    def run(self) -> None:
        """Train until the end or an interruption. After any failure, save the last good update."""
        if not self.folder.weights.exists():
            self._save()
        with self._progress.showing(), self._stopping_gently():
            try:
                self._train()
            except BaseException as error:
                with contextlib.suppress(OSError):
                    self._save()
                    if isinstance(error, InputError) and (steps := self._last_good.about["steps"]):
                        kept = f"{self.folder.path} keeps step {steps:,}, for --resume"
                        raise InputError(f"{error}; {kept}") from error
                raise
            self.interrupted = self.ppo.progress < 1
            self._save()

    def _train(self) -> None:
        with explaining_updates(self.ppo.config):
            for metrics in self.ppo.learn():
                self._after_update(metrics)
                if self.interrupted:
                    return

    @contextlib.contextmanager
    def _stopping_gently(self) -> Iterator[None]:
        """Ctrl-C or a polite kill stops the run between two rollouts. A second stops it at once."""

        def stop(*_: Any) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        main = threading.current_thread() is threading.main_thread()
        before = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM) if main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _after_update(self, metrics: dict[str, float]) -> None:
        config = self.ppo.config
        self._progress.log_update(self.ppo.steps, time.monotonic() - self._started, metrics)
        may_be_best = self._validate_if_due() and config.opponents == LEAGUE
        self._notes["seconds"] = round(time.monotonic() - self._started, 1)
        self._last_good = Checkpoint.of(self.ppo, self._notes)
        if may_be_best or time.monotonic() - self._saved >= config.checkpoint_seconds:
            self._save()

    def _validate_if_due(self) -> bool:
        ppo, done = self.ppo, self._notes["validations"]
        last, total = done[-1]["steps"] if done else 0, ppo.config.total_timesteps
        due = ppo.steps * TIMES_A_RUN // total > last * TIMES_A_RUN // total or ppo.progress == 1
        if due:
            done.append(validate(ppo.network, ppo.config, ppo.steps))
            self._progress.log_validation(done[-1])
        return due

    def _kept_steps(self) -> int:
        """A league keeps its best agent, and any other run its latest."""
        about = self._last_good.about
        if self.ppo.config.opponents == LEAGUE and (done := about["notes"]["validations"]):
            return max(done, key=lambda each: (each["score"], each["steps"]))["steps"]
        return about["steps"]

    def _save(self) -> None:
        (groups, about), games = self._last_good, self.ppo.games
        if not about["steps"]:
            return
        # An agent with no checkpoint cannot resume, and a checkpoint must not name a missing agent.
        if first := not self.folder.checkpoint.exists():
            self._last_good.write(self.folder.checkpoint)
        if self._kept_steps() == about["steps"]:
            facts = {"steps": about["steps"], "options": games.ruleset.written_options()}
            facts[material.KEY] = self._notes[material.KEY]
            source = network_source(self.ppo.config)
            save_weights(groups["network"], games.spec, source, self.folder.weights, **facts)
            if learned := groups.get(AfterstateLoss.name):
                critic = {key.removeprefix("critic."): each for key, each in learned.items()}
                save_critic(critic, games.spec, self.folder.critic, **facts)
        if not first:
            self._last_good.write(self.folder.checkpoint)
        self._saved = time.monotonic()
