"""What a person does at the browser table."""

import json

from agents.registry import recorded_game
from huerta.table.match import Match
from tests.helpers import NASTY

PHONE = {"width": 390, "height": 800}
PIECES = "#board [role=button][aria-pressed=false]:not([data-key^=seat])"
BOTS = f"""
import agents

class Generous(agents.Bot):
    label = {NASTY!r}

    def act(self, view):
        if view.offers() and not view.table["offers_opened"]:
            return view.offers()[0].actions
        return view.legal_actions[0]
"""


def own_bot(page):
    return page.lobby.menu()["games"][0]["bots"][-1]


def choose(page, game=None, **fields):
    for name, label in ({"game": game} | fields).items():
        page.wait_for_selector("#new-game[aria-busy=false]")
        if name != "game":
            page.select_option(f"[name={name}]", label=str(label))
        elif game:
            page.select_option("#game", game)
    page.wait_for_selector("#new-game[aria-busy=false]")


def start(page, game, **fields):
    choose(page, game, **fields)
    page.get_by_role("button", name="Start").click()
    page.select_option("#pace", "0")


def sit_at(page, game, *bots, pace="0"):
    """Open a game as it stands. The person has the seats whose bot is None."""
    match = Match(game, [bot and page.lobby.bot(bot, game.ruleset.name) for bot in bots])
    match.sources = list(bots)
    page.goto(f"{page.address}#{page.lobby.open(match)}")
    page.wait_for_selector("#table:not([data-waits=server])")
    page.select_option("#pace", pace)
    return match


def waits_for_a_move(page):
    table = page.wait_for_selector("#table:is([data-waits=person], [data-waits=null])")
    return table.get_attribute("data-waits") == "person"


def click_on(page):
    """Click the last piece that can be clicked, and a button only where there is none."""
    if page.is_visible("#trade"):
        page.get_by_role("button", name="Decline", exact=True).click()
    elif page.locator("#board:has([aria-pressed=true]) [data-key^=pile][role=button]").count():
        page.locator("[data-key^=pile][role=button]").last.click(position={"x": 12, "y": 12})
    elif page.locator(PIECES).count():
        page.locator(PIECES).last.click(position={"x": 12, "y": 22})
    else:
        page.locator("#choices button").first.click()


def saved_game(page):
    assert page.is_visible("#save")
    text = page.evaluate("fetch(save.href).then((answer) => answer.text())")
    return recorded_game(json.loads(text))
