"""The marks on a team's losing moves, against a plain search that takes no shortcut."""

import functools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import compost_env
from compost_env.rules import endgame
from huerta.table.advice import warnings, with_outlook
from tabletop.jit import from_bytes
from tabletop.play.pool import Pool
from tests.compost_positions import FOUR, LETTUCE_MENU, TOMATO_MENU, player
from tests.helpers import DEFAULT_BOX, play_randomly

CARDS = ["tomato", "eggshell", "twigs", "nutshells", "orange", "lemon"]
CHEAPER = {
    name: {key: number // 2 for key, number in card.items()}
    for name, card in DEFAULT_BOX["organics"].items()
}
SMALL_BOX = {"dice": {"plain": ["wet"], "abundance": ["dry", "all"]}, "organics": CHEAPER}
"""With few resources and few faces, a plain search can end."""
UNREAD = "offers_sent", "declined", "past_maker", "past_partner", "past_balance", "past_answer"


def after(rules, states, moves):
    """Return the bytes of the states that follow these moves, less the history of their offers."""
    pool = Pool(rules, states.take([0] * len(moves)))
    pool.advance(pool.all_rows, np.array(moves))
    for name in UNREAD:
        pool.states[name] = 0
    return [row.tobytes() for row in pool.states.view(np.uint8).reshape(len(moves), -1)]


@functools.cache
def can_win(rules, content):
    """Try every move and every outcome."""
    [state] = states = from_bytes(content, rules.state_dtype)
    if not state.playing:
        return bool(state.won[0])
    weights = np.zeros((1, rules.kernels.num_outcomes), np.uint8)
    rules.kernels.outcome_rows(states, rules.setups, np.zeros(1, np.int64), weights)
    moves = weights[0].nonzero()[0] if state.chance else state.legal[: state.num_legal]
    return any(can_win(rules, each) for each in after(rules, states, moves.tolist()[::-1]))


def losing_moves(view):
    following = after(view.ruleset, view.stacked().seen, view.legal_actions)
    pairs = zip(view.legal_actions, following, strict=True)
    return {action for action, state in pairs if not can_win(view.ruleset, state)}


def seeded_endgame(seed, **options):
    """Seat 0 has four organics, seat 1 lacks its menu's, and the deck has two cards."""
    rng = np.random.default_rng(seed)
    cards, hands = rng.permutation(CARDS).tolist(), rng.integers(2, size=(2, 3)).tolist()
    players = [
        player(*hands[0], composted=FOUR, menu=LETTUCE_MENU),
        player(*hands[1], menu=TOMATO_MENU),
    ]
    piles = [cards[:2], cards[2:3], cards[3:4]]
    position = {"players": players, "bin": piles, "deck": cards[4:], "turn": int(rng.integers(12))}
    position["decision"] = "compost"
    options |= {"mode": "solo", "max_offers_per_turn": 1, "components": SMALL_BOX}
    return compost_env.Game(seed, position, **options)


@pytest.mark.parametrize("last_round", [False, True])
@pytest.mark.parametrize("predator", [None, *DEFAULT_BOX["predators"]])
def test_marks_and_lost_games_are_those_of_a_plain_search(predator, last_round):
    seen = Counter()
    for seed in range(12):
        start = seeded_endgame(seed, predator=predator, last_round=last_round)
        for game in play_randomly(start, seed):
            view = game.view()
            losing = losing_moves(view)
            is_lost = len(losing) == len(view.legal_actions)
            assert set(warnings(view)) == (set() if is_lost else losing)
            told = game.ruleset.as_text(with_outlook(view.table, game))
            assert ("can no longer win" in told) == is_lost
            seen["lost" if is_lost else "marked" if losing else "free"] += 1
            if is_lost:
                break
    can_win.cache_clear()
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("name", "unmarked"),
    [
        ("a1", ["banana peel", "wilted flowers"]),
        ("a2", ["watermelon rind", "egg carton"]),
        ("a3", ["eggshell"]),
        ("a5", ["strawberry"]),
    ],
)
def test_kept_endgame_has_a_mark_on_each_move_that_loses(name, unmarked):
    record = json.loads((Path(__file__).parent / f"endgames/{name}.json").read_text())
    game = compost_env.Game.from_record(record)
    marked = warnings(game.view())
    names = [game.action_name(each) for each in game.legal_actions() if each not in marked]
    assert [name.partition(" ")[2].partition(" (")[0] for name in names] == unmarked
    game.step(next(iter(marked)))
    assert game.ruleset.guide.is_lost(with_outlook(game.view().table, game))


def test_search_that_runs_out_of_budget_claims_nothing(monkeypatch):
    monkeypatch.setattr(endgame, "BUDGET", 1)
    record = json.loads((Path(__file__).parent / "endgames/a1.json").read_text())
    game = compost_env.Game.from_record(record)
    assert not warnings(game.view())
    assert with_outlook(game.view().table, game) == game.view().table
