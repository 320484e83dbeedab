"""A later Huerta that has gained settings, options and state fields opens what is stored today."""

import json
import pickle
import shutil

import numpy as np
import pytest

from tabletop.jit import record_dtype
from tabletop.layouts import dtype_of, layout_of, migrated
from tests.helpers import ROOT, python, weights
from tests.test_packaging import PACKAGES

GROWTH = [
    ("train/config.py", "    gamma: Fraction", "    new_setting: Fraction = 0.5\n"),
    ("compost_env/options.py", "    max_turns: ", "    new_option: Flag = False\n"),
    ("farming_env/options.py", "    max_turns: ", "    new_option: int = 3\n"),
    ("compost_env/components.py", "    supply: ", "    new_component: int = 1\n"),
    ("tabletop/state.py", '    ("returns",', '    ("new_field", np.int64, (3,)),\n'),
]
SCRIPT = """
import json, pickle
import agents
from agents.registry import ruleset_for
from huerta.cli import main
from tests import pins
assert "new_field" in ruleset_for("compost", {}).state_dtype.names
for run in ("league", "today"):
    assert main(["train", "--out", run, "--resume", "--total-timesteps", "512"]) == 0
stored = json.load(open("arena/arena.json"))
agents.arena.run(stored["bots"], "compost", stored["games"], out="arena", **stored["options"])
things = pickle.load(open("pickled.pkl", "rb"))
kinds = ["compost game", "compost view", "farming env", "farming batch", "farming vec_env"]
futures = {kind: pins.future(kind, things[kind]) for kind in kinds}
futures["today"] = pins.future("compost game", pickle.load(open("today.pkl", "rb")))
json.dump(futures, open("futures.json", "w"))
"""


def test_runs_arenas_and_pickles_open_after_a_setting_an_option_and_a_field_are_added(
    huerta, tmp_path
):
    stored, later = ROOT / "tests/stored/1", tmp_path / "later"
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    for run in ("today", "unchanged"):  # these hold the same step of the league, in today's format
        shutil.copytree("league", run)
        huerta.prints("train", "--out", run, "--resume")
    huerta.prints("train", "--out", "unchanged", "--resume", "--total-timesteps", 512)
    game = pickle.loads((stored / "pickled.pkl").read_bytes())["compost game"]
    (tmp_path / "today.pkl").write_bytes(pickle.dumps(game))
    chunks = {file: file.read_bytes() for file in (tmp_path / "arena/chunks").iterdir()}

    for package in (*PACKAGES, "tests"):
        ignored = shutil.ignore_patterns("__pycache__", "stored")
        shutil.copytree(ROOT / package, later / package, ignore=ignored)
    for name, before, line in GROWTH:
        code = (later / name).read_text("utf-8")
        assert before in code
        (later / name).write_text(code.replace(before, line + before, 1), "utf-8")
    python("-c", SCRIPT, cwd=tmp_path, PYTHONPATH=str(later), NUMBA_DISABLE_JIT="1")

    expected = weights("unchanged", "checkpoint")
    for run in ("league", "today"):
        assert "new_setting: 0.5" in (tmp_path / run / "config.yaml").read_text()
        for name, values in weights(run, "checkpoint").items():
            np.testing.assert_allclose(values, expected[name], atol=1e-3, err_msg=name)
    assert chunks == {file: file.read_bytes() for file in (tmp_path / "arena/chunks").iterdir()}
    pinned = json.loads((stored / "play.json").read_text())["futures"]
    pinned["today"] = pinned["compost game"]
    assert json.loads((tmp_path / "futures.json").read_text()).items() <= pinned.items()


def test_state_may_gain_fields_and_grow_them_but_lose_none():
    old = np.array([(3, [4, 5])], record_dtype([("a", np.int8), ("b", np.int16, (2,))]))
    stored = dtype_of(json.loads(json.dumps(layout_of(old.dtype))))
    grown = record_dtype([("new", np.int64), ("b", np.int32, (3,)), ("a", np.int8)])
    [state] = migrated(old.tobytes(), stored, grown)
    assert (state.new, state.a, state.b.tolist()) == (0, 3, [4, 5, 0])
    for shrunk in ([("a", np.int8)], [("a", np.int8), ("b", np.int8, (2,))]):
        with pytest.raises(ValueError, match="field 'b' needs a newer Huerta"):
            migrated(old.tobytes(), stored, record_dtype(shrunk))
