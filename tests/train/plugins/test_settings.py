"""PPO's defaults, and the settings that it refuses."""

from pathlib import Path

import pytest

import train
from tests.helpers import BRIEF, ROOT, TINY
from train.ppo_setup.settings import PpoSettings


@pytest.mark.parametrize(
    ("asked", "cores", "threads", "for_a_plugin"),
    [("", 8, 2, 1), ("", 1, 1, 1), ("1", 8, 1, 1), ("4", 3, 2, 3)],
)
def test_default_threads_heed_the_environment_and_the_quota(
    monkeypatch, asked, cores, threads, for_a_plugin
):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    for critic in ("gae", "afterstates"):
        config = PpoSettings.parse({"env": "compost", "critic": critic})
        assert (config.threads, config.torch_threads) == (threads, 1)
    config = PpoSettings.parse({"env": "compost", "network": "mine.py:Net"})
    assert config.threads == config.torch_threads == for_a_plugin


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("entities", "gae", True, "none")),
        ({"network": "mlp"}, ("mlp", "gae", True, "none")),
        ({"critic": "afterstates"}, ("entities", "afterstates", True, "none")),
        ({"init_critic": "ppo"}, ("entities", "afterstates", True, "none")),
        ({"warm_start": 0.1}, ("entities", "gae", False, "heuristic")),
        ({"init": "ppo"}, ("entities", "gae", True, "none")),
        ({"init": "ppo_v1"}, ("shared", "gae", False, "none")),
    ],
)
def test_defaults_follow_the_settings_that_were_given(settings, expected):
    [swept] = PpoSettings.parse({"env": "compost", "sweep": [settings]}).swept()
    for config in (PpoSettings.parse({"env": "compost"} | settings), swept):
        assert (config.network, config.critic, config.whole_offers, config.teacher) == expected


OLD_MLP = {"network": "mlp", "critic": "afterstates", "n_epochs": 2, "critic_games": 2.5}
OLD_GAE = {"network": "mlp", "optimizer": "adam", "gae_lambda": 0.8, "value_lambda": 0.8}
OLD_GAE |= {"ent_coef": 0.01, "ent_floor": 0.02, "vf_coef": 1.0, "opponents": "heuristic"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("network: mlp", OLD_MLP),
        ("critic: gae", OLD_GAE),
        ("sweep: {critic: [gae]}", OLD_GAE),
        ("critic: gae\nsweep: {gae_lambda: [0.9]}", {"value_lambda": 0.9}),
        ("init: ppo_v1", {"init": "ppo_v1", "network": "shared"}),
    ],
)
def test_config_of_format_2_keeps_the_defaults_that_it_had(tmp_path, written, expected):
    (file := tmp_path / "old.yaml").write_text(f"format_version: 2\nenv: compost\n{written}")
    config = PpoSettings.layered({}, [file])
    for each in (config, PpoSettings.parse(config.written())):
        assert {key: getattr(each.swept()[0], key) for key in expected} == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env farming --whole-offers true", "--whole-offers: farming has no offers"),
        ("--env farming --network structured", "--network: farming has no structured network"),
        ("--env compost --network afterstates", "is trained by --algorithm td"),
        ("--env compost --init ppo_v2", "looks ahead; add --algorithm td"),
        ("--env compost --critic afterstates --reward mine.py:reward", "yours needs gae"),
        ("--env compost --init-critic ppo_v1", "holds no critic of afterstates"),
    ],
)
def test_settings_that_cannot_go_together_are_named(huerta, flags, message):
    assert message in huerta.refuses("train", *TINY, *flags.split())


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--gamma 1 --critic afterstates", "--critic gae"),
        ("--gae-lambda 0.9 --critic afterstates", "--critic gae"),
        ("--value-lambda 0.9 --critic afterstates", "--critic gae"),
        ("--gains-coef 2", "--critic afterstates"),
        ("--critic-games 0", "--critic afterstates"),
        ("--critic-learning-rate 0.1 --init-critic ppo --critic-games 0", "--critic-games above 0"),
        ("--card-generator generated_v1", "--card-sets"),
        ("--card-generator generated_v1 --algorithm td", "--card-sets"),
        ("--teacher greedy --warm-start 0", "--warm-start above 0"),
        ("--warm-start 0.1 --teacher none", "--teacher"),
        ("--events true", "--loss"),
        (f"--width 9 --network {ROOT}/examples/gru.py:Net", "one of Huerta's networks"),
        ("--opponents greedy --mix [{opponents:\tself}]", "an entry of --mix"),
        ("--offering 1 --algorithm td --env farming", "a game that has offers"),
    ],
)
def test_flag_that_has_no_effect_is_refused_with_what_would_give_it_one(huerta, flags, remedy):
    flag, *rest = flags.split(" ")
    refusal = huerta.refuses("train", "--env", "compost", *BRIEF, flag, *rest)
    assert f"{flag}: has no effect in this run; it needs {remedy}" in refusal
    assert not Path("runs").exists()


def test_setting_counts_if_one_run_of_a_sweep_uses_it():
    def check(**given):
        PpoSettings.parse(given | {"env": "compost"}).refuse_unused(given)

    check(gamma=0.9, sweep={"critic": ["gae", "afterstates"]})
    with pytest.raises(ValueError, match="gains_coef: has no effect"):
        check(sweep={"gains_coef": [1, 2]})


def test_config_that_changes_an_unused_setting_runs_with_a_warning(huerta):
    Path("my.yaml").write_text("gains_coef: 3\ncritic_games: 2.5\ncard_generator: generated_v2")
    brief = {"total_timesteps": 64, "num_envs": 8, "eval_games": 1, "max_turns": 6}
    with pytest.warns(UserWarning, match="has no effect") as caught:
        train.learn("compost", config="my.yaml", **brief)
    assert [str(each.message).split()[2] for each in caught] == ["gains_coef"]
