"""What a release must keep: its public names, and the files that it stored.

A name leaves these lists only with an upgrade step in CHANGELOG.md.
"""

import inspect
import pkgutil
import shutil

import pytest

import agents
import compost_env
from huerta.cli import COMMANDS
from tests.helpers import ROOT, weights

GAME_SURFACE = {
    "env": "render_mode finish_together options",
    "raw_env": "render_mode finish_together options",
    "batch": "size seed copy events threads fields options",
    "Game": "seed position chance options",
    "Game.from_record": "record moves",
    "Game.chance_outcomes": "self",
    "Game.clone": "self seed",
    "Game.observe": "self seat",
    "Game.view": "self seat",
}
PARAMETERS = {
    **{f"{g}_env:{n}": names for g in ("compost", "farming") for n, names in GAME_SURFACE.items()},
    "agents:load": "bot game seed network algorithm",
    "agents:seat_env": "game opponents seat render_mode whole_offers options",
    "agents:vec_env": "game num_envs opponents seat seed whole_offers options",
    "agents:Bot.act": "self view",
    "agents:Bot.act_batch": "self views",
    "agents:Bot.action_probabilities": "self views",
    "agents:Bot.reset": "self slot",
    "agents:View.offers": "self",
    "agents:View.prompt": "self",
    "agents:View.parse": "self reply strict",
    "huerta.openspiel:state_of": "view seed",
    "agents:View.imagine": "self seed chance",
    "agents.arena:evaluate": "bot game against games seed luck_adjusted options",
    "agents.arena:exploit": "bot game games seed search options",
    "agents.arena:run": "bots game games seed workers move_time out progress ray "
    "reuse_anyway luck_adjusted until_settled margin cross_play options",
    "agents.arena:adjust": "out workers progress ray",
    "agents.arena:offers": "source games",
    "agents.arena:bargaining": "source games",
    "agents.arena:analyse": "source games worst",
    "agents.bench:run": "methods game suite tracks quick games seed workers move_time out progress "
    "ray reuse_anyway luck_adjusted baselines",
    "agents:text_env": "game opponents seat settings",
    "agents:text_batch": "game size opponents seat seed group_size unreadable_cost attempts "
    "dense_reward options",
    "agents:View.reply": "self actions",
    "train:attack": "bot game train_steps games seed attackers search out threads options",
    "agents.cluster:connected": "address",
    "agents:batch": "game size opponents seed events whole_offers fields options",
    "agents:values": "views",
    "agents:Views.imagine": "self seed fields threads",
    "agents:register_game": "game bots total_timesteps behaviour_statistics",
    "train:learn": "env config resume ray reuse_anyway settings",
    "train:Learner": "config games network",
    "train:Learner.make_network": "config",
    "train:Learner.make_bot": "config network",
    "agents:ScoringBot.scores": "self observations",
    "huerta.commands.train:main": "algorithm",
    "agents.arena:record": "out game",
}
PLAYING = "env players seed option config"
FLAGS = {
    "train": f"{PLAYING} opponents mix total-timesteps out eval-games seeds sweep threads device "
    "checkpoint-seconds network width teacher warm-start num-envs n-steps "
    "batch-size n-epochs learning-rate gamma gae-lambda clip-range ent-coef vf-coef max-grad-norm "
    "resume ray reward loss init whole-offers optimizer critic "
    "card-sets init-critic algorithm reuse-anyway",
    "export": "out",
    "eval": f"{PLAYING} against games json luck-adjusted",
    "arena": f"{PLAYING} games workers move-time out json ray reuse-anyway "
    "luck-adjusted until-settled margin",
    "bench": "env seed config suite tracks quick games workers move-time out json ray reuse-anyway "
    "luck-adjusted",
    "analyse": "game games worst out offers json",
    "exploit": f"{PLAYING} search games json train-steps attackers out threads",
    "collect": f"{PLAYING} against games out name json",
    "play": f"{PLAYING} seat hints out resume",
    "serve": f"{PLAYING} host port allow-host out move-time",
    "replay": "game json out first last seat seconds",
    "bots": "env json",
    "check": f"{PLAYING} games json",
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_function_keeps_its_parameters_in_their_order(name):
    kept, found = PARAMETERS[name].split(), inspect.signature(pkgutil.resolve_name(name)).parameters
    assert [each for each in found if each in kept] == kept


def test_simulator_keeps_its_parameters():
    worlds = compost_env.Game(0).view().stacked().imagine(0)
    calls = {
        worlds.take: "rows",
        worlds.step: "moves rows",
        worlds.views: "rows",
        worlds.observe: "seats fields",
        worlds.afterstates: "offers larger",
        worlds.afterstates().resolve: "rows",
    }
    assert {call: " ".join(inspect.signature(call).parameters) for call in calls} == calls


@pytest.mark.parametrize("command", COMMANDS)
def test_command_keeps_its_flags(huerta, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        huerta.run(command, "--help")
    printed = capsys.readouterr().out
    assert f"usage: huerta {command}" in printed
    assert [flag for flag in FLAGS[command].split() if f"--{flag}" not in printed.split()] == []
    assert f"  {command} " in huerta.prints()


def test_files_of_format_1_open_whole(huerta, tmp_path):
    shutil.copytree(ROOT / "tests/stored/1", tmp_path, dirs_exist_ok=True)
    stored = weights("run")
    assert agents.load("run", "farming").network.state_dict().keys() == stored.keys()
    resumed = huerta.prints("train", "--out", "run", "--resume", "--total-timesteps", 128)
    assert "Resuming from step 64" in resumed and weights("run") != stored
    ended = compost_env.Game.from_record(agents.arena.record("arena", 1))
    assert ended.position() == compost_env.Game.from_record("record.json").position()
    assert ended.done and ended.ruleset.options.box.cap == 8
    assert compost_env.Game(0, "position.json", num_players=2).position()["turn"] == 9
