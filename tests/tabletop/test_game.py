"""Bare games, views, and what they must not leak."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import agents
import compost_env
from tests.helpers import (
    ALL_VARIANTS,
    DEFAULT_BOX,
    GAMES,
    every_game,
    every_table,
    play_randomly,
    played,
)


@every_table
def test_game_is_the_same_as_the_environment(name, options):
    env = GAMES[name].raw_env(**options)
    env.reset(seed=3)
    rng, game = np.random.default_rng(0), GAMES[name].Game(3, **options)
    for _ in env.agent_iter(80):
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            env.step(None)
            continue
        view, other = game.view(), env.view()
        for mine, theirs in (
            (game.observe(game.seat), game.action_mask()),
            (view.observation, view.action_mask),
        ):
            assert np.array_equal(mine, observation["observation"])
            assert np.array_equal(theirs, observation["action_mask"])
        assert (view.seat, view.table, view.events) == (other.seat, other.table, other.events)
        action = rng.choice(view.legal_actions)
        assert view.action_name(action) == env.action_name(action)
        game.step(action), env.step(action)


@every_table
def test_clone_has_the_same_future_and_a_seeded_clone_new_dice(name, options):
    game = played(GAMES[name].Game(0, **options), moves=2)
    before, twin, other = game.position(), game.clone(), game.clone(seed=1)
    assert other.position() == before
    played(twin), played(other)
    assert game.position() == before
    assert played(game).record() == twin.record()
    assert game.position() == twin.position() != other.position()
    assert type(game).from_record(other.record()).position() == other.position()


@every_table
def test_every_action_has_a_name_at_every_decision(name, options):
    for game in play_randomly(GAMES[name].Game(0, **options), moves=25):
        names = [game.action_name(action) for action in range(game.ruleset.num_actions)]
        assert len({names[action] for action in game.legal_actions()}) == len(game.legal_actions())


@every_game
def test_events_are_what_happened_since_the_seats_last_decision(name):
    decided_at = {}
    for game in play_randomly(GAMES[name].Game(1), moves=60):
        assert game.view().events == game.events(decided_at.get(game.seat, 0))
        decided_at[game.seat] = game.num_events


@every_game
def test_finished_game_refuses_actions_and_bad_seats(name):
    game = played(GAMES[name].Game(0))
    with pytest.raises(ValueError, match="the game is over"):
        game.step(0)
    for seat in (-1, 6):
        with pytest.raises(ValueError, match="seat must be from 0"):
            game.observe(seat)


def test_swapping_a_bot_leaves_the_deck_and_each_seats_main_rolls_alike():
    def draws_and_rolls(policy_seed):
        game = played(compost_env.Game(9, max_offers_per_turn=0, max_turns=15), policy_seed)
        events = game.events()
        return (
            [(e["seat"], e["face"]) for e in events if e.get("die") == "plain"],
            [e["card"] for e in events if e["kind"] == "draw"][:15],
            game.record()["actions"],
        )

    first, second = draws_and_rolls(0), draws_and_rolls(1)
    assert first[:2] == second[:2]
    assert first[2] != second[2]


def all_that_a_seat_gets(position, seed, seat, options):
    env = compost_env.env(render_mode="ansi", **options)
    env.reset(seed=seed, options={"position": position})
    agent, game = f"player_{seat}", compost_env.Game(seed, position, **options)
    view = env.view(agent)
    got = [pickle.dumps(view._seen.tobytes()), env.infos, env.render(), view.render(), view.table]
    got += [
        view.events,
        view.legal_actions,
        view.observation.tobytes(),
        game.observe(seat).tobytes(),
    ]
    got += [array.tobytes() for array in env.observe(agent).values()]
    got += [view.imagine(5).position(), played(view.imagine(5), moves=20).record()]
    if view.legal_actions:
        for bot in ("random", "greedy", "heuristic"):
            got.append(agents.load(bot, "compost", seed=0).act(view))
    return got


@pytest.mark.parametrize("options", [{}, {"secret_menu": True}, {"num_players": 4, **ALL_VARIANTS}])
def test_changing_what_is_hidden_changes_nothing_that_a_seat_gets(options):
    rng, decisions = np.random.default_rng(0), Counter()
    options = options | {"max_offers_per_turn": 1}
    for seed in range(3):
        for game in play_randomly(compost_env.Game(seed, **options), seed):
            position, changed = game.position(), game.position()
            stage = position["decision"], position["turn"] // 8
            decisions[stage] += 1
            if decisions[stage] > 1:
                continue
            rng.shuffle(changed["deck"])
            for seat in {game.seat, int(rng.integers(3))}:
                own = position["players"][seat].get("menu")
                menus = [
                    menu for menu in rng.permutation(DEFAULT_BOX["menus"]).tolist() if menu != own
                ]
                for other, player in enumerate(changed["players"] if own else []):
                    player["menu"] = own if other == seat else menus[other]
                expected = all_that_a_seat_gets(position, 1, seat, options)
                assert all_that_a_seat_gets(changed, 2, seat, options) == expected
    assert len({decision for decision, _ in decisions}) >= 6


def test_state_holds_every_menu_but_not_the_decks_order_or_the_dice():
    position = compost_env.Game(0, secret_menu=True).position()

    def state(seed):
        return compost_env.Game(seed, position, secret_menu=True).state().tolist()

    before = state(0)
    position["deck"].reverse()
    assert state(1) == before
    _, first, second = position["players"]
    first["menu"], second["menu"] = second["menu"], first["menu"]
    assert state(0) != before


@every_table
def test_imagined_game_agrees_with_all_the_seat_knows(name, options):
    for game in itertools.islice(play_randomly(GAMES[name].Game(0, **options)), 0, None, 7):
        view = game.view()
        imagined = view.imagine(1)
        assert isinstance(imagined, GAMES[name].Game)
        assert imagined.view().table == view.table
        assert np.array_equal(imagined.observe(view.seat), view.observation)
        assert imagined.legal_actions() == view.legal_actions
    assert played(imagined).done


def test_imagine_deals_uniformly_among_the_deals_that_fit():
    menus, deck = DEFAULT_BOX["menus"][:4], ["lemon", "rain", "recyclable", "recyclable"]
    options = {"secret_menu": True, "components": {"menus": menus}}
    position = {"deck": deck, "players": [{"menu": menus[0]}, {}, {}]}
    view, deals = compost_env.Game(0, position, **options).view(), Counter()
    for seed in range(7200):
        dealt = view.imagine(seed).position()
        deals[*dealt["deck"], *(player["menu"][0] for player in dealt["players"])] += 1
    others = itertools.permutations([menu[0] for menu in menus[1:]], 2)
    fitting = itertools.product(itertools.permutations(deck), others)
    assert set(deals) == {(*order, "tomato", *rest) for order, rest in fitting}
    assert stats.chisquare(list(deals.values())).pvalue > 0.001
