"""The simulator is held to the single `Game`, and shows no secret."""

import pickle

import numpy as np
import pytest

import agents
import compost_env
from compost_env.whole_offers import WHOLE_OFFERS
from tabletop.errors import InputError
from tabletop.play.macros import NO_ACTION
from tabletop.play.selection import all_fields
from tests import toy_game
from tests.helpers import GAMES, every_game, every_table, random_actions


def midway(name, options, size=6, steps=25, **more):
    games, rng = GAMES[name].batch(size, 0, **options, **more), np.random.default_rng(0)
    out = games.reset()
    for _ in range(steps):
        out = games.step(random_actions(out.action_mask, rng))
    return games


def actions_of(move, ruleset):
    if move < ruleset.num_actions:
        return [move]
    return [a for a in WHOLE_OFFERS.sequences[move - ruleset.num_actions] if a != NO_ACTION]


@every_table
def test_worlds_play_to_the_end_as_single_games_do(name, options):
    views, rng = midway(name, options, 3).views(), np.random.default_rng(1)
    worlds = views.imagine([4, 5, 6])
    games = [view.imagine(seed) for view, seed in zip(views, (4, 5, 6), strict=True)]
    while len(rows := np.flatnonzero(~worlds.done)):
        seen, masks = worlds.observe(), worlds.action_mask
        for row in rows:
            assert worlds.seat[row] == games[row].seat
            assert (seen[row] == games[row].observe(games[row].seat)).all()
            assert (masks[row] == games[row].action_mask()).all()
        worlds.step(actions := random_actions(masks[rows], rng), rows)
        for row, action in zip(rows, actions, strict=True):
            games[row].step(action)
    assert all(game.done for game in games) and not worlds.action_mask.any()
    assert worlds.returns.tolist() == [game.returns.tolist() for game in games]


@every_table
def test_afterstates_are_where_a_game_with_explicit_chance_stops(name, options):
    views = midway(name, options, 12).views()
    after = views.imagine([3] * 12).afterstates()
    seen, waits = after.observe(views.seats[after.parents]), after.waits_for
    for row, view in enumerate(views):
        own = after.moves[after.parents == row]
        opening = set(WHOLE_OFFERS.sequences[:, 0])
        assert set(view.legal_actions) - set(own) <= (opening if name == "compost" else set())
    for number in range(0, len(after), 3):
        view, move = views[after.parents[number]], after.moves[number]
        game = view.imagine(3, chance="explicit")
        for action in actions_of(move, view.ruleset):
            game.step(action)
        if move >= view.ruleset.num_actions:
            game.step(WHOLE_OFFERS.accept)
        assert (seen[number] == game.observe(view.seat)).all()
        assert (waits[number] not in ("decision", "nothing")) == game.at_chance


@every_table
def test_resolving_an_afterstate_is_stepping_its_world(name, options):
    worlds = midway(name, options).views().imagine(0)
    after = worlds.afterstates(offers=False)
    stepped = worlds.take(after.parents)
    stepped.step(after.moves)
    assert (after.resolve().observe() == stepped.observe()).all()


def test_no_secret_changes_anything():
    def everything(menus, top):
        position = {"players": [{"menu": menu} for menu in menus], "deck_top": top}
        position["players"][0]["resources"] = position["players"][1]["resources"] = {"dry": 2}
        game = compost_env.Game(len(top), position, secret_menu=True)
        worlds, rng = game.view().stacked().imagine(7), np.random.default_rng(0)
        shown = []
        while not worlds.done[0]:
            after = worlds.afterstates()
            shown += [after.observe(seat).tobytes() for seat in range(3)]
            worlds.step(random_actions(worlds.action_mask, rng))
        return shown, worlds.returns.tolist()

    mine, *others = compost_env.Game(0, secret_menu=True, num_players=5).position()["players"]
    mine, (a, b, c, d) = mine["menu"], [each["menu"] for each in others]
    assert everything([mine, a, b], ["lemon"]) == everything([mine, c, d], ["twigs", "tomato"])
    assert everything([mine, a, b], ["lemon"]) != everything([c, a, b], ["lemon"])


@every_table
def test_each_field_alone_is_its_part_of_the_whole_observation(name, options):
    worlds = midway(name, options, 40).views().imagine(0)
    for states in (worlds, worlds.afterstates()):
        whole, fields = states.observe(1), worlds.ruleset.observation_fields
        for field in fields:
            assert (states.observe(1, [field]) == whole[:, fields[field]]).all(), field


@every_game
def test_batches_with_fields_and_threads_play_the_same_games(name):
    fields = all_fields(GAMES[name].Game(0).ruleset)
    names = [*list(fields)[4:0:-2], "waits_for"]
    plain, few = midway(name, {}, 600), midway(name, {}, 600, fields=names, threads=2)
    assert list(few.observation_fields) == names
    for field in names[:-1]:
        assert (
            few.observe(0)[:, few.observation_fields[field]] == plain.observe(0)[:, fields[field]]
        ).all()
    one, two = plain.views().imagine(3, names), pickle.loads(pickle.dumps(few)).views().imagine(3)
    assert (one.afterstates().observe() == two.afterstates().observe()).all()


@pytest.mark.parametrize("seated", [False, True])
def test_each_row_can_have_its_own_deal(seated):
    games = agents.batch("compost", 3, "self") if seated else compost_env.batch(3)
    out = games.reset(seeds=[7, 7, 8])
    assert out.game_seed.tolist() == [7, 7, 8]
    for row, seed in enumerate(out.game_seed.tolist()):
        assert (out.observation[row] == compost_env.Game(seed).observe(0)).all()


def test_game_from_outside_can_be_imagined_and_expanded():
    game = toy_game.Game(0)
    assert game.view().stacked().imagine(0).afterstates().moves.tolist() == game.legal_actions()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda w, _: w.observe(fields=["resorces"]), "did you mean 'resources'"),
        (lambda w, _: w.observe(fields="lead"), "list of names"),
        (lambda w, _: w.observe(3), "seats"),
        (lambda w, _: w.take([0, 6]), "rows"),
        (lambda w, _: w.take([-1]), "rows"),
        (lambda w, _: w.take([0.5]), "rows"),
        (lambda w, legal: w.step(legal[:5]), "moves"),
        (lambda w, legal: w.step([*legal[:5], w.action_mask[5].argmin()]), "5"),
        (lambda w, legal: w.step([*legal[:5], 144]), "world 5: the whole offer 144"),
        (lambda w, legal: w.step([*legal[:5], 10**6]), "1000000"),
        (lambda w, legal: w.step(legal[[0, 0]], [0, 0]), "twice"),
        (lambda w, _: w.afterstates(offers=[True]), "offers"),
        (lambda w, _: w.views().imagine([1, 2]), "seeds"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(misuse, cause):
    worlds = midway("compost", {}).views().imagine(0)
    before = worlds.observe()
    with pytest.raises(InputError, match=cause):
        misuse(worlds, worlds.action_mask.argmax(axis=1))
    assert (worlds.observe() == before).all()


def test_finished_world_is_not_stepped_and_has_no_afterstates():
    worlds = midway("farming", {"num_players": 2}, 2, 0).views().imagine(0)
    while not worlds.done[0]:
        worlds.step(worlds.action_mask[:1].argmax(axis=1), [0])
    before = worlds.observe()
    with pytest.raises(InputError, match="world 0 is over"):
        worlds.step(worlds.action_mask.argmax(axis=1))
    assert (worlds.observe() == before).all() and set(worlds.afterstates().parents) == {1}


def test_expansion_that_cannot_fit_is_refused_before_it_is_made(monkeypatch):
    worlds = midway("compost", {}).views().imagine(0)
    monkeypatch.setattr(type(worlds), "observation_fields", type("Huge", (), {"size": 10**13}))
    for expand in (worlds.afterstates, lambda: worlds.take([0] * 9)):
        with pytest.raises(InputError, match="take fewer worlds"):
            expand()
