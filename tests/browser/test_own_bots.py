"""A user's bots as players and as advisers, and who is credited with their moves."""

import json
import threading
import time

import pytest
from playwright.sync_api import expect

import agents
import farming_env
from huerta.table.match import Match
from tests.agents.bots.test_language_model import server  # noqa: F401
from tests.browser.steps import sit_at, waits_for_a_move

EDITED = """
import agents

class Edited(agents.Bot):
    def act(self, view):
        raise RuntimeError("not yet")

    def opinion(self, views):
        return views.action_masks / views.action_masks.sum(), [{value}]
"""


@pytest.fixture
def offered(page, monkeypatch):
    """Offer a bot for Farming Dice, as naming it to `huerta serve` does."""

    def offer(name, source):
        monkeypatch.setitem(page.lobby.choices._sources["farming"], name, source)
        return name

    return offer


def test_retry_gives_the_adviser_the_edited_code_too(page, offered, tmp_path):
    (file := tmp_path / "edited.py").write_text(EDITED.format(value=0.25))
    name = offered("edited", f"{file}:Edited")
    sit_at(page, farming_env.Game(0, num_players=2), name, name)
    page.select_option("#adviser", name)
    expect(page.locator("#advice")).to_contain_text("Value: 0.25")
    file.write_text(EDITED.format(value="-0.75"))
    page.click("#retry")
    expect(page.locator("#advice")).to_contain_text("Value: -0.75")


def test_advisers_wrong_shape_is_explained_and_stays_in_sight(page, offered, tmp_path):
    (file := tmp_path / "shapeless.py").write_text(EDITED.format(value="[1, 2]"))
    name = offered("shapeless", f"{file}:Edited")
    sit_at(page, farming_env.Game(0), *["greedy"] * 4, pace="700")
    page.select_option("#adviser", name)
    problem = "values for one view must have the shape (1,), not (1, 2)"
    expect(page.locator("#advice")).to_contain_text(problem)
    page.select_option("#pace", "0")
    assert not waits_for_a_move(page) and problem in page.inner_text("#advice")
    page.select_option("#adviser", "greedy")
    expect(page.locator("#advice")).not_to_contain_text(problem)


def test_seat_is_handed_over_though_its_slow_bot_moves_meanwhile(page, monkeypatch):
    loading, load = threading.Event(), page.lobby.bot

    class Slow(agents.Bot):
        def act(self, view):
            loading.wait(60)
            return view.legal_actions[0]

    def slowly(*names):
        loading.set()
        while not match.actions:
            time.sleep(0.01)
        return load(*names)

    match = Match(farming_env.Game(0, num_players=2), [Slow(), None])
    page.goto(f"{page.address}#{page.lobby.open(match)}")
    page.select_option("#substitute", "greedy")
    monkeypatch.setattr(page.lobby, "bot", slowly)
    page.click("#hand-over")
    expect(page.locator("#log")).to_contain_text("Seat 0 passes from Slow to greedy_v0.")


def test_only_those_who_moved_are_credited_and_none_before_its_hand_over(page, huerta, tmp_path):
    match = Match(farming_env.Game(0, num_players=2), [agents.load("random", "farming", 0)] * 2)
    while match.game.seat or len(match.steps) < 3 or match.steps[-2].forced is None:
        match.play_bot()
    forced, moves = len(match.steps) - 2, len(match.actions)
    for name in ("heuristic", "greedy"):
        match.hand_over(0, agents.load(name, "farming", 0))
    while not match.game.done:
        match.play_bot()
    page.goto(f"{page.address}#{page.lobby.open(match)}")
    credit = f"random_v0, then greedy_v0 from move {moves}"
    expect(page.locator("#standings")).to_contain_text(f"Seat 0 · {credit}")
    page.locator("#slider").fill(str(forced))
    expect(page.locator("#board")).to_contain_text("Seat 0 · random_v0")
    (tmp_path / "game.json").write_text(json.dumps(match.game.record()))
    assert f"Seat 0 is {credit}." in huerta.prints("analyse", "game.json")


def test_language_model_plays_a_seat(page, offered, server):  # noqa: F811
    game = farming_env.Game(0, num_players=2, max_turns=6)
    match = sit_at(page, game, offered("model", server.bot), "greedy")
    assert not waits_for_a_move(page) and match.game.done
    assert server.requests and all("You are seat 0" in str(each) for each in server.requests)
