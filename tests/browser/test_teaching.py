"""The table teaches the game, explains its end, and lets nothing pass unseen."""

import itertools
import re

from playwright.sync_api import expect

import compost_env
import farming_env
from tests.browser.steps import PHONE, choose, sit_at, waits_for_a_move
from tests.helpers import play_randomly, played


def options_of(page, name):
    return page.locator(f"[name={name}] option").all_inner_texts()


def test_lobby_has_a_word_on_each_mode_variant_and_bot(page):
    choose(page, mode="coop", predator="toad", seat1="greedy")
    for words in ("win or lose as a team", "may hold more than 5", "composts whatever scores most"):
        expect(page.locator("#new-game small").filter(has_text=words)).to_have_count(1)
    expect(page.locator("#goal")).to_contain_text("The team loses if")


def test_lobby_offers_only_what_goes_together(page):
    choose(page, num_players=5, secret_menu="hard", mode="coop")
    assert options_of(page, "num_players") == ["2", "3", "4"]
    assert page.input_value("[name=num_players]") == "4"
    assert options_of(page, "secret_menu") == options_of(page, "max_offers_per_turn") == []
    page.get_by_role("button", name="Start").click()
    assert waits_for_a_move(page)
    page.click("#leave")
    choose(page, "farming", num_players=2, seat1="optimal")
    choose(page, num_players=4)
    assert "optimal" not in options_of(page, "seat1")


def test_you_keep_a_seat_at_a_smaller_table(page):
    choose(page, seat2="you", num_players=2)
    assert [page.input_value(f"[name=seat{n}]") for n in (0, 1)] == ['"td"', "null"]
    choose(page, mode="solo")
    assert page.input_value("[name=seat0]") == "null"


def test_table_has_the_rules_the_decision_and_a_legend(page):
    game = compost_env.Game(0, predator="toad", secret_menu=True)
    while game.view().table["decision"] != "anchor":
        game.step(game.legal_actions()[0])
    sit_at(page, game, *[None if seat == game.seat else "greedy" for seat in range(3)])
    for topic, text in game.ruleset.guide.rules(game.view().table).items():
        assert f"{topic}: {text}" in game.view().prompt()
        expect(page.locator("#rules")).to_contain_text(f"{topic}{text}")
    expect(page.locator("#explanation")).to_contain_text("The change stays with that organic")
    marks = [mark.inner_html() for mark in page.locator("#legend svg").all()]
    assert len(set(marks)) == len(marks) > 8


def test_a_team_sees_its_dangers_then_why_it_lost_a_review_and_a_new_game(page):
    games = (played(compost_env.Game(seed, mode="coop"), seed) for seed in range(99))
    game = next(game for game in games if "nothing from its menu" in game.render())
    sit_at(page, game, None, "greedy", "greedy")
    expect(page.locator("#reasons")).to_contain_text("composted nothing from its menu")
    expect(page.locator("#standings")).to_contain_text(re.compile(r"Seat 0 · you.*from menus"))
    page.click("#ask-review")
    expect(page.locator("#review polyline")).to_have_count(1)
    expect(page.locator("#review")).to_contain_text("Your costliest moves")
    move = (link := page.locator("#review button").first).inner_text()
    link.click()
    expect(page.locator("#count")).to_contain_text(f"{move} of")
    expect(page.locator("#dangers li")).to_have_count(2)
    page.click("#last")
    page.click("#again")
    expect(page.locator("#count")).to_have_text("move 0 of 0")
    again = list(page.lobby.matches.values())[1]
    assert again.ruleset.cooperative and again.names == ["you", "greedy_v0", "greedy_v0"]


def test_a_forced_move_is_shown_with_its_dice_and_reason_and_stepping_reaches_it(page):
    position = {"bin": [["avocado pit"], [], [], [], [], []], "players": [{}, {}, {}]}
    match = sit_at(page, compost_env.Game(0, position), None, "greedy", "greedy", pace="1500")
    page.keyboard.press("1")
    for _ in range(2):
        expect(page.locator("#explanation")).to_have_text("You cannot afford a card.")
        expect(page.locator("#board")).to_contain_text(re.compile("turn 0 .*Seat 0 rolled"))
        page.keyboard.press("End")
        expect(page.locator("#slider")).not_to_have_value("1")
        page.locator("#slider").fill("1")
    assert match.steps[1].forced == 0


def test_two_rolls_running_by_one_seat_are_two_trays(page):
    def second_rolls():
        for seed in range(200):
            game = farming_env.Game(seed, num_players=3, ending="last_standing")
            for _ in play_randomly(game, seed):
                table, events = game.sight()
                rolls = [*itertools.takewhile(lambda event: event["kind"] == "roll", events[::-1])]
                ends = [at for at, roll in enumerate(rolls) if roll["last"]]
                if table["faces"] and ends[1:] and rolls[ends[1]]["seat"] == rolls[0]["seat"]:
                    yield game, ends[1]

    game, dice = next(second_rolls())
    sit_at(page, game, *[None if seat == game.seat else "greedy" for seat in range(3)])
    expect(page.locator("[data-key=tray] [data-key^=die]")).to_have_count(dice)


def test_on_a_phone_your_hand_lies_by_the_cards_and_a_covered_cost_is_shown(page):
    page.set_viewport_size(PHONE)
    position = {"bin": [["avocado pit", "tomato"], [], [], [], [], []], "players": [{}] * 5}
    game = compost_env.Game(0, position | {"turn": 4, "turn_of": 4}, num_players=5)
    sit_at(page, game, *["greedy"] * 4, None)
    hand, card = (
        page.locator(f"[data-key='{key}']").bounding_box() for key in ("seat 4", "card 0")
    )
    assert 0 <= card["y"] - (hand["y"] + hand["height"]) < 60
    shown = page.locator("[data-key='under 0'] text").all_text_contents()
    assert [each for each in shown if each.isdigit()][-3:] == ["2", "2", "3"]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
