"""The engine and the plain-Python rules play side by side on the same dice."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

import agents
import compost_env
import farming_env
from tabletop.state import Status
from tests import strategies
from tests.helpers import DEFAULT_BOX
from tests.reference.compost import RESOURCES, Compost
from tests.reference.farming import CROPS, Farming


def in_threads(game, reference, seed, bot=None):
    """Compare every mask and reward, and yield at every decision and at the end."""
    rng, action, told = np.random.default_rng(seed), None, 0
    seats = range(reference.players)
    while True:
        events = game.events(told)
        told += len(events)
        assert told == game.num_events
        reference.rolls += [(e["seat"], e["die"], e["face"]) for e in events if e["kind"] == "roll"]
        reference.advance(action)
        assert not reference.rolls
        assert (
            game.legal_actions() == reference.legal == np.flatnonzero(game.action_mask()).tolist()
        )
        assert game.done == (not reference.legal)
        assert game.returns == pytest.approx([reference.rewards.get(seat, 0) for seat in seats])
        assert {s for s in seats if game.status(s) != Status.PLAYING} == set(reference.rewards)
        assert {s for s in seats if game.status(s) == Status.TRUNCATED} == reference.truncated
        assert max(abs(game.observe(seat)).max() for seat in seats) <= 1
        assert abs(game.state()).max() <= 1
        yield
        if game.done:
            assert {seat for seat in seats if game.final_info(seat)["won"]} == reference.winners
            return
        assert game.seat == reference.seat
        action = bot.act(game.view()) if bot and rng.random() < 0.9 else rng.choice(reference.legal)
        game.step(action)


@settings(max_examples=300)
@given(strategies.farming_options, strategies.seeds)
def test_farming_agrees_and_no_token_is_made_or_lost(options, seed):
    game, reference = farming_env.Game(seed, **options), Farming(**options)
    for _ in in_threads(game, reference, seed):
        position, expected = game.position(), reference.position()
        assert {key: position[key] for key in expected} == expected
        tokens = sum(map(Counter, [*position["piles"], position["bank"]]), Counter())
        assert tokens == {c: 4 for c in CROPS[: reference.players] if c not in position["out"]}


def check_compost(options, seed, bot):
    game, box = compost_env.Game(seed, **options), options.get("components") or DEFAULT_BOX
    start = game.position()
    deck = [event["card"] for event in game.events() if event["kind"] == "draw"] + start["deck"]
    recyclables = ["recyclable"] * min(options["num_players"] - 1, 3)
    assert sorted(deck) == sorted([*box["organics"], *box["events"], *recyclables])
    bugs = [player.get("bug") for player in start["players"]]
    menus = [player.get("menu", []) for player in start["players"]]
    reference = Compost(box, deck, bugs, menus, start.get("predator"), options)
    for _ in in_threads(game, reference, seed, bot):
        position, supply = game.position(), game.view().table["supply"]
        hands = [player["resources"] for player in position["players"]]
        composted = [player.get("composted", []) for player in position["players"]]
        position |= {"hands": hands, "composted": composted, "supply": supply}
        assert {key: position[key] for key in reference.position()} == reference.position()
        assert game.observe()[525:].tolist() == reference.history_seen_by(game.seat)
        for resource in RESOURCES:
            assert sum(hand[resource] for hand in hands) + supply[resource] == box["supply"]
    scores = [player["score"] for player in game.view().table["players"]]
    assert scores == [reference.score(seat) for seat in range(reference.players)]


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_base_compost_agrees_and_no_resource_is_made_or_lost(players):
    for seed in range(5):
        check_compost({"num_players": players}, seed, None)


@settings(max_examples=250)
@given(strategies.compost_options(), strategies.seeds)
def test_compost_agrees_under_any_variants_and_components(options, seed):
    """The heuristic plays most of every other game: it reaches endings that chance does not."""
    check_compost(options, seed, agents.load("heuristic", "compost", seed) if seed % 2 else None)
