"""Perfect play and best responses at two-player Farming Dice."""

import numpy as np
import pytest

import agents
import farming_env
from agents import arena
from agents.farming.solver.exact import solver_for
from tests.helpers import play_randomly, save_agent, small_network

ENDINGS = ["last_with_tokens", "last_standing"]


def test_exact_odds_between_random_players_and_between_perfect_ones():
    solver = solver_for("last_with_tokens")
    at_random = solver.uniform(np.ones(len(solver.node_of)))
    assert solver.values(at_random)[solver.start].round(5).tolist() == [0.43893, 0.55674, 0.00433]
    assert solver.values(solver.optimal)[solver.start].round(5).tolist() == [
        0.44536,
        0.5544,
        0.00024,
    ]


def test_best_response_to_random(huerta):
    result = huerta.json("exploit", "random", "--env", "farming", "--players", 2)
    assert result["exact"] is True
    assert np.round(result["by_seat"], 5).tolist() == [0.65103, 0.75168]
    assert result["best_response_win_rate"] == pytest.approx(0.70135, abs=1e-5)
    losses = [worst["loss"] for worst in result["worst_positions"]]
    assert losses == sorted(losses, reverse=True) and len(losses) == 5
    for worst in result["worst_positions"]:
        game = farming_env.Game(0, worst["position"], num_players=2)
        assert list(map(game.action_name, game.legal_actions())) == list(worst["plays"])
    assert "Where it loses most" in huerta.prints(
        "exploit", "random", "--env", "farming", "--players", 2
    )


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_gains_on_optimal_and_simulation_agrees_with_its_values(ending):
    options, solver = {"num_players": 2, "ending": ending}, solver_for(ending)
    exact = solver.values(solver.optimal)[solver.start]
    result = arena.exploit("optimal", "farming", **options)
    assert (result["by_seat"], result["worst_positions"]) == (pytest.approx(exact[:2]), [])
    played = arena.evaluate("optimal", "farming", "optimal", 40_000, **options)
    assert played["win_rate_by_seat"] == pytest.approx(exact[:2], abs=0.011)
    assert played["no_winner"] / 40_000 == pytest.approx(exact[2], abs=0.003)


@pytest.mark.parametrize("ending", ENDINGS)
def test_optimal_knows_every_position_that_play_reaches(ending):
    bot = agents.load("optimal", "farming", 0)
    for seed in range(40):
        for game in play_randomly(farming_env.Game(seed, num_players=2, ending=ending), seed):
            assert bot.act(game.view()) in game.legal_actions()


def test_trained_policy_is_exploited_exactly(tmp_path):
    network = small_network("farming", "mlp", 8)
    network.action_net.weight.data *= 0  # with every logit equal, its samples are random play
    save_agent(network, "farming", tmp_path)
    result = arena.exploit(f"{tmp_path}:sample=true", "farming", num_players=2)
    assert (result["exact"], np.round(result["by_seat"], 5).tolist()) == (True, [0.65103, 0.75168])


class Opaque(agents.Bot):
    def act(self, view):
        return view.legal_actions[-1]


@pytest.mark.parametrize(("bot", "players"), [(Opaque(), 2), ("greedy", 3)])
def test_other_bots_and_larger_games_get_a_lower_bound(bot, players):
    result = arena.exploit(bot, "farming", 30, search="mcts:simulations=8", num_players=players)
    low, high = result["best_response_win_rate_ci"]
    assert (result["exact"], result["bound"]) == (False, "lower")
    assert low < result["best_response_win_rate"] < high
