"""Every script of benchmarks/ runs, at a tiny size. None of their figures is checked."""

import functools
import inspect
import json
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import agents
import train
from tests.helpers import ROOT

FOLDER = ROOT / "benchmarks"
MODULES = "panel", "playing", "variants"
SCRIPTS = {
    "arena_speed": "--games 100",
    "bargaining": "--games 10",
    "baselines": "--make --parts scores duels --seeds 0 --compare td_v1 greedy_v0",
    "fit_value_model": "--rounds 1 --out model.safetensors",
    "fit_values": "coop --rounds 1 --out values.safetensors",
    "gpu": "--help",  # all that it does needs a card
    "intervals": "--arenas 1 --games 40",
    "learning": "PPO=runs",
    "luck": "worth optimal",
    "members": "--only train_greedy",
    "populations": "farming",
    "ppo": "strength --games 3",
    "scaling": "--sizes 64 --turns 1",
    "shipped": "compost farming",
    "speed": "--turns 1 --seconds 0.001 --sizes 8",
    "strength": "heuristic coop",
    "td": "ablation td --games 3",
    "td speed": "--sizes 1 --steps 1 --bots td_v1",
    "tune": "compost 'table of 2' --rounds 1 --pairs 4 --out weights.json",
    "waiting": f"'{ROOT}' --warm --repeats 1 --steps 0 --share 0.01",
}


def test_every_script_is_listed():
    listed = {name.split()[0] for name in SCRIPTS} | set(MODULES)
    assert listed == {file.stem for file in FOLDER.glob("*.py")}


def capped(function, **most):
    @functools.wraps(function)
    def call(*arguments, **keywords):
        bound = inspect.signature(function).bind(*arguments, **keywords)
        bound.arguments |= most
        return function(*bound.args, **bound.kwargs)

    return call


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("script", SCRIPTS)
def test_script_runs(script, tmp_path, monkeypatch, capsys):
    name, *part = script.split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [name, *part, *shlex.split(SCRIPTS[script])])
    for function in ("evaluate", "run"):
        monkeypatch.setattr(
            agents.arena, function, capped(getattr(agents.arena, function), games=6)
        )
    monkeypatch.setattr(train, "attack", capped(train.attack, train_steps=1, games=3))
    Path("runs/seed-0").mkdir(parents=True)
    validations = [{"steps": 1, "score": 0.3}]
    Path("runs/seed-0/results.json").write_text(json.dumps({"validations": validations}))
    try:
        runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    except SystemExit as stop:
        assert stop.code == 0
    assert capsys.readouterr().out or Path("training.png").exists()
