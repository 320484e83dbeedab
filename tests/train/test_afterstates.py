"""PPO's optional critic of afterstates."""

from pathlib import Path

import numpy as np
import pytest
import torch

import agents
import compost_env
from agents.nn.lookahead.search import evaluate
from compost_env.rules import actions
from compost_env.whole_offers import FIRST_LARGER, LARGER_OFFERS, WHOLE_OFFERS
from tests.helpers import TINY, build, every_table, weights
from train.ppo_setup.settings import PpoSettings


def learner(env="compost", **settings):
    sizes = {"num_envs": 16, "n_steps": 40, "threads": 1, "critic": "afterstates"}
    return build(PpoSettings.parse({"env": env} | sizes | settings))


def own_value(critic, game, seat):
    """Return a seat's chance in a real game's position, as if no more were traded."""
    views = game.view(seat).stacked()
    return evaluate(critic, game.ruleset, views.seen, views.seats).probabilities[0, 0]


@pytest.mark.parametrize("settings", [{}, {"network": "mlp", "whole_offers": False}], ids=str)
def test_advantage_is_the_real_change_in_value_over_the_rest_of_the_turns_trading(settings):
    """Each game is played again alone. Only the maker's trades change its hand in its turn."""
    ppo = learner(opponents="self", init_critic="ppo", n_steps=120, players=2, **settings)
    seeds = ppo.games.look().game_seed
    rollout = ppo.collect_rollout()
    totals = ppo.estimate_advantages(rollout)[0].numpy() + ppo.critic.expected
    changed = 0
    for row, seed in enumerate(seeds.tolist()):
        game, trading = compost_env.Game(seed, num_players=2), []
        for step, move in enumerate(rollout.actions[:, row].tolist()):
            if rollout.restarts[step, row]:
                break
            if actions.ROLL in game.legal_actions():
                trading.append((step, own_value(ppo.critic.critic, game, game.seat)))
            if move == actions.ROLL:
                changed += trading[0][1] != trading[-1][1]
                for earlier, value in trading:
                    assert totals[earlier, row] == pytest.approx(trading[-1][1] - value, abs=1e-5)
            whole = move >= actions.NUM_ACTIONS
            for action in LARGER_OFFERS.sequences[move - actions.NUM_ACTIONS] if whole else [move]:
                if action >= 0:
                    game.step(action)
            trading = [] if ppo.critic.turn_ends[step, row] else trading
    assert changed > 5


@pytest.mark.parametrize("whole_offers", [True, False])
def test_offer_that_a_bot_declines_gains_nothing(whole_offers):
    ppo = learner(opponents="greedy", network="mlp", whole_offers=whole_offers, init_critic="ppo")
    rollout = ppo.collect_rollout()
    offered, hook = WHOLE_OFFERS.are_offers(rollout.actions.numpy()), ppo.critic
    assert hook.gains[offered].any() and not hook.accepted[offered].any()
    assert hook.accepted[~offered].all() and not hook.awaited.any()


def test_larger_offers_are_all_those_of_four_resources_and_keep_the_small_ones_numbers():
    games = agents.batch("compost", 8, "self", 0, num_players=4)
    now, seen = games.reset(), 0
    for _ in range(40):
        views = games.views()
        small, after = (views.imagine(0).afterstates(larger=larger) for larger in (False, True))
        assert (small.moves == after.moves[after.moves < FIRST_LARGER]).all()
        for row, view in enumerate(views):
            offers = after.moves[(after.parents == row) & (after.moves >= 49)] - 49
            listed = {tuple(steps[steps >= 0]) for steps in LARGER_OFFERS.sequences[offers]}
            assert listed == {
                tuple(each.actions) for each in view.offers() if len(each.actions) < 7
            }
        seen += (after.moves >= FIRST_LARGER).sum()
        now = games.step(now.action_mask.argmax(1))
    assert seen > 100


@every_table
def test_its_critic_learns_at_every_table(name, options):
    ppo = learner(name, options=options | {"max_turns": 6}, width=8, n_steps=12, network="mlp")
    before = [each.clone() for each in ppo.critic.critic.parameters()]
    assert np.isfinite(list(ppo.learn_round().values())).all()
    assert not any(map(torch.equal, before, ppo.critic.critic.parameters()))


def test_banner_and_report_say_what_a_run_used(huerta):
    flags = "--network", "mlp", "--teacher", "greedy", "--init-critic", "ppo", "--out", "run"
    printed = huerta.prints("train", "--env", "farming", *TINY, *flags)
    used = "PPO, with the network mlp, a critic of afterstates, taught by greedy, a critic from ppo"
    assert used in printed and used in Path("run/report.md").read_text()


def test_two_threads_give_the_weights_of_one(huerta):
    brief = "--eval-games", 1, "--option", "max_turns=9", "--critic", "afterstates"
    for threads in (1, 2):
        huerta.prints(
            "train", "--env", "compost", *TINY, *brief, "--threads", threads, "--out", threads
        )
    assert weights("1") == weights("2")
