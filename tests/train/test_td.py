"""TD learning on afterstates, and its agents as bots."""

from pathlib import Path

import numpy as np
import pytest
import torch

import agents
import train
from agents.bots.shipped import FOLDER
from agents.nn.lookahead import Valued
from agents.registry import ruleset_for
from compost_env.rules import actions
from tests.helpers import (
    BRIEF,
    GAMES,
    ROOT,
    build,
    every_table,
    metrics,
    weights,
)
from train.critic import Played, outcomes, td_targets
from train.parts import TdSettings
from train.td import TD

BRIEFLY = "train", "--algorithm", "td", *BRIEF, "--eval-games", 1, "--option", "max_turns=9"
TRAIN = (*BRIEFLY, "--width", 16, "--offers-from", 0)
NETWORK = f"{ROOT}/examples/value_network.py:Values"


def learner(env="compost", **settings):
    return build(TdSettings.parse({"env": env, "algorithm": "td", "num_envs": 8} | settings))


@pytest.mark.parametrize(
    ("game", "options", "steps", "least"),
    [
        ("farming", {"num_players": 2}, 30_000, 0.6),
        ("compost", {"max_offers_per_turn": 0}, 60_000, 0.8),
    ],
)
def test_it_learns_both_games_from_nothing(game, options, steps, least):
    sizes = {"width": 16, "num_envs": 256, "n_steps": 16, "batch_size": 256}
    td = learner(game, options=options, total_timesteps=steps, **sizes)
    while td.progress < 1:
        td.learn_round()
    bot = TD.make_bot(td.config, td.network)
    assert agents.arena.evaluate(bot, game, "random", 300, **options)["win_rate_ci"][0] > least


def test_new_team_expects_to_lose_and_new_rivals_expect_a_winner():
    for options, low, high in (({"mode": "coop"}, 0, 0.35), ({}, 0.9, 1)):
        td = learner(options=options)
        ahead = TD.make_bot(td.config, td.network).look_ahead(views_in(td))
        assert low < ahead.valued.chances.sum(1).mean() < high


def views_in(td):
    td.games.look()
    return td.games.parts[0].views()


def test_targets_are_lambda_returns_along_one_chain_of_afterstates():
    """Seat 1 wins after three moves. The second is a trade, which is no link of the chain."""

    def step(seat, chances, fitted=True, returns=()):
        reached = Valued(
            np.full((1, 1), chances[0]),
            np.array([chances]),
            np.zeros((1, 2, 2)),
            np.array([fitted]),
            None,
        )
        ending = np.arange(len(returns)), np.reshape(returns, (-1, 2))
        return Played(np.arange(1), np.array([seat]), reached, *ending)

    trail = [step(0, [0.6, 0.4]), step(1, [0.9, 0.1], False), step(1, [0.7, 0.3], True, [[-1, 1]])]
    samples = td_targets(ruleset_for("compost", {"num_players": 2}), trail, 0.5)
    assert samples.observations[:, 0] == pytest.approx([0.7, 0.6])
    assert samples.chances == pytest.approx(np.array([[1, 0], [0.15, 0.85]]))


def test_bots_that_outlive_the_learner_share_the_win_as_it_last_estimated():
    shares = outcomes(np.array([[0, np.nan, np.nan]]), np.array([[0.2, 0.6, 0.2]]))
    assert shares == pytest.approx(np.array([[0, 0.75, 0.25]]))


@pytest.mark.parametrize("network", ["seats", "mlp"])
@every_table
def test_it_trains_at_every_table_and_never_withdraws(name, options, network):
    td = learner(name, options=options | {"max_turns": 6}, network=network, offers_from=0, width=8)
    before = [each.clone() for each in td.network.values.parameters()]
    assert np.isfinite(list(td.learn_round().values())).all()
    assert not all(map(torch.equal, before, td.network.values.parameters()))
    bot, game = TD.make_bot(td.config, td.network), GAMES[name].Game(0, **options, max_turns=4)
    while not game.done:
        game.step(bot.act(game.view()))
    assert name == "farming" or actions.WITHDRAW not in game.record()["actions"]


def test_it_resumes_exactly_and_learns_answers_only_from_other_bots(huerta, monkeypatch):
    mix = "[{}, {opponents: heuristic, card_sets: 3}]"
    arguments = *TRAIN, "--env", "compost", "--total-timesteps", 1024, "--init", "td", "--width", 64
    huerta.prints(*arguments, "--mix", mix, "--out", "whole")
    learn_answers = TD.learn_answers

    def dying(td, answers):
        if td.steps == 768:
            raise KeyboardInterrupt
        return learn_answers(td, answers)

    with monkeypatch.context() as patch:
        patch.setattr(TD, "learn_answers", dying)
        huerta.run(*arguments, "--mix", mix, "--checkpoint-seconds", 0, "--out", "cut")
    assert "Resuming from step 512" in huerta.prints("train", "--out", "cut", "--resume")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert any("train/answer_loss" in row for row in metrics("whole"))
    assert "answer_loss" not in learner(init="td").learn_round()


def test_it_learns_that_greedy_declines_everything():
    td = learner(init="td", opponents="greedy", num_envs=128, offering=1, n_steps=8)
    _, answers = td.play()
    inputs = torch.cat([each for each, _ in answers])
    before = td.network.answers(inputs).sigmoid().mean()
    for _ in range(20):
        td.learn_answers(answers)
    assert td.network.answers(inputs).sigmoid().mean() < before / 4


def test_users_network_trains_and_plays(huerta):
    huerta.prints(*BRIEFLY, "--env", "compost", "--network", NETWORK, "--out", "run")
    playing = "--env", "compost", "--games", 3, "--option", "max_turns=9"
    assert huerta.json("eval", f"run:network={NETWORK}", *playing)["games"] == 3
    assert "without the simulator" in huerta.refuses("export", "run", "--out", "run.zip")
    assert "network=" in huerta.refuses("eval", "run", *playing)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"lead"', '"leed"', "did you mean 'lead'"), ("64, 7", "64, 3", "logits")],
)
def test_faults_of_a_users_network_are_named(huerta, old, new, cause):
    Path("mine.py").write_text((ROOT / "examples/value_network.py").read_text().replace(old, new))
    status, _, err = huerta.run(*BRIEFLY, "--env", "compost", "--network", "mine.py:Values")
    assert status == 2 and cause in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--whole-offers false", "td makes whole offers"),
        ("--td-lambda 2", "--td-lambda"),
        ("--gamma 0.9", "gamma"),
        ("--init nowhere", "no weights at nowhere"),
        ("--init td", "compost_td_v0.safetensors is seats, of width 64"),
        (f"--init {FOLDER}/compost_v0.safetensors", "was not trained by td"),
        ("--device tpu", "unknown or absent device"),
    ],
)
def test_bad_settings_are_refused(huerta, flags, cause):
    assert cause in huerta.refuses(*TRAIN, "--env", "compost", *flags.split())


def test_shipped_agent_trades_unless_it_is_barred():
    def played(bot):
        player, game = agents.load(bot, "compost"), GAMES["compost"].Game(0)
        while not game.done:
            game.step(player.act(game.view()))
        return set(game.record()["actions"])

    assert played("td") & {actions.SEND, actions.ACCEPT, actions.WITHDRAW} == {
        actions.SEND,
        actions.ACCEPT,
    }
    assert actions.SEND not in played("td:offers=false")


def test_it_teaches_ppo_and_attacks(tmp_path):
    small = {"total_timesteps": 256, "num_envs": 32, "n_steps": 8, "eval_games": 3, "max_turns": 9}
    taught = {"network": "mlp", "teacher": "td", "warm_start": 1}
    assert train.learn("compost", out=tmp_path / "ppo", **taught, **small)["steps"] == 256
    found = train.attack("greedy", "farming", 1, 40, attackers="td", num_players=2)
    assert found["search"] == "td" and found["train_steps"] > 0


def test_game_from_outside_trains_with_an_mlp(recall):
    assert learner("recall").learn_round()["value_loss"] > 0


def test_threads_share_the_games_and_learn_from_all_of_them():
    one, two = (learner(init="td", threads=threads, n_steps=60, noise=0) for threads in (1, 2))
    [(_, whole)], halves = one.play()[0], two.play()[0]
    for step, played in enumerate(whole):
        for start, (_, half) in enumerate(halves):
            assert half[step].reached.chances == pytest.approx(
                played.reached.chances[start::2], abs=1e-5
            )
            assert (2 * half[step].ended + start).tolist() == [
                row for row in played.ended if row % 2 == start
            ]
    assert sum(len(played.ended) for played in whole) > 3
