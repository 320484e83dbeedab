"""Whole games, negotiation, advice and records."""

import json
import re

import pytest
from playwright.sync_api import expect

import compost_env
import farming_env
from tests.browser.steps import (
    PHONE,
    click_on,
    own_bot,
    saved_game,
    sit_at,
    start,
    waits_for_a_move,
)
from tests.compost_positions import TRADING
from tests.helpers import NASTY, NASTY_BOX, played


@pytest.mark.parametrize(
    ("game", "fields", "sign"),
    [
        (
            "compost",
            {"num_players": 2, "seat1": "heuristic", "secret_menu": "on"},
            "Seat 0 composts",
        ),
        ("farming", {"num_players": 3, "seat1": "greedy", "seat2": "greedy"}, "Seat 0 moves"),
    ],
)
def test_whole_game_by_clicking_with_a_reload_on_the_way(page, game, fields, sign):
    start(page, game, **fields)
    clicks = 0
    while waits_for_a_move(page):
        expect(page.locator("#save")).to_be_hidden()
        click_on(page)
        if (clicks := clicks + 1) == 1 and waits_for_a_move(page):
            before = page.inner_html("#board")
            page.reload()
            assert waits_for_a_move(page) and page.inner_html("#board") == before
    ended = saved_game(page)
    assert ended.done and any(event["text"].startswith(sign) for event in ended.events())
    assert ended.names[:2] == ["you", f"{fields['seat1']}_v0"]
    expect(page.locator("#standings tr")).to_have_count(1 + fields["num_players"])


def test_negotiation_both_ways_at_phone_width_with_a_bot_named_like_a_script(page):
    page.set_viewport_size(PHONE)
    start(page, "compost", num_players=2, seat1=own_bot(page))
    while waits_for_a_move(page) and not page.is_visible("#trade"):
        click_on(page)
    expect(page.locator("#trade-title")).to_have_text("Seat 1 makes you an offer")
    page.get_by_role("button", name="Accept", exact=True).click()
    expect(page.locator("#log")).to_contain_text("Seat 0 accepts seat 1's offer.")
    while waits_for_a_move(page) and not page.locator("[data-key='seat 1'][role=button]").count():
        click_on(page)
    page.click("[data-key='seat 1']")
    expect(page.get_by_role("button", name="Send the offer")).to_be_disabled()
    give, get = (
        [
            name
            for name in ("dry", "wet", "oxygen")
            if page.get_by_label(f"{side} {name}").is_enabled()
        ]
        for side in ("give", "get")
    )
    given, got = next((a, b) for a in give for b in get if a != b)
    page.get_by_label(f"give {given}").press("ArrowUp")
    page.get_by_label(f"get {got}").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#log")).to_contain_text(f"offers 1 {given} for 1 {got} to seat 1.")
    expect(page.locator("#log")).to_contain_text("Seat 1 accepts")
    expect(page.locator("#board")).to_contain_text("Seat 1 · <script>")
    assert page.get_attribute("#board svg", "width") == "400"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_counter_offer_starts_from_the_offers_terms_and_can_be_given_up(page):
    offer = {"partner": 1, "give": {"dry": 1}, "get": {"wet": 1}}
    position = TRADING | {"decision": "answer offer", "offer": offer}
    sit_at(page, compost_env.Game(0, position, counter_offers=1), "greedy", None, "greedy")
    page.keyboard.press("3")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#trade-title")).to_have_text("Seat 0 makes you an offer")
    page.get_by_role("button", name="Counter…").click()
    page.get_by_label("get dry").press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#log")).to_contain_text("Seat 1 offers 1 wet for 2 dry to seat 0.")
    expect(page.locator("#log")).to_contain_text("Seat 0 declines seat 1's offer.")


def test_keyboard_alone_plays_and_a_repeated_click_plays_once(page):
    sit_at(page, compost_env.Game(0, mode="solo"), None, None)
    page.focus("#leave")
    for key in ("Tab", "Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text("move 1 of 1")
    page.keyboard.press("1")
    expect(page.locator("#count")).to_have_text("move 2 of 2")
    page.evaluate(
        "() => { const b = document.querySelector('#choices button'); b.click(); b.click() }"
    )
    expect(page.locator("#count")).to_have_text("move 3 of 3")
    page.keyboard.press("Home")
    expect(page.locator("#count")).to_have_text("move 0 of 3")
    expect(page.locator("#choices button")).to_have_count(0)


def test_adviser_and_player_are_told_apart_and_a_cut_list_says_so(page):
    game = farming_env.Game(0)
    while len(game.legal_actions()) < 11:
        game.step(game.legal_actions()[0])
    moves, seat = len(game.record()["actions"]), game.seat
    match = sit_at(page, played(game), *["greedy"] * 4)
    page.locator("#slider").fill(str(match.step_after(moves)))
    heading = rf"Adviser td_v1 on seat {seat}, which greedy_v0 plays\. Value: -?0\.\d\d"
    expect(page.locator("#advice")).to_contain_text(re.compile(heading))
    expect(page.locator("#advice b")).to_contain_text("(played by greedy_v0)")
    expect(page.locator("#advice .note")).to_have_text(re.compile(r"Not shown: \d+ more moves"))


def test_adviser_with_no_probabilities_says_what_it_would_play(page):
    sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    page.select_option("#adviser", own_bot(page))
    expect(page.locator("#advice")).to_contain_text("It would play: offer 4 dry and 1 wet for")
    expect(page.locator("#advice")).not_to_contain_text("%")


def test_adviser_that_cannot_play_at_this_table_is_not_offered(page):
    sit_at(page, farming_env.Game(0), None, *["greedy"] * 3)
    page.evaluate("sessionStorage.setItem(location.hash.slice(1), 'optimal')")
    page.reload()
    assert waits_for_a_move(page) and page.input_value("#adviser") == ""
    assert "optimal" not in page.inner_text("#adviser")
    sit_at(page, farming_env.Game(0, num_players=2), None, "greedy")
    expect(page.locator("#adviser")).to_contain_text("optimal")


def test_log_is_whole_and_a_record_keeps_its_players_names(page, tmp_path):
    match = sit_at(page, played(compost_env.Game(0)), "random", "greedy", "heuristic")
    lines = page.locator("#log li")
    expect(lines).to_have_count(len(match.lines))
    assert len(match.lines) > 200
    (tmp_path / "game.json").write_text(json.dumps(saved_game(page).record()))
    page.click("#leave")
    page.set_input_files("#upload", tmp_path / "game.json")
    expect(page.locator("#count")).to_contain_text("move 0 of")
    expect(page.locator("#board")).to_contain_text("Seat 1 · greedy_v0")
    page.click("#last")
    offer = r"^greedy_v0 Seat 1 offers \d \w+.* for \d \w+.* to seat \d\.$"
    expect(lines.filter(has_text=re.compile(offer)).first).to_be_attached()


def test_record_is_stepped_through_alike_when_uploaded_and_as_a_page(page, huerta, tmp_path):
    game = compost_env.Game(0, components=NASTY_BOX, bug_powers=True)
    for _ in range(12):
        game.step(game.legal_actions()[0])
    (tmp_path / "game.json").write_text(json.dumps(game.record()))
    huerta.prints("replay", "game.json", "--out", "game.html")
    page.set_input_files("#upload", tmp_path / "game.json")
    boards = []
    for _ in range(2):
        expect(page.locator("#count")).to_have_text("move 0 of 12")
        for control, count in (("#forth", 1), ("#last", 12)):
            page.click(control)
            expect(page.locator("#count")).to_contain_text(f"move {count} of 12")
        last = int(page.input_value("#slider"))
        page.click("#back")
        expect(page.locator("#slider")).to_have_value(str(last - 1))
        expect(page.locator("#log")).to_contain_text(NASTY[:25])
        boards.append(page.inner_html("#board"))
        page.goto((tmp_path / "game.html").as_uri())
    assert boards[0] == boards[1]
