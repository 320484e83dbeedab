import gc
import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from agents.registry import GAMES
from huerta.cli import main
from tests import toy_game

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in a process for each core
gc.set_threshold(50_000, 20, 20)  # with torch imported, each full collection scans a large heap

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Huerta:
    """The `huerta` command, in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *arguments):
        self._capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *self._capsys.readouterr()

    def prints(self, *arguments):
        status, out, err = self.run(*arguments)
        assert status == 0, err
        return out

    def json(self, *arguments):
        return json.loads(self.prints(*arguments, "--json"))

    def refuses(self, *arguments):
        """Return the one line of the error."""
        status, out, err = self.run(*arguments)
        lines = [line for line in err.splitlines() if "compiling" not in line]
        assert (status, out, len(lines)) == (2, "", 1), err
        return lines[0]


@pytest.fixture
def huerta(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Huerta(capsys)


@pytest.fixture(autouse=True)
def only_our_games():
    GAMES.pop("recall", None)


@pytest.fixture
def recall():
    toy_game.register()


@pytest.fixture
def kill_at(monkeypatch):
    """Stop the next run dead, before it saves the round that reaches so many steps."""
    from train.ppo import PPO  # torch takes seconds to import

    def arm(steps, algorithm=PPO):
        learn_round = algorithm.learn_round

        def dying(learner):
            metrics = learn_round(learner)
            if learner.steps >= steps:
                monkeypatch.setattr(algorithm, "learn_round", learn_round)
                raise KeyboardInterrupt
            return metrics

        monkeypatch.setattr(algorithm, "learn_round", dying)

    return arm


@pytest.fixture(autouse=True)
def no_plots(request, monkeypatch):
    """Drawing a plot is a third of a short run or arena. A test marked `plots` draws them."""
    if "plots" not in request.keywords:
        monkeypatch.setattr("agents.arena.reports.leaderboard.plot", lambda summary: b"")
        monkeypatch.setattr("agents.arena.reports.leaderboard.heat_map", lambda summary: b"")
        monkeypatch.setattr("train.runs.report._plot", lambda validations, example: b"")


SLOW_FILES = "examples", "cluster", "packaging", "compiling", "agreement", "training", "long_runs"


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that both workers finish together."""
    if not shutil.which("nvidia-smi"):
        items[:] = [item for item in items if not item.get_closest_marker("gpu")]
    places = {f"test_{name}": place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))
