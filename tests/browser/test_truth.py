"""The page says only what is true, and for only as long as it is."""

import pytest
from playwright.sync_api import expect

import compost_env
import farming_env
from tests.browser.steps import PHONE, choose, own_bot, sit_at, waits_for_a_move
from tests.browser.test_in_sight import in_sight
from tests.compost_positions import FOUR, LETTUCE_MENU, TOMATO_MENU, TRADING, game_at, player
from tests.helpers import played

SIX_CARDS = [[name] for name in ("tomato", "lemon", "twigs", "lettuce", "orange", "eggshell")]


def offer_dry_for_wet(page):
    page.get_by_role("button", name="make an offer").click()
    page.get_by_label("give dry").fill("1")
    page.get_by_label("get wet").fill("1")
    page.keyboard.press("Enter")


def test_declining_is_marked_when_the_deck_is_too_short_and_then_the_team_is_told(page):
    players = [
        player(composted=["tomato"], menu=TOMATO_MENU),
        player(9, 9, 9, composted=FOUR, menu=LETTUCE_MENU),
    ]
    where = {"bin": [["lemon"]], "deck": ["twigs"], "turn": 1, "decision": "compost"}
    sit_at(page, game_at(players, {"mode": "coop"}, **where), None, None, pace="1500")
    expect(page.locator("#choices button:has(.loses)")).to_contain_text("decline")
    expect(page.locator("#dangers li")).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="This loses the game").click()
    expect(page.locator("#dangers")).to_contain_text("can no longer win, whatever")
    expect(page.locator("#choices .loses")).to_have_count(0)
    page.select_option("#pace", "0")
    while waits_for_a_move(page):
        page.keyboard.press("Escape")  # so that the next digit is no double press
        with page.expect_response("**/moves"):
            page.locator("#choices button").first.press("Enter")
    expect(page.locator("#log li").last).to_contain_text("The team loses.")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "This ends the game, and you lose."),
        ({"secret_menu": True}, "This ends the game while you are behind."),
        ({"last_round": True}, "This begins the last round while you are behind."),
    ],
)
def test_a_fifth_organic_that_leaves_you_behind_is_marked(page, options, words):
    rival = player(composted=["twigs", "orange", "lemon", "eggshell"])
    players = [player(9, 9, 9, composted=FOUR), rival]
    sit_at(page, game_at(players, options, bin=[["tomato"]], decision="compost"), None, "greedy")
    expect(page.locator("#choices .loses")).to_have_text(words)


def test_the_last_round_is_announced_above_the_choices(page):
    players = [player(4), player(composted=[*FOUR, "lemon"])]
    sit_at(page, game_at(players, {"last_round": True}), None, "greedy")
    expect(page.locator("#notice")).to_have_text("The last round has 1 turn left.")


def test_a_move_whose_reply_was_lost_is_not_denied(page):
    page.expects_a_cut = True
    sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    page.route("**/moves", lambda route: (route.fetch(), route.abort()), times=1)
    offer_dry_for_wet(page)
    expect(page.locator("#answer")).to_have_text("Seat 1 declines seat 0's offer.")
    expect(page.locator("#problem")).to_be_hidden()


def test_an_answer_does_not_stand_above_the_bots_next_offer(page):
    game = game_at([player(4, 1, 8), player(0, 3, 2)], {"max_offers_per_turn": 1})
    match = sit_at(page, game, None, own_bot(page))
    match.play(match.game.view().offers()[0].actions)
    match.play_bot()
    assert match.answer(len(match.lines)) == "Seat 1 accepts seat 0's offer."
    while match.game.view().table["decision"] != "answer offer":
        match.extend(match.game.legal_actions()[:1]) if match.game.seat == 0 else match.play_bot()
    page.reload()
    expect(page.locator("#trade-title")).to_have_text("Seat 1 makes you an offer")
    expect(page.locator("#answer")).to_be_hidden()


def test_the_banner_about_the_disk_goes_when_games_are_kept_again(page, monkeypatch):
    class Store:
        problem = "Games are not being kept: No space left on device."

        def save(self, key, match):
            pass

    monkeypatch.setattr(page.lobby, "store", store := Store())
    sit_at(page, played(farming_env.Game(0)), None, *["greedy"] * 3)
    expect(page.locator("#unsaved")).to_be_visible()
    store.problem = None
    page.click("#back")
    expect(page.locator("#unsaved")).to_be_hidden()


def test_a_team_is_offered_no_counter_offers(page):
    choose(page, "compost", mode="coop")
    expect(page.locator("[name=counter_offers]")).to_have_count(0)


def test_on_a_phone_the_form_leaves_the_cards_and_the_choices_leave_the_piles(page):
    def bottom_of(selector):
        boxes = (each.bounding_box() for each in page.locator(selector).all())
        return max(box["y"] + box["height"] for box in boxes)

    page.set_viewport_size(PHONE)
    sit_at(page, compost_env.Game(0, TRADING | {"bin": SIX_CARDS}), None, "greedy", "greedy")
    page.get_by_role("button", name="make an offer").click()
    assert bottom_of("[data-key^='card ']") <= page.locator("#trade").bounding_box()["y"]
    in_sight(page.locator("[data-key='card 0']"))
    sit_at(page, farming_env.Game(0, num_players=6), None, *["greedy"] * 5)
    expect(page.locator("[data-key^='pile ']")).to_have_count(7)  # with the bank
    assert bottom_of("[data-key^='pile ']") <= page.locator("#decision").bounding_box()["y"]


def test_eight_choices_fit_a_laptop_and_a_long_error_leaves_retry_in_sight(page):
    class Wordy(page.lobby.bot("greedy", "farming").__class__):
        def act(self, view):
            raise RuntimeError("long " * 3000)

    page.set_viewport_size({"width": 1280, "height": 800})
    match = sit_at(page, farming_env.Game(0, num_players=6), None, *["greedy"] * 5)
    in_sight(page.locator("#choices button").nth(7))
    match.hand_over(0, Wordy("farming"))
    page.reload()
    in_sight(page.locator("#retry"))
