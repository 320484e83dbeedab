import copy
import pickle

import numpy as np
import pytest

from tabletop.rng import HELD_OUT, held_out_seeds
from tabletop.state import Status
from tests.helpers import GAMES, TABLES, every_game, random_actions, table_id

CUT_OFF = [("farming", {"max_turns": 9}), ("compost", {"max_turns": 4})]


@pytest.mark.parametrize("table", TABLES + CUT_OFF, ids=table_id)
def test_every_row_is_the_game_of_its_seed_through_restarts(table):
    name, options = table
    options = options | {"max_offers_per_turn": 0} if name == "compost" else options
    batch, rng = GAMES[name].batch(6, seed=1, events=True, **options), np.random.default_rng(0)
    out, restarts = batch.reset(), 0
    games = [GAMES[name].Game(seed, **options) for seed in out.game_seed]
    seats = range(batch.num_players)
    for _ in range(130):
        others, states, views = batch.observe(1), batch.state(), batch.views()
        assert np.array_equal(views.observations, out.observation)
        assert np.array_equal(views.action_masks, out.action_mask)
        for row, game in enumerate(games):
            assert (out.seat[row], views[row].events) == (game.seat, game.view().events)
            assert np.array_equal(out.observation[row], game.observe())
            assert np.array_equal(out.action_mask[row], game.action_mask())
            assert np.array_equal(others[row], game.observe(1))
            assert np.array_equal(states[row], game.state())
        actions = random_actions(out.action_mask, rng)
        out = batch.step(actions)
        finished = batch.finished
        for row, game in enumerate(games):
            statuses, returns = np.array([game.status(seat) for seat in seats]), game.returns
            game.step(actions[row])
            after = np.array([game.status(seat) for seat in seats])
            assert out.rewards[row] == pytest.approx(game.returns - returns)
            assert np.array_equal(out.seat_done[row], statuses != after)
            assert out.truncated[row] == (Status.TRUNCATED in after)
            assert out.terminated[row] == (game.done and not out.truncated[row])
            assert (row in finished.rows) == game.done
            if game.done:
                index = finished.rows.tolist().index(row)
                assert np.array_equal(finished.observe(1)[index], game.observe(1))
                assert np.array_equal(finished.state()[index], game.state())
                games[row], restarts = GAMES[name].Game(out.game_seed[row], **options), restarts + 1
    assert restarts


@every_game
def test_seeds_differ_by_batch_row_and_episode_and_are_never_held_out(name):
    batches = [GAMES[name].batch(100, seed) for seed in (0, 1)]
    seeds = np.concatenate([batch.reset().game_seed for batch in batches * 2])
    assert len(set(seeds)) == 400
    assert seeds.max() < HELD_OUT <= held_out_seeds(0, 0, 1000).min()
    assert np.array_equal(batches[1].reset(seed=0).game_seed, seeds[:100])
    assert np.array_equal(GAMES[name].batch(3, 0).reset().game_seed, seeds[:3])


@every_game
@pytest.mark.parametrize("fresh", [True, False])
def test_arrays_are_fresh_unless_copy_is_off(name, fresh):
    batch = GAMES[name].batch(4, 0, copy=fresh)
    first = batch.reset()
    second = batch.step(first.action_mask.argmax(axis=1))
    assert {np.shares_memory(a, b) for a, b in zip(first, second, strict=True)} == {not fresh}


@every_game
@pytest.mark.parametrize("bad", [-1, -104, 48, 2**40])
def test_one_illegal_action_changes_no_game(name, bad):
    batch = GAMES[name].batch(4, 0)
    actions = batch.reset().action_mask.argmax(axis=1)
    before, actions[2] = batch.state(), bad
    with pytest.raises(ValueError, match=f"game 2: illegal action {bad}"):
        batch.step(actions)
    assert np.array_equal(batch.state(), before)


@every_game
def test_forfeit_ends_only_the_offenders_game(name):
    batch = GAMES[name].batch(2, 0, num_players=3, on_illegal="forfeit")
    out = batch.step([batch.reset().action_mask[0].argmax(), -5])
    assert (out.terminated.tolist(), out.rewards[1].tolist()) == ([False, True], [-1, 0, 0])


@every_game
def test_bad_shapes_types_rows_and_seats_are_refused(name):
    batch = GAMES[name].batch(2, 0)
    batch.reset()
    for call, message in [
        (lambda: batch.step([12]), r"shape \(2,\)"),
        (lambda: batch.step([12.0, 12.0]), "whole numbers"),
        (lambda: batch.observe([0, 9]), "seats must be from 0"),
        (lambda: batch.views([-1]), "rows must be from 0 to 1"),
        (lambda: GAMES[name].batch(0), "number of games"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@every_game
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_copied_batch_goes_on_identically(name, duplicate):
    batch, rng = GAMES[name].batch(8, 0), np.random.default_rng(0)
    out = batch.reset()
    twin = duplicate(batch)
    for _ in range(50):
        actions = random_actions(out.action_mask, rng)
        out = batch.step(actions)
        assert np.array_equal(twin.step(actions).observation, out.observation)


@every_game
def test_threads_change_no_result(name):
    batches = [GAMES[name].batch(50, 0, threads=n, max_turns=5) for n in (1, 3, 64)]
    outs, rng, ended = [games.reset() for games in batches], np.random.default_rng(0), 0
    for _ in range(40):
        actions = random_actions(outs[0].action_mask, rng)
        outs = [games.step(actions) for games in batches]
        results = [
            [array.tobytes() for array in (*out, games.finished.rows, games.finished.state())]
            for out, games in zip(outs, batches, strict=True)
        ]
        assert results[0] == results[1] == results[2]
        ended += len(batches[0].finished)
    assert ended
