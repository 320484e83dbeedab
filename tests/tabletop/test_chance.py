"""Games that stop at each die and draw."""

import collections
import pickle

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import compost_env
import farming_env
from agents.registry import recorded_game
from tabletop.play.pool import Pool
from tests import toy_game
from tests.helpers import GAMES, every_table, played


def sampled(game, rng):
    """Play at random to the end. Yield before each outcome."""
    while not game.done:
        if game.at_chance:
            yield game
            outcomes, probs = zip(*game.chance_outcomes(), strict=True)
            game.step(outcomes[np.searchsorted(np.cumsum(probs), rng.random())])
        else:
            game.step(game.legal_actions()[rng.integers(len(game.legal_actions()))])


@every_table
def test_probabilities_sum_to_1_and_records_and_copies_go_on_alike(name, options):
    game, stops = GAMES[name].Game(0, chance="explicit", **options), 0
    for stops, _ in enumerate(sampled(game, np.random.default_rng(0))):
        outcomes, probs = zip(*game.chance_outcomes(), strict=True)
        assert sum(probs) == pytest.approx(1) and min(probs) > 0
        assert len({game.action_name(outcome) for outcome in outcomes}) == len(outcomes)
        assert not game.legal_actions() and not game.action_mask().any()
        if stops % 25 == 0:
            assert "waits for chance" in game.render() and abs(game.observe()).max() <= 1
            for twin in (pickle.loads(pickle.dumps(game)), recorded_game(game.record())):
                assert twin.chance_outcomes() == game.chance_outcomes()
    assert stops > 5 and game.chance_outcomes() == []
    assert recorded_game(game.record()).position() == game.position()


@every_table
def test_fed_a_seeded_games_outcomes_it_plays_that_very_game(name, options):
    seeded = played(GAMES[name].Game(3, **options))
    game, oracle = GAMES[name].Game(chance="explicit", **options), Pool.empty(seeded.ruleset, 1)
    seeds, actions = np.array([3], np.uint64), seeded.record()["actions"]
    oracle.begin(oracle.all_rows, seeds)
    begun = False
    while not game.done:
        begun |= not game.at_chance
        move = oracle.sample(oracle.all_rows, seeds)[0] if game.at_chance else actions.pop(0)
        oracle.advance(oracle.all_rows, np.array([move]), begun)
        game.step(move)
    assert game.events() == seeded.events() and not actions
    assert game.returns.tolist() == seeded.returns.tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [("farming", {"max_turns": 8}), ("compost", {"max_turns": 6, "predator": "random"})],
)
def test_sampling_gives_the_seeded_games_statistics(name, options):
    rng, counts = np.random.default_rng(0), [collections.Counter(), collections.Counter()]
    for seed in range(150):
        explicit = GAMES[name].Game(chance="explicit", **options)
        collections.deque(sampled(explicit, rng))
        games = explicit, played(GAMES[name].Game(seed, **options), seed)
        for count, game in zip(counts, games, strict=True):
            chancy = [event for event in game.events() if event["kind"] in ("roll", "draw")]
            count.update((e.get("card"), e.get("die"), e.get("face")) for e in chancy)
            count[game.position().get("predator")] += 1
    keys = list(counts[0] | counts[1])
    assert chi2_contingency([[count[key] for key in keys] for count in counts]).pvalue > 0.01


def test_outcomes_have_the_odds_of_the_box():
    game = farming_env.Game(0, chance="explicit")
    game.step(game.legal_actions()[0])
    assert [odds * 6 for _, odds in game.chance_outcomes()] == pytest.approx([1, 1, 1, 1, 2])
    game = compost_env.Game(0, chance="explicit")
    assert [odds for _, odds in game.chance_outcomes()] == pytest.approx([1 / 44] * 44)
    game.step(1)
    game.step(compost_env.rules.actions.ROLL)
    named = {game.action_name(face): odds * 6 for face, odds in game.chance_outcomes()}
    faces = {"dry": 3, "wet": 2, "oxygen": 1}
    assert named == pytest.approx({f"seat 0's plain die shows {f}": n for f, n in faces.items()})


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize("outcome", [0, -1, 45, 256, 10**30])
def test_outcome_that_cannot_occur_is_refused_and_changes_nothing(outcome, on_illegal):
    game = compost_env.Game(0, chance="explicit", on_illegal=on_illegal)
    before = game.__getstate__()[1:]
    with pytest.raises(ValueError, match=r"cannot occur; these can: 1 \(seat 0 draws apple core\)"):
        game.step(outcome)
    assert game.__getstate__()[1:] == before


def test_imagined_game_stops_at_chance_and_a_game_without_it_says_so(huerta, tmp_path):
    world = played(compost_env.Game(0, secret_menu=True), moves=9).view().imagine(1, "explicit")
    next(sampled(world, np.random.default_rng(0)))
    for call in (world.position, world.forfeit, world.view().imagine):
        with pytest.raises(ValueError, match="waits for chance"):
            call()
    assert recorded_game(world.record()).chance_outcomes() == world.chance_outcomes()
    with pytest.raises(ValueError, match="recall cannot stop at its dice"):
        toy_game.Game(chance="explicit")
    with pytest.raises(ValueError, match="unknown kind of chance 'yes'"):
        farming_env.Game(chance="yes")
