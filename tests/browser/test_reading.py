"""The board can be read on a small phone, and its words are right."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import compost_env
import farming_env
from compost_env.pictures.bin_picture import BAD_EVENT
from tests.browser.steps import sit_at, waits_for_a_move
from tests.browser.test_in_sight import in_sight
from tests.browser.test_truth import SIX_CARDS
from tests.compost_positions import TOMATO_MENU, TRADING, game_at, player
from tests.helpers import DEFAULT_BOX, ROOT, played

UPRIGHT, SIDEWAYS = {"width": 375, "height": 667}, {"width": 667, "height": 375}


def is_above_the_panel(page, selector):
    boxes = [each.bounding_box() for each in page.locator(selector).all()]
    limit = page.locator("#decision").bounding_box()["y"]
    return boxes and all(0 <= box["y"] <= limit + 1 - box["height"] for box in boxes)


def test_losing_cover_is_marked_and_then_the_game_is_called_lost(page):
    record = json.loads(Path(ROOT, "tests/compost_env/rules/endgames/a1.json").read_text())
    sit_at(page, compost_env.Game.from_record(record), None, None)
    expect(page.locator("#choices button:has(.loses)")).to_contain_text("cover paper napkin")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="This loses the game").click()
    expect(page.locator("#dangers")).to_contain_text("can no longer win")
    expect(page.locator("#board")).to_contain_text("No win is left")


def test_scores_are_said_to_leave_out_secret_menus(page):
    sit_at(page, compost_env.Game(0, secret_menu=True), None, "greedy", "greedy")
    expect(page.locator("#board")).to_contain_text("leave out the hidden points of secret menus")


def test_card_names_can_be_read_on_a_phone_turned_sideways(page):
    page.set_viewport_size(SIDEWAYS)
    sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    name = page.locator("[data-key='card 0'] text", has_text="tomato")
    assert name.evaluate("(text) => text.getScreenCTM().a * text.getAttribute('font-size')") > 10
    in_sight(page.locator("#choices button").first)


def test_panel_leaves_the_cards_to_compost_in_sight(page):
    page.set_viewport_size(UPRIGHT)
    game = game_at([player(9, 9, 9), player(), player()], bin=SIX_CARDS, decision="compost")
    sit_at(page, game, None, "greedy", "greedy")
    assert is_above_the_panel(page, "[data-key^='card ']")


@pytest.mark.parametrize("seat", [2, 3])
def test_panel_leaves_your_own_tokens_in_sight_at_six_players(page, seat):
    page.set_viewport_size(UPRIGHT)
    sit_at(
        page,
        farming_env.Game(0, num_players=6),
        *(None if n == seat else "greedy" for n in range(6)),
    )
    assert waits_for_a_move(page) and is_above_the_panel(page, f"[data-key='pile {seat}']")


def test_review_opens_at_its_title_and_speaks_of_counter_offers(page):
    page.set_viewport_size(SIDEWAYS)
    game = compost_env.Game(0, TRADING, counter_offers=1, max_turns=2)
    for choose in (min, max):
        offer = choose(game.view().offers(), key=lambda each: sum(each.give.values()))
        for action in offer.actions:
            game.step(action)
    sit_at(page, played(game), "greedy", None, "greedy")
    page.click("#ask-review")
    in_sight(page.locator("#review h2"))
    row = page.locator("#review tr", has_text="counter-offer 3 wet")
    expect(row).to_contain_text("decline, with no counter-offer")


def test_one_point_is_singular_and_a_recyclable_is_bad_even_on_a_menu_card(page):
    options = {"secret_menu": True, "menu_points": 5}
    players = [
        player(4, menu=TOMATO_MENU),
        player(composted=["lettuce"]),
    ]
    box = {"organics": DEFAULT_BOX["organics"] | {"lettuce": {"dry": 1, "points": 1}}}
    where = {"bin": [[{"organic": "tomato", "event": "recyclable"}]]}
    sit_at(page, game_at(players, options, box=box, **where), None, "greedy")
    expect(page.locator(f"[data-key='card 0'] rect[fill='{BAD_EVENT}']")).to_have_count(1)
    expect(page.locator("[data-key='seat 1'] text", has_text="point")).to_have_text("1 point")


def test_unrelated_json_is_called_no_record(page, tmp_path):
    page.expects_a_refusal = True
    (file := tmp_path / "other.json").write_text('{"name": "something else"}')
    page.set_input_files("#upload", file)
    expect(page.locator("#problem")).to_contain_text("is not the record of a game")


def test_end_of_a_game_takes_the_focus_and_leaves_nothing_to_pause(page):
    sit_at(page, farming_env.Game(0, max_turns=4), *["greedy"] * 4)
    expect(page.locator("#headline")).to_be_focused()
    expect(page.locator("#run")).to_have_text("Play")
