"""The next move is in sight at every size of screen, and nothing on the table is unexplained."""

import re
import threading

import pytest
from playwright.sync_api import expect

import agents
import compost_env
import farming_env
from huerta.table.match import Match
from tests.browser.steps import PHONE, choose, sit_at, start, waits_for_a_move
from tests.compost_positions import FOUR, LETTUCE_MENU, TOMATO_MENU, TRADING, game_at, player
from tests.helpers import played

SIDEWAYS = {"width": 800, "height": 360}
SIZES = [{"width": 1280, "height": 800}, {"width": 860, "height": 800}, PHONE, SIDEWAYS]
every_size = pytest.mark.parametrize(
    "size", SIZES, ids=lambda size: "{width}x{height}".format(**size)
)


def in_sight(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)


@every_size
def test_a_new_game_opens_at_the_top_with_its_prompt_and_a_move_in_sight(page, size):
    page.set_viewport_size(size)
    choose(page, "compost", seat1="greedy", seat2="greedy")
    page.get_by_role("button", name="Start").click()
    assert waits_for_a_move(page) and page.evaluate("scrollY") == 0
    in_sight(page.locator("#prompt"))
    in_sight(page.locator("#choices button").first)


@every_size
def test_an_offer_its_answer_and_the_next_choices_are_in_sight(page, size):
    page.set_viewport_size(size)
    sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    page.evaluate("scrollTo(0, 0); choices.scrollTop = 99")
    page.get_by_role("button", name="make an offer").click()
    in_sight(page.locator("#trade-title"))
    in_sight(page.get_by_role("button", name="Send the offer"))
    page.get_by_label("give dry").fill("1")
    page.get_by_label("get wet").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_have_text("Seat 1 declines seat 0's offer.")
    assert waits_for_a_move(page) and page.evaluate("choices.scrollTop") == 0
    for each in [page.locator("#answer"), *page.locator("#choices button").all()[:4]]:
        in_sight(each)


def test_the_move_that_loses_is_marked_and_asks_first_and_a_covered_card_keeps_its_ribbon(page):
    players = [player(9, 9, 9, composted=FOUR, menu=LETTUCE_MENU), player(menu=TOMATO_MENU)]
    game = game_at(players, {"mode": "coop"}, bin=[["tomato", "lemon"]], decision="compost")
    match = sit_at(page, game, None, "greedy")
    expect(page.locator("[data-key='under 0']")).to_contain_text("on seat 1's menu")
    expect(page.locator("#choices .loses")).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.click("[data-key='card 0']")
    assert waits_for_a_move(page) and not match.actions
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="This loses the game").press("Enter")
    expect(page.locator("#headline")).to_contain_text("The team has lost")
    expect(page.locator("#standings th")).to_have_text(["player", "points"])


def test_a_game_that_cannot_be_won_says_so_at_the_table_and_in_the_lobby(page):
    players = [player(composted=TOMATO_MENU, menu=LETTUCE_MENU), player(menu=TOMATO_MENU)]
    sit_at(page, game_at(players, {"mode": "coop"}), None, "greedy")
    expect(page.locator("#dangers")).to_contain_text("can no longer win: seat 1")
    expect(page.locator("#board")).to_contain_text("No win is left")
    sit_at(page, played(farming_env.Game(0)), None, *["greedy"] * 3)
    page.click("#leave")
    facts = r"20\d\d.* · Seat \d has won", r"20\d\d.* · mode: coop · .*no longer be won"
    expect(page.locator("#open small")).to_have_text([*map(re.compile, facts)])


def test_the_legend_explains_strips_dice_powers_and_menus(page):
    sit_at(
        page,
        compost_env.Game(0, secret_menu=True, menu_points=3, bug_powers=True),
        None,
        "greedy",
        "greedy",
    )
    for words in (
        "A strip under",
        "The plain die",
        "The abundance die",
        "bug's power",
        "3 more points",
    ):
        expect(page.locator("#legend")).to_contain_text(words)


def test_changing_the_mode_and_back_keeps_the_other_choices(page):
    choose(page, num_players=5, secret_menu="hard", max_offers_per_turn=1, seat4="greedy")
    choose(page, mode="solo")
    choose(page, mode="competitive")
    chosen = (
        page.input_value(f"[name={name}]")
        for name in ("num_players", "secret_menu", "max_offers_per_turn", "seat4")
    )
    assert list(chosen) == ["5", '"hard"', "1", '"greedy"']


class Slow(agents.Bot):
    def __init__(self):
        self.go_on = threading.Event()

    def act(self, view):
        self.go_on.wait()
        return view.legal_actions[0]


def test_a_slow_bot_that_answers_during_a_pause_is_no_longer_thinking(page):
    match = Match(farming_env.Game(0, num_players=2), [slow := Slow(), None])
    page.goto(f"{page.address}#{page.lobby.open(match)}")
    expect(page.locator("#prompt")).to_contain_text("still thinking")
    page.click("#run")
    expect(page.locator("#run")).to_have_text("Play")
    page.wait_for_timeout(1700)  # the request that waited for the bot gives up
    slow.go_on.set()
    expect(page.locator("#prompt")).to_have_text("Paused")


def test_a_slow_adviser_shows_nothing_of_an_earlier_position(page):
    start(page, "compost", seat1="greedy", seat2="greedy")
    page.select_option("#adviser", "heuristic")
    expect(page.locator("#advice")).to_contain_text("stop trading and roll")
    page.route("**/advice?*", lambda route: None)
    page.locator("#choices button").first.click()
    expect(page.locator("#advice")).to_have_text("heuristic is thinking…")
