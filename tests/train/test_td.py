"""TD learning on afterstates, and its agents as bots."""

from pathlib import Path

import numpy as np
import pytest
import torch

import agents
import train
from agents.bots.shipped import FOLDER
from agents.nn.lookahead.agent import FIRST_SHORTLIST
from agents.nn.lookahead.critic import Critic
from agents.nn.lookahead.search import look_ahead
from agents.registry import entry_for, ruleset_for
from compost_env.rules import actions
from compost_env.rules.state import Answer
from tests.helpers import (
    BRIEF,
    DEFAULT_BOX,
    GAMES,
    ROOT,
    build,
    every_table,
    metrics,
    weights,
)
from train.td import TD, lambda_returns, outcomes
from train.td_setup.settings import TdSettings
from train.td_setup.trajectories import Trajectories, Transition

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
    sizes = {"opponents": "self", "width": 16, "num_envs": 256, "n_steps": 16, "batch_size": 256}
    td = learner(game, options=options, total_timesteps=steps, **sizes)
    while td.progress < 1:
        td.learn_round()
    bot = TD.make_bot(td.config, td.network)
    assert agents.arena.evaluate(bot, game, "random", 1000, **options)["win_rate_ci"][0] > least


def test_new_team_expects_to_lose_and_new_rivals_expect_a_winner():
    for options, low, high in (({"mode": "coop"}, 0, 0.35), ({}, 0.9, 1)):
        td = learner(options=options)
        ahead = look_ahead(td.network, views_in(td))
        assert low < ahead.evaluation.probabilities.sum(1).mean() < high


def views_in(td):
    td.games.look()
    return td.games.parts[0].views()


def test_targets_are_lambda_returns_along_one_chain_of_afterstates():
    """Seat 1 wins after three moves. The second is a trade, which is no link of the chain."""

    ruleset = ruleset_for("compost", {"num_players": 2})

    def step(turn, seat, probabilities, chance, returns=()):
        state = np.zeros(1, ruleset.state_dtype)
        state["turn"], state["playing"], state["phase"], state["chance"] = turn, 2, 2, chance
        estimates = np.array([probabilities]), np.zeros((1, 2))
        ending = np.arange(len(returns)), np.reshape(returns, (-1, 2))
        return Transition(np.arange(1), np.array([seat]), state, *estimates, *ending)

    table = Trajectories(ruleset)
    table.steps = [step(0, 0, [0.6, 0.4], 5), step(1, 1, [0.9, 0.1], 0)]
    table.steps.append(step(2, 1, [0.7, 0.3], 5, [[-1, 1]]))
    states, _, wins, _ = lambda_returns(Critic(entry_for("compost").spec, "seats", 8), table, 0.5)
    assert states["turn"].tolist() == [2, 0]
    assert wins == pytest.approx(np.array([[1, 0], [0.15, 0.85]]))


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


@pytest.mark.parametrize("stop", [512, 768], ids=["as self-play ends", "among opponents"])
@pytest.mark.parametrize(
    "opponents", ["--mix [{},{opponents:\tself,card_sets:\t3}]", "--opponents league"]
)
def test_it_resumes_exactly(huerta, monkeypatch, opponents, stop):
    arguments = *BRIEFLY, "--env", "compost", "--total-timesteps", 1024, "--init", "td"
    arguments += "--offers-from", 0.5, *opponents.split(" ")
    huerta.prints(*arguments, "--out", "whole")
    fit = TD.fit_opponent_model

    def dying(td, tables):
        if td.steps == stop:
            raise KeyboardInterrupt
        return fit(td, tables)

    with monkeypatch.context() as patch:
        patch.setattr(TD, "fit_opponent_model", dying)
        huerta.run(*arguments, "--checkpoint-seconds", 0, "--out", "cut")
    assert f"Resuming from step {stop}" in huerta.prints("train", "--out", "cut", "--resume")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert [
        "train/answer_loss" in row for row in metrics("whole") if "train/value_loss" in row
    ] == [*(False, False, True, True)]


def test_it_has_every_seat_until_its_offers_begin():
    td = learner(total_timesteps=64, n_steps=2, offers_from=0.5, opponents="greedy")
    seated = []
    for _ in td.learn():
        seated.append(set(td.games.opponents().flat))
    assert seated == [{"self"}, *[{"self", "greedy_v0"}] * 3]


def test_opponent_model_learns_that_greedy_declines_everything():
    td = learner(init="td", opponents="greedy", num_envs=128, n_steps=8)
    tables = td.play()
    sent, model = tables[0].answered_offers(), td.network.opponent_model

    def mean_chance():
        read, rows = model.read(td.games.ruleset, sent.states), np.arange(len(sent.states))
        return model.chances(td.games.ruleset, sent.states, read, rows, sent.offers).mean()

    before = mean_chance()
    for _ in range(20):
        td.fit_opponent_model(tables)
    assert not sent.accepted.any() and mean_chance() < before / 4


@pytest.mark.parametrize("opponents", ["self", "heuristic", "self+heuristic"])
def test_answers_are_those_that_the_partners_gave(opponents):
    """An accepted offer leaves the hands of its afterstate, which the maker's next move shows."""
    td = learner(init="td", opponents=opponents, num_envs=1, n_steps=300, noise=0)
    [table] = td.play()
    sent, steps = table.answered_offers(), table.steps
    following = {}
    for step, later in zip(steps[:-2], steps[2:], strict=True):
        following[step.afterstates.tobytes()] = later.afterstates[0]
    checked = []
    for after, accepted in zip(sent.offers.after, sent.accepted, strict=True):
        later = following.get(after.tobytes())
        if later is not None and 0 <= later["offers_sent"] - after["offers_sent"] < 16:
            answer = later["past_answer"][(after["offers_sent"] - 1) % 16]
            checked.append((accepted, answer == Answer.ACCEPTED))
    assert set(checked) == {(0, False), (1, True)}


def test_ranker_learns_which_offers_are_worth_most():
    td = learner(init="td_v0", opponents="heuristic", num_envs=128, n_steps=8)
    tables = td.play()
    losses = [td.fit_opponent_model(tables)["ranking_loss"] for _ in range(30)]
    assert losses[-1] < 0.8 * losses[0] and td.network.ranker.shortlist < FIRST_SHORTLIST


def test_values_see_results_however_long_the_games_take():
    costs = {"dry", "wet", "oxygen"}
    organics = {
        name: {key: min(3 * each, 9) if key in costs else each for key, each in card.items()}
        for name, card in DEFAULT_BOX["organics"].items()
    }
    components = {"organics": organics}
    options = {"num_players": 5, "components": components}
    td = learner(options=options, init="td", offers_from=1, n_steps=500, num_envs=4)
    [table] = td.play()
    ended = [number for number, step in enumerate(table.steps) if len(step.ended)]
    assert len(ended) >= 3 and ended[-1] > 200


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
        ("--init td", "compost_td_v1.safetensors is seats, of width 80"),
        (f"--init {FOLDER}/compost_v0.safetensors", "holds no agent that looks ahead"),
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


@pytest.mark.parametrize("part", ["values", "offers"])
def test_a_table_with_few_games_takes_a_step_in_proportion(part, monkeypatch):
    """Card sets leave minibatches of two or three rows, whose gradients are mostly noise."""

    def length_of_step(size):
        monkeypatch.setattr("train.td.OFFERS_BATCH", size)
        td = learner(offers_from=0, batch_size=size, n_steps=24, learning_rate=1)
        learning = td.optimizers[part].param_groups[0]["params"]
        td.optimizers[part] = torch.optim.SGD(learning)
        before = torch.nn.utils.parameters_to_vector(learning).detach()
        td.learn_round()
        return (torch.nn.utils.parameters_to_vector(learning).detach() - before).norm().item()

    assert length_of_step(1000) == pytest.approx(4 * length_of_step(4000), rel=0.01)
    assert length_of_step(1000) > 0


def test_new_team_learns_to_win_and_not_to_stall():
    """With no bonus for points, or with short returns, it stops composting and always loses."""
    sizes = {"width": 16, "num_envs": 256, "batch_size": 256, "total_timesteps": 180_000}
    options = {"mode": "coop", "predator": "random"}
    td = learner(options=options, **sizes)
    while td.progress < 1:
        td.learn_round()
    bot = TD.make_bot(td.config, td.network)
    assert agents.arena.evaluate(bot, "compost", bot, 100, **options)["mean_reward"] > 0
