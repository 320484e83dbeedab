"""A slip of the hand costs no move, no draft and no game."""

import time

from playwright.sync_api import expect

import compost_env
import farming_env
from tests.browser.steps import PHONE, sit_at, waits_for_a_move
from tests.compost_positions import TRADING
from tests.helpers import played

RICH = {"resources": {"dry": 5, "wet": 5, "oxygen": 5}}


def click_twice(page, button, between):
    """The second click of a double click comes once the page has changed."""
    box = button.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 10)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        between()


def test_a_double_click_on_roll_leaves_the_compost_to_decide(page):
    game = compost_env.Game(0, TRADING | {"players": [RICH] * 3})
    match = sit_at(page, game, None, "greedy", "greedy")
    asked = expect(page.locator("#explanation"))
    click_twice(page, page.locator("#choices button").first, lambda: asked.to_contain_text("Pay"))
    assert waits_for_a_move(page) and match.actions == [12]


def test_close_asks_first_and_a_double_click_closes_one_game(page):
    for game in (farming_env.Game(0), played(farming_env.Game(1)), played(farming_env.Game(2))):
        sit_at(page, game, None, *["greedy"] * 3)
    page.click("#leave")
    buttons = page.locator("#open button")
    expect(buttons).to_have_count(3)
    click_twice(page, buttons.first, lambda: expect(buttons).to_have_count(2))
    questions = []
    for answer, left in (("dismiss", 2), ("accept", 1)):
        page.keyboard.press("Tab")
        buttons.last.focus()
        page.once("dialog", lambda d, a=answer: (questions.append(d.message), getattr(d, a)()))
        page.keyboard.press("Enter")
        expect(buttons).to_have_count(left)
        assert len(page.lobby.matches) == left
    assert len(questions) == 2 and "still in play" in questions[0]


def test_digits_answer_an_offer_and_space_does_not(page):
    game = compost_env.Game(0, TRADING | {"turn": 1, "turn_of": 1})
    for action in next(offer for offer in game.view().offers() if offer.partner == 0).actions:
        game.step(action)
    match = sit_at(page, game, None, "greedy", "greedy")
    expect(page.locator("#trade-title")).to_have_text("Seat 1 makes you an offer")
    before = len(match.actions)
    for key in (" ", "Enter", "2"):
        page.keyboard.press(key)
    expect(page.locator("#log")).to_contain_text("Seat 0 declines")
    assert match.actions[before] == compost_env.rules.actions.ACCEPT + 1


def test_a_draft_outlasts_a_reload_and_a_turn_of_the_phone_and_says_its_limits(page):
    sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    page.get_by_role("button", name="make an offer… (3 left)").click()
    page.get_by_label("give dry").fill("2")
    page.get_by_label("get oxygen").fill("2")
    expect(page.locator("#trade-note")).to_have_text(
        "The oxygen is a whole number from 0 to 1: the cap is 9."
    )
    page.select_option("#partner", "2")
    expect(page.locator("#terms small")).to_have_text(["they have none"] * 2)
    page.set_viewport_size(PHONE)
    expect(page.locator("#board > svg")).to_have_attribute("width", "400")
    for _ in range(2):
        expect(page.get_by_label("give dry")).to_have_value("2")
        expect(page.locator("#partner")).to_have_value("2")
        expect(page.locator("#trade-title")).to_have_text("Make an offer (3 left this turn)")
        page.reload()
    expect(page.locator("#trade")).to_be_visible()
    page.set_viewport_size({"width": 800, "height": 390})
    expect(page.locator("#trade")).to_be_visible()
    expect(page.get_by_label("give dry")).to_have_value("2")
    page.get_by_role("button", name="Cancel").click()
    page.reload()
    assert waits_for_a_move(page) and not page.is_visible("#trade")


def test_a_click_on_a_token_in_the_target_pile_moves_the_picked_one_there(page):
    game = farming_env.Game(0)

    def move_onto_a_token():
        gestures = game.ruleset.pictures().gestures(game.view().table, game.legal_actions())
        tokens = {each.keys[0] for each in gestures.values()}
        for action, (keys, *_) in gestures.items():
            for other in tokens - {keys[0]}:
                if keys[-1].split()[-1] == other.split()[1]:
                    return action, keys[0], other
        return None

    while game.view().table["decision"] != "crop face" or not move_onto_a_token():
        game.step(game.legal_actions()[0])
    match = sit_at(page, game, *[None if seat == game.seat else "greedy" for seat in range(4)])
    before, (action, token, in_target) = len(match.actions), move_onto_a_token()
    page.click(f"[data-key='{token}']")
    with page.expect_response("**/moves"):
        page.click(f"[data-key='{in_target}']")
    assert match.actions[before] == action


def test_keys_step_and_pause_from_the_slider_and_the_adviser_and_quick_presses_add_up(page):
    match = sit_at(page, played(farming_env.Game(0)), None, *["greedy"] * 3, pace="1500")
    last, slider = len(match.steps) - 1, expect(page.locator("#slider"))
    press = 'new KeyboardEvent("keydown", { key: "ArrowLeft", bubbles: true })'
    page.evaluate(f"() => {{ for (const _ of Array(6)) document.body.dispatchEvent({press}) }}")
    expect(page.locator("#log li")).to_have_count(match.steps[last - 6].lines)
    page.select_option("#adviser", "greedy")
    for step, place in enumerate(("#slider", "#adviser"), last - 5):
        page.press(place, "ArrowRight")
        slider.to_have_value(str(step))
        for label in ("Pause", "Play"):
            page.press(place, "p")
            expect(page.locator("#run")).to_have_text(label)
    assert page.input_value("#adviser") == "greedy"


def press_twice(page, key, changed):
    """The second press comes once the page has changed, and bears a time just after the first's."""
    session, now = page.context.new_cdp_session(page), time.time()
    for delay in (0, 0.15):
        press = {"key": key, "text": "\r" if key == "Enter" else key, "timestamp": now + delay}
        for kind in ("keyDown", "keyUp"):
            session.send("Input.dispatchKeyEvent", {"type": kind} | press)
        changed()


def test_a_double_key_press_leaves_the_compost_to_decide_and_declining_has_its_line(page):
    match = sit_at(
        page, compost_env.Game(0, TRADING | {"players": [RICH] * 3}), None, "greedy", "greedy"
    )
    page.focus("#prompt")
    press_twice(page, "1", lambda: expect(page.locator("#explanation")).to_contain_text("Pay"))
    assert waits_for_a_move(page) and match.actions == [12]
    page.get_by_role("button", name="decline to compost").click()
    expect(page.locator("#log")).to_contain_text("Seat 0 declines to compost.")


def test_play_again_pressed_twice_opens_one_game(page):
    sit_at(page, played(farming_env.Game(0)), None, *["greedy"] * 3)
    page.evaluate("again.click(); again.click()")
    expect(page.locator("#ending")).to_be_hidden()
    assert waits_for_a_move(page) and len(page.lobby.matches) == 2


def test_a_move_from_a_stale_tab_is_refused_in_words(page):
    match = sit_at(
        page, compost_env.Game(0, TRADING | {"players": [RICH] * 3}), None, "greedy", "greedy"
    )
    match.play(12)
    page.locator("#choices button").nth(2).click()
    expect(page.locator("#problem")).to_contain_text("perhaps in another tab")
    expect(page.locator("#explanation")).to_contain_text("Pay")
    assert match.actions == [12]


def test_a_digit_in_a_list_plays_no_move(page):
    match = sit_at(page, compost_env.Game(0, TRADING), None, "greedy", "greedy")
    page.press("#adviser", "1")
    assert waits_for_a_move(page) and not match.actions
