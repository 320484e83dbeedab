"""Whole offers, and bots that return a list of actions."""

import numpy as np
import pytest

import agents
import compost_env
import farming_env
from agents import arena
from huerta.table.advice import advice, hint
from huerta.table.match import Match
from tests.compost_positions import GET, GIVE, OFFER, ROLL, SEND, WITHDRAW, game_at, hands, player
from tests.helpers import ALL_VARIANTS, TINY, play_randomly, read


class Trader(agents.Bot):
    """It sends its first possible offer once a turn, and otherwise plays its first action."""

    def act(self, view):
        table, offers = view.table, view.offers()
        fresh = table["offer"] or not table["offers_opened"]
        return offers[0].actions if offers and fresh else view.legal_actions[0]


class StepByStep(Trader):
    def act(self, view):
        move = super().act(view)
        return move[0] if isinstance(move, list) else move


class BatchTrader(agents.Bot):
    def act_batch(self, views):
        return [Trader().act(view) for view in views]


class Spoils(Trader):
    def __init__(self, spoil):
        self.spoil = spoil

    def act(self, view):
        move = super().act(view)
        return self.spoil(move) if isinstance(move, list) else move


SPOILED = {
    "when seat . has no decision": lambda move: [*move, 31],
    "illegal action 12": lambda move: [*move[:-1], ROLL],
    "at least one": lambda move: [],
    "whole number": lambda move: [*move[:-1], "send"],
    "whole numbers|illegal action 1000": lambda move: [*move[:-1], 10**30],
}


def reachable(game):
    """Find every offer that single actions can send, by its partner and its two sides."""
    found, seen, todo = set(), set(), [game]
    while todo:
        game = todo.pop()
        offer = game.position().get("offer")
        key = offer and (offer["partner"], *offer["give"].values(), *offer["get"].values())
        if key not in seen:
            seen.add(key)
            for action in game.legal_actions():
                if action == SEND:
                    found.add(key)
                elif OFFER <= action < SEND:
                    (after := game.clone()).step(action)
                    if after.num_events == game.num_events:  # or else it had to be withdrawn
                        todo.append(after)
    return found


def test_offers_of_a_small_position():
    game = game_at([player(dry=2), player(wet=1)], bin=[["tomato"], [], []])
    nothing = {"dry": 0, "wet": 0, "oxygen": 0}
    assert game.view().offers() == [
        (1, nothing | {"dry": 2}, nothing | {"wet": 1}, [OFFER, GIVE, GIVE, GET + 1, SEND]),
        (1, nothing | {"dry": 1}, nothing | {"wet": 1}, [OFFER, GIVE, GET + 1, SEND]),
    ]
    assert game.view(1).offers() == farming_env.Game(0).view().offers() == []
    for action in (*game.view().offers()[0].actions, 31):
        game.step(action)
    assert hands(game)[1][:2] == (2, 0)


@pytest.mark.parametrize("options", [{}, {**ALL_VARIANTS, "predator": "toad"}])
def test_offers_are_exactly_those_that_single_actions_can_send(options):
    counts = []
    for game in play_randomly(compost_env.Game(1, **options), moves=100):
        offers = game.view().offers()
        keys = [(each.partner, *each.give.values(), *each.get.values()) for each in offers]
        assert sorted(keys) == sorted(reachable(game))
        counts.append((len(offers), WITHDRAW in game.legal_actions()))
        for offer in offers[::5]:
            trial = game.clone()
            for action in offer.actions:
                trial.step(action)
            assert (trial.seat, *trial.position()["offer"].values()) == (offer.partner, *offer[:3])
    assert {drafting for count, drafting in counts if count > 1} == {False, True}


@pytest.mark.parametrize("bot", [Trader, BatchTrader])
def test_list_plays_as_its_actions_would_one_by_one(bot, tmp_path):
    def played(make):
        out = tmp_path / make.__name__
        arena.run([make(), "heuristic"], "compost", 6, workers=1, out=out, max_turns=9)
        games = agents.batch("compost", 4, make(), seed=0)
        step = games.reset()
        for _ in range(3):
            step = games.step(step.action_mask.argmax(1))
        return [arena.record(out, n)["actions"] for n in range(6)], step.observation.tolist()

    assert (result := played(bot)) == played(StepByStep)
    assert SEND in result[0][0]


def test_table_and_adviser_take_a_list():
    game = game_at([player(dry=2), player(wet=1)], bin=[["tomato"], [], []])
    assert BatchTrader().act(game.view()) == game.view().offers()[0].actions
    assert hint(Trader(), game.view()) == "offer 2 dry for 1 wet to seat 1"
    assert [each["action"] for each in advice(Trader(), game.view())["actions"]] == [OFFER]
    match = Match(game, [Trader(), None])
    match.play_bot()
    assert match.waits_for == "person" and match.actions == game.view().offers()[0].actions


def test_trader_teaches_and_opposes(huerta):
    trader = "tests.agents.bots.test_offers:Trader"
    flags = "--teacher", trader, "--opponents", trader, "--warm-start", 1, "--critic", "gae"
    huerta.prints("train", "--env", "compost", "--out", "run", *TINY, *flags)
    assert read("run")["steps"] == 512


@pytest.mark.parametrize("problem", SPOILED)
def test_bad_list_counts_against_its_author_alone(problem, tmp_path):
    bot = Spoils(SPOILED[problem])
    with pytest.raises(ValueError, match=f"bot Spoils: .*({problem})"):
        arena.evaluate(bot, "compost", "greedy", 3)

    game = game_at([player(dry=2), player(wet=1)], bin=[["tomato"], [], []])
    match = Match(game, [bot, None])
    with pytest.raises(ValueError, match=problem):
        match.play_bot()
    assert match.actions == []

    result = arena.run([bot, "greedy"], "compost", 4, workers=1, out=tmp_path, num_players=2)
    assert [each["games"] for each in result["forfeits"].values()] == [4, 0]
    ended = compost_env.Game.from_record(arena.record(tmp_path, 0))
    assert np.array_equal(ended.returns, [-1, 0])
