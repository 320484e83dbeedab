"""A later Huerta that has gained settings, options and state fields opens what is stored today."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.nn.weights import read_tensors
from tabletop.jit import record_dtype
from tabletop.layouts import dtype_of, layout_of, migrated
from tests.helpers import ROOT, python, read, restore, training
from tests.stored import pins
from tests.test_packaging import PACKAGES
from train.plugins.settings import PpoSettings
from train.runs.folder import resumed_config

GROWTH = [
    ("train/plugins/settings.py", "    gamma: Fraction", "    new_setting: Fraction = 0.5\n"),
    ("compost_env/options.py", "    max_turns: ", "    new_option: Flag = False\n"),
    ("farming_env/options.py", "    max_turns: ", "    new_option: int = 3\n"),
    ("compost_env/components.py", "    supply: ", "    new_component: int = 1\n"),
    ("agents/arena/play/outcomes.py", "    luck: Array", "    new_quantity: Array | None = None\n"),
    ("tabletop/state.py", '    ("returns",', '    ("new_field", np.int64, (3,)),\n'),
]


def opened():
    """What this Huerta makes of the stored files in the current folder."""
    found = {}
    for run in ("league", "league-today", "run"):
        restored = training(resumed_config(PpoSettings, {"out": run, "total_timesteps": 1000}, []))
        restore(Path(run, "checkpoint.safetensors"), restored)
        ppo = restored.learner
        if run == "run":  # plain Python is slow, and this run is small enough to go on with
            next(ppo.learn())
        states = [part.pool.states for part in ppo.games.parts]
        names = [name for name in states[0].dtype.names if name != "new_field"]
        found[run] = ppo.steps, pins.digest(*(each[name] for each in states for name in names))
    stored = read("arena", "arena.json")
    bots, games, options = stored["bots"], stored["games"], stored["options"]
    found["arena"] = agents.arena.run(bots, "compost", games, out="arena", **options)["leaderboard"]
    things = pickle.loads(Path("pickled.pkl").read_bytes())
    things["compost game today"] = pickle.loads(Path("today.pkl").read_bytes())
    kinds = "compost game", "compost game today", "compost view", "farming env", "farming batch"
    return json.dumps(found | {kind: pins.future(kind, things[kind]) for kind in kinds})


def test_runs_arenas_and_pickles_open_after_a_setting_an_option_and_fields_are_added(
    huerta, tmp_path
):
    shutil.copytree(ROOT / "tests/stored/1", tmp_path, dirs_exist_ok=True)
    shutil.copytree("league", "league-today")
    huerta.prints("train", "--out", "league-today", "--resume")
    assert read_tensors(Path("league-today/checkpoint.safetensors"))[1]["format_version"] == 4
    game = pickle.loads(Path("pickled.pkl").read_bytes())["compost game"]
    Path("today.pkl").write_bytes(pickle.dumps(game))
    chunks = {file: file.read_bytes() for file in Path("arena/chunks").iterdir()}

    later, ignored = tmp_path / "later", shutil.ignore_patterns("__pycache__", "[0-9]")
    for package in (*PACKAGES, "tests"):
        shutil.copytree(ROOT / package, later / package, ignore=ignored)
    for name, before, line in GROWTH:
        code = (later / name).read_text("utf-8")
        assert before in code
        (later / name).write_text(code.replace(before, line + before, 1), "utf-8")
    script = f"import {__name__} as this; print(this.ROOT); print(this.opened())"
    done = python("-c", script, cwd=tmp_path, PYTHONPATH=str(later), NUMBA_DISABLE_JIT="1")
    assert done.stdout.splitlines() == [str(later), opened()]
    assert chunks == {file: file.read_bytes() for file in Path("arena/chunks").iterdir()}


def test_state_may_gain_fields_and_grow_them_but_lose_none():
    old = np.array([(3, [4, 5])], record_dtype([("a", np.int8), ("b", np.int16, (2,))]))
    stored = dtype_of(json.loads(json.dumps(layout_of(old.dtype))))
    grown = record_dtype([("new", np.int64), ("b", np.int32, (3,)), ("a", np.int8)])
    [state] = migrated(old.tobytes(), stored, grown)
    assert (state.new, state.a, state.b.tolist()) == (0, 3, [4, 5, 0])
    for shrunk in ([("a", np.int8)], [("a", np.int8), ("b", np.int8, (2,))]):
        with pytest.raises(ValueError, match="field 'b' needs a newer Huerta"):
            migrated(old.tobytes(), stored, record_dtype(shrunk))
