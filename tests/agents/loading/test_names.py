"""A name that could mean two things is refused, with the way to write each."""

import shutil
from pathlib import Path

import pytest

import agents
from agents.bots.shipped import weights_file
from agents.registry import ruleset_for
from tests.helpers import TINY, read

FARMING = "--env", "farming", "--games", 4


def make_run(folder):
    Path(folder).mkdir(parents=True)
    shutil.copy(weights_file(ruleset_for("farming", {}), "td_v0"), f"{folder}/agent.safetensors")


@pytest.mark.parametrize(
    "command",
    [
        "eval td",
        "eval greedy --against td+random",
        "arena td greedy",
        "arena mine=td+greedy random",
        "bench td --tracks seen",
        "exploit td",
        "train --init td --algorithm td",
        "train --opponents td",
        "train --teacher td",
    ],
)
def test_bare_name_of_both_a_bot_and_a_run_is_refused(huerta, command):
    make_run("td")
    refusal = huerta.refuses(*command.split(), "--env", "farming")
    assert "write td_v1 for the bot, or ./td for the run" in refusal


def test_each_meaning_can_be_written(huerta):
    make_run("td")
    assert huerta.json("arena", "td_v0", "./td", *FARMING)["bots"] == ["td_v0", "./td"]
    short = "train", "--env", "farming", "--algorithm", "td", *TINY, "--width", 64
    for init, out in (("td_v0", "a"), ("./td", "b")):
        huerta.prints(*short, "--init", init, "--out", out)
        assert init in read(out)["inputs"]


def test_folder_of_seeds_is_as_ambiguous_and_a_run_may_be_named_after_its_opponent(huerta):
    short = "train", "--env", "farming", *TINY, "--total-timesteps", 1, "--critic", "gae"
    huerta.prints(*short, "--seeds", 2, "--out", "heuristic")
    for command in ("eval", "arena"):
        assert "./heuristic for the run" in huerta.refuses(command, "heuristic", *FARMING)
    assert huerta.json("eval", "greedy", *FARMING)["against"] == "heuristic_v0"


def test_name_in_a_pool_does_not_depend_on_the_working_folder(huerta):
    make_run("td")
    Path("pools").mkdir()
    Path("pools/pool.yaml").write_text("[td]")
    assert agents.load("pools/pool.yaml", "farming").parts[0].label == "td_v1"
    make_run("pools/td")
    assert "line 1" in (refusal := huerta.refuses("eval", "pools/pool.yaml", *FARMING))
    assert "./td for the run" in refusal


def test_method_takes_no_weights(huerta):
    assert "have no weights" in huerta.refuses("arena", "m=greedy+9*random", "heuristic", *FARMING)


def test_run_with_the_name_of_a_baselines_run_hides_no_baseline(huerta):
    Path("td-0").mkdir()
    shutil.copy(weights_file(ruleset_for("compost", {})), "td-0/agent.safetensors")
    flags = "--env", "compost", "--suite", "compost_v2", "--tracks", "seen", "--games", 3
    with_it, without = (huerta.json("bench", *run, *flags)["baselines"] for run in (["td-0"], []))
    assert [each["score"] for each in with_it] == [each["score"] for each in without]
    assert "TD, default run" in [each["name"] for each in with_it]
