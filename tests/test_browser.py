"""The browser table and a replay's page, in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import compost_env
from agents.registry import recorded_game
from tests.helpers import NASTY, NASTY_BOX, ROOT, needs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"width": 375, "height": 700}
PIECES = "#board [role=button][aria-pressed=false]:not([data-key^=seat])"
GENEROUS = f"""
import agents

class Generous(agents.Bot):
    label = {NASTY!r}

    def act(self, view):
        offer = view.table["offer"]
        wanted = [23, 24, 25] if offer else [19] * (not view.table["offers_opened"])
        if offer and any(offer["give"].values()):
            wanted = [31, 29, 26, 27, 28, 30]
        return next((a for a in wanted if a in view.legal_actions), view.legal_actions[0])
"""


@pytest.fixture(scope="module")
def browser():
    needs(CHROMIUM, "the browser tests need chromium on the PATH")
    expect.set_options(timeout=120_000)  # the server may have to compile
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[offline])


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "generous.py").write_text(GENEROUS)
    command = [sys.executable, "-m", "huerta", "serve", "generous.py:Generous", "--port", "0"]
    with subprocess.Popen(
        [*command, "--seed", "1"],
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def page(browser, address):
    """It must log no error, and ask nobody but the server for anything."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda r: r.url.startswith((address, "file:")) or faults.append(r.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def start(page, game, **fields):
    page.select_option("#game", game)
    for name, label in fields.items():
        page.select_option(f"[name={name}]", label=str(label))
    page.get_by_role("button", name="Start").click()
    page.select_option("#pace", "0")


def waits_for_a_move(page):
    table = page.wait_for_selector("#table:is([data-waits=person], [data-waits=null])")
    return table.get_attribute("data-waits") == "person"


def click_on(page):
    """Click the last piece that can be clicked, and a button only where there is none."""
    if page.is_visible("#trade"):
        page.get_by_role("button", name="Decline", exact=True).click()
    elif page.locator(PIECES).count():
        page.locator(PIECES).last.click(position={"x": 12, "y": 22})
    else:
        page.locator("#choices button").first.click()


def saved_game(page, tmp_path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "saved.json")
    return recorded_game(tmp_path / "saved.json")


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
def test_whole_game_by_clicking_with_a_reload_on_the_way(page, tmp_path, game, fields, sign):
    start(page, game, **fields)
    clicks = 0
    while waits_for_a_move(page):
        expect(page.locator("#save")).to_be_hidden()
        click_on(page)
        if (clicks := clicks + 1) == 1 and waits_for_a_move(page):
            before = page.inner_html("#board")
            page.reload()
            assert waits_for_a_move(page) and page.inner_html("#board") == before
            page.select_option("#pace", "0")
    ended = saved_game(page, tmp_path)
    assert ended.done and any(event["text"].startswith(sign) for event in ended.events())


def test_negotiation_both_ways_at_phone_width_with_a_bot_named_like_a_script(page):
    page.set_viewport_size(PHONE)
    start(page, "compost", num_players=2, seat1="generous.py:Generous")
    while waits_for_a_move(page) and not page.is_visible("#trade"):
        click_on(page)
    expect(page.locator("#trade-title")).to_have_text("Seat 1 makes you an offer")
    page.get_by_role("button", name="Accept", exact=True).click()
    expect(page.locator("#log")).to_contain_text("Seat 0 accepts.")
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
    expect(page.locator("#log")).to_contain_text(f"1 {given} for 1 {got}.Seat 1 accepts.")
    expect(page.locator("#board")).to_contain_text("Seat 1 · <script>")
    assert page.get_attribute("#board svg", "width") == "400"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_keyboard_alone_plays_and_a_double_click_plays_once(page):
    start(page, "compost", mode="solo")
    assert waits_for_a_move(page)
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
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#count")).to_have_text("move 2 of 3")
    expect(page.locator("#choices button")).to_have_count(0)


def test_watching_bots_shows_an_agents_probabilities_and_value(page):
    start(page, "farming", num_players=2, seat0="ppo", seat1="ppo")
    assert not waits_for_a_move(page)
    page.click("#first")
    expect(page.locator("#advice")).to_contain_text(
        re.compile(r"ppo_v1 in seat 0\. Value: -?0\.\d\d")
    )
    expect(page.locator("#advice tr")).to_have_text(["roll apple, corn (played)100%"])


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
        for control, count in (("#forth", 1), ("#last", 12), ("#back", 11)):
            page.click(control)
            expect(page.locator("#count")).to_have_text(f"move {count} of 12")
        expect(page.locator("#log")).to_contain_text(NASTY[:25])
        boards.append(page.inner_html("#board"))
        page.goto((tmp_path / "game.html").as_uri())
    assert boards[0] == boards[1]
