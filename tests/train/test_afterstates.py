"""PPO's critic and network of afterstates: prospects, advantages and the model of answers."""

from pathlib import Path

import numpy as np
import pytest
import torch

import agents
import compost_env
from agents.nn.lookahead import LEAST_GAIN, valued
from agents.nn.ppo.prospects import Foresight
from agents.registry import ruleset_for
from compost_env.rules import actions
from compost_env.whole_offers import FIRST_LARGER, LARGER_OFFERS, WHOLE_OFFERS
from tests.helpers import GAMES, TINY, build, every_table, weights
from train.plugins.settings import PpoSettings
from train.ppo import PPO


def learner(env="compost", **settings):
    sizes = {"num_envs": 16, "n_steps": 40, "threads": 1, "critic": "afterstates"}
    sizes["network"] = "afterstates"
    return build(PpoSettings.parse({"env": env} | sizes | settings))


def own_value(critic, game, seat):
    """Return a seat's chance in a real game's position, as if no more were traded."""
    worlds = game.view(seat).stacked().imagine(0, critic.values.fields_for(game.ruleset))
    return valued(critic, worlds, np.array([seat])).chances[0, 0]


@pytest.mark.parametrize(
    "settings", [{}, {"network": "mlp"}, {"network": "mlp", "whole_offers": False}], ids=str
)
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


@pytest.mark.parametrize("options", [{}, {"counter_offers": 2, "offer_history": 3}])
def test_actor_repeats_no_refused_offer_and_what_it_recalls_is_what_it_would_see_afresh(options):
    ppo = learner(opponents="self" if options else "greedy", init_critic="ppo", options=options)
    [games], refused, checked = ppo.games.parts, [set() for _ in range(16)], 0
    sight, rng = Foresight(ppo.network, games.ruleset), np.random.default_rng(0)
    now = ppo.games.look()
    for _ in range(60):
        (inputs, masks, _), views, turns = sight(games.views()), games.views(), ppo.games.turns()
        afresh = Foresight(ppo.network, games.ruleset)(views)
        gains = ppo.network.fields.unpack(inputs)["gains"]
        assert (masks == afresh.masks).all() and not (masks & ~now.action_mask).any()
        assert gains[masks] == pytest.approx(
            ppo.network.fields.unpack(afresh.inputs)["gains"][masks], abs=1e-5
        )
        assert (gains[:, 49:][masks[:, 49:]] > LEAST_GAIN).all()
        masks[:, actions.ACCEPT] = masks[:, actions.SUPPLY_TRADE : actions.OPEN_OFFER] = False
        moves = (masks * (1 + rng.random(masks.shape))).argmax(1)
        for row, (seat, move) in enumerate(zip(views.seats, moves, strict=True)):
            own = [offer for maker, offer in refused[row] if maker == seat]
            checked += len(own)
            assert not masks[row, own].any()
            refused[row] |= {(seat, move)} if move >= 49 else set()
        now = ppo.games.step(moves)
        for row in np.flatnonzero(ppo.games.turns() != turns):
            refused[row].clear()
    assert checked > 100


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
def test_it_trains_at_every_table_and_its_bot_never_withdraws(name, options):
    ppo = learner(name, options=options | {"max_turns": 6}, width=8, n_steps=12)
    before = [each.clone() for each in ppo.network.values.parameters()]
    assert np.isfinite(list(ppo.learn_round().values())).all()
    assert not any(map(torch.equal, before, ppo.network.values.parameters()))
    bot, game = PPO.make_bot(ppo.config, ppo.network), GAMES[name].Game(0, **options, max_turns=4)
    while not game.done:
        game.step(bot.act(game.view()))
    assert name == "farming" or actions.WITHDRAW not in game.record()["actions"]


def test_it_learns_compost_from_nothing():
    ppo = learner(num_envs=64, n_steps=2, width=24, critic_games=150, total_timesteps=2000)
    for _ in ppo.learn():
        pass
    bot = PPO.make_bot(ppo.config, ppo.network)
    assert agents.arena.evaluate(bot, "compost", "greedy", 300)["win_rate_ci"][0] > 0.15


def test_banner_and_report_say_what_a_run_used(huerta):
    flags = "--network", "mlp", "--teacher", "greedy", "--init-critic", "ppo", "--out", "run"
    printed = huerta.prints("train", "--env", "farming", *TINY, *flags)
    used = "PPO, with the network mlp, a critic of afterstates, taught by greedy, a critic from ppo"
    assert used in printed and used in Path("run/report.md").read_text()


def test_model_of_answers_learns_that_greedy_declines_everything():
    ppo = learner(init_critic="ppo", opponents="greedy", critic_games=0, num_envs=64, n_steps=8)

    def mean_acceptance():
        rollout = ppo.collect_rollout()
        acceptance = ppo.network.fields.unpack(rollout.observations)["acceptance"]
        return acceptance[..., 49:][rollout.masks[..., 49:]].mean()

    before = mean_acceptance()
    for _ in range(15):
        ppo.critic.learn_answers(ppo.rng)
    assert mean_acceptance() < before / 4


def test_two_threads_give_the_weights_of_one(huerta):
    brief = "--eval-games", 1, "--option", "max_turns=9", "--network", "afterstates"
    for threads in (1, 2):
        huerta.prints(
            "train", "--env", "compost", *TINY, *brief, "--threads", threads, "--out", threads
        )
    assert weights("1") == weights("2")


def test_critic_reads_the_supply_only_where_it_can_run_short():
    values = learner().network.values
    scarce = ruleset_for("compost", {"components": {"supply": 8}})
    assert "supply" in values.fields_for(scarce)
    assert "supply" not in values.fields_for(ruleset_for("compost", {}))
