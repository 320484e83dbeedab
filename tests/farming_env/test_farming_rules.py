from collections import Counter

import numpy as np
import pytest

import farming_env
from tests.helpers import random_actions

BANK = 6


def game_at(piles, seed=0, options=None, **position):
    position |= {"piles": piles}
    return farming_env.Game(seed, position, num_players=len(piles), **options or {})


def move(source, target):
    return 64 + 7 * source + target


def hand_over(crop):
    return 113 + crop


def test_every_farmer_starts_with_their_own_crop():
    position = farming_env.Game(0, num_players=3).position()
    assert position["piles"] == [{"apple": 4}, {"corn": 4}, {"wheat": 4}]
    assert (position["bank"], position["turn_of"]) == ({}, 0)


def test_opening_waits_even_with_one_set_of_dice():
    for seed in range(300):
        assert farming_env.Game(seed, num_players=2).legal_actions() == [0b11]


def test_one_die_for_each_token_and_dice_of_farmers_who_are_out_are_gone():
    game = game_at([{"apple": 4}, {"corn": 2}, {}, {"onion": 4}], turn_of=1, out=["wheat"])
    assert game.legal_actions() == [0b0101, 0b1001, 0b1100]
    assert game.action_name(0b1100) == "roll onion, apple"


def test_never_more_dice_than_are_in_play():
    assert game_at([{"apple": 4, "corn": 3}, {"corn": 1}]).legal_actions() == [0b11]


def test_die_has_two_blanks_and_one_of_each_other_face():
    faces = Counter()
    for seed in range(1500):
        game = farming_env.Game(seed)
        game.step(0b1111)
        faces.update(event["face"] for event in game.events()[:4])
    expected = {"left": 1000, "right": 1000, "bank": 1000, "crop": 1000, "blank": 2000}
    assert faces == pytest.approx(expected, abs=120)


def test_crop_faces_come_first_from_the_rollers_own_crop():
    piles = [{"apple": 3}, {"corn": 4, "apple": 1}, {"wheat": 4}]
    game = game_at(piles, turn_of=1, faces=["left", "apple", "wheat"])
    assert game.position()["faces"] == ["wheat", "apple", "left"]
    assert game.legal_actions() == [move(1, 0), move(1, 2), move(1, BANK)]


def test_crop_move_is_not_optional_and_may_cost_the_roller():
    game = game_at([{"apple": 4}, {"corn": 4}], faces=["apple"])
    assert game.legal_actions() == [move(0, 1), move(0, BANK)]


def test_crop_moves_from_the_bank_and_to_an_empty_pile():
    game = game_at([{"apple": 3}, {}, {"wheat": 4, "apple": 1, "corn": 1}], faces=["corn"])
    game.step(move(BANK, 1))
    assert game.position()["piles"][1] == {"corn": 1}


def test_token_that_has_moved_cannot_be_handed_over():
    piles = [{"apple": 2, "wheat": 1}, {"corn": 4}, {"wheat": 3}]
    game = game_at(piles, faces=["corn", "bank"])
    game.step(move(1, 0))
    assert game.legal_actions() == [hand_over(0), hand_over(2)]


@pytest.mark.parametrize(("face", "receiver"), [("left", 2), ("right", 4)])
def test_neighbour_is_the_nearest_farmer_in_even_with_an_empty_pile(face, receiver):
    piles = [{"apple": 4, "wheat": 1}, {}, {}, {"onion": 4, "carrot": 1}, {}]
    game = game_at(piles, faces=[face], out=["corn"])
    game.step(hand_over(0))
    assert game.events()[0]["to"] == receiver


def test_farmer_with_scattered_crop_stays_in_and_passes():
    piles = [{"apple": 3, "corn": 1, "onion": 1}, {}, {"wheat": 3, "corn": 3}, {"onion": 3}]
    game = game_at(piles, faces=["bank"])
    game.step(hand_over(0))
    assert (game.position()["out"], game.seat) == ([], 2)


def test_farmer_goes_out_with_their_crop_and_is_paid_at_once():
    piles = [{"apple": 3, "corn": 1}, {}, {"wheat": 3}, {"onion": 3}]
    game = game_at(piles, faces=["bank"])
    game.step(hand_over(1))
    assert game.position()["out"] == ["corn"]
    assert game.position()["bank"] == {"apple": 1, "wheat": 1, "onion": 1}
    assert (game.returns.tolist(), game.done) == ([0, -1 / 3, 0, 0], False)


def test_one_farmers_going_out_can_take_another_along():
    piles = [{"apple": 2, "corn": 1}, {}, {"corn": 3}, {"onion": 3}]
    game = game_at(piles, faces=["corn"])
    game.step(move(0, 2))
    assert game.position()["out"] == ["corn", "wheat"]


def test_last_farmer_with_tokens_wins_though_others_are_in():
    game = game_at([{"apple": 3}, {"corn": 1}, {}], bank=None, faces=["corn"])
    game.step(move(1, 0))
    assert game.returns.tolist() == [1, -0.5, -0.5]


def test_last_standing_goes_on_while_others_are_in():
    piles = [{"apple": 2, "wheat": 1}, {"corn": 1}, {}, {"onion": 0}]
    game = game_at(piles, faces=["corn"], options={"ending": "last_standing"})
    game.step(move(1, 0))
    assert "end" not in [event["kind"] for event in game.events()[:3]]
    assert game.position()["out"][0] == "onion"


@pytest.mark.parametrize("ending", ["last_with_tokens", "last_standing"])
def test_bank_wins_when_nobody_has_tokens(ending):
    game = game_at([{"corn": 1}, {}], faces=["bank"], options={"ending": ending})
    game.step(hand_over(1))
    assert (game.done, game.returns.tolist()) == (True, [-1, -1])


def test_truncation_pays_nothing_to_those_still_in():
    piles = [{"apple": 3, "corn": 1}, {}, {"wheat": 3}]
    game = game_at(piles, turn=9, faces=["bank"], options={"max_turns": 10})
    game.step(hand_over(1))
    assert (game.done, game.returns.tolist()) == (True, [0, -0.5, 0])


def test_long_simulation_of_two_random_players_gives_the_exact_odds():
    games, rng = farming_env.batch(4096, seed=1, num_players=2), np.random.default_rng(1)
    out, finished, wins = games.reset(), np.zeros(4096, int), np.zeros(2)
    while finished.min() < 16:
        out = games.step(random_actions(out.action_mask, rng))
        wins += (out.rewards[finished < 16] > 0).sum(axis=0)  # as many games from every row
        finished += out.terminated
    odds = wins / (4096 * 16)
    assert odds == pytest.approx([0.43893, 0.55674], abs=0.006)
    assert 1 - odds.sum() == pytest.approx(0.00433, abs=0.001)
