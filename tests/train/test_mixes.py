"""Mixes and sweeps as settings."""

import json

import pytest

from tests.helpers import TINY, build
from train.ppo_setup.settings import PpoSettings


@pytest.mark.parametrize(
    "setting",
    [
        "mix: [{options: {Components: box.yaml}}]",
        "sweep: [{options: {components: box.yaml}}]",
        "sweep: {options: [{components: box.yaml}]}",
        "sweep: [{mix: [{options: {components: box.yaml}}]}]",
    ],
)
def test_components_are_found_beside_the_config_and_kept_by_each_run(
    tmp_path, monkeypatch, setting
):
    def saved(config, name):
        (tmp_path / name).write_text(json.dumps(config.written()))
        return PpoSettings.layered({}, [name])

    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "mine").mkdir()
    (mine / "box.yaml").write_text("cap: 8")
    (mine / "train.yaml").write_text(f"env: compost\n{setting}")
    whole = saved(PpoSettings.layered({}, ["mine/train.yaml"]), "mine/whole.json")
    run = saved(whole.swept()[0], "run.json")
    (mine / "box.yaml").unlink()
    assert run.rulesets()[0].written_options()["components"]["cap"] == 8


def test_mix_shares_out_the_games():
    mix = "[{players: 2, share: 3}, {options: {Ending: last_standing}, opponents: greedy}]"
    config = PpoSettings.parse({"env": "farming", "mix": mix, "num_envs": 42, "threads": 1})
    assert [
        (
            len(part),
            part.ruleset.num_players,
            part.ruleset.options.ending,
            part.seated.bots[0].label,
        )
        for part in build(config).games.parts
    ] == [(31, 2, "last_with_tokens", "heuristic_v0"), (11, 4, "last_standing", "greedy_v0")]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--mix", "[{players: 9}]", "--mix: [0].num_players: must be"),
        ("--mix", "[{player: 2}]", "did you mean 'players'"),
        ("--mix", "[{options: {mode: coop}}]", "cannot mix cooperative and competitive"),
        ("--mix", "[{opponents: league}]", "a league is for the whole run"),
        ("--mix", "[{opponents: nobody}]", "unknown bot 'nobody'"),
        ("--mix", "[{", "not valid YAML"),
        ("--sweep", "{width: [16, 2]}", "--sweep: [1].width: must be"),
        ("--sweep", "{env: farming}", "the same for a whole sweep"),
        ("--sweep", "{width: []}", "from 1 to 1000 combinations"),
        ("--sweep", "width", "must be a list"),
    ],
)
def test_mistake_in_a_mix_or_sweep_gets_one_line(huerta, tmp_path, flag, value, message):
    assert message in huerta.refuses("train", "--env", "compost", *TINY, flag, value)
    assert not (tmp_path / "runs").exists()
