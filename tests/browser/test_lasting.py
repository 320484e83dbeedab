"""Games outlast a cut in the network, a restart of the server, and bots that fail."""

import contextlib
import os
import re
import subprocess
import sys

from playwright.sync_api import expect

import farming_env
from tests.browser.steps import click_on, sit_at, start, waits_for_a_move
from tests.helpers import ROOT

FAILING = """
import sys, time
import agents

class RaisesLater(agents.Bot):
    def act(self, view):
        assert view.table["turn"] < 4
        return view.legal_actions[0]

class Exits(agents.Bot):
    def act(self, view):
        sys.exit()

class Hangs(agents.Bot):
    def act(self, view):
        while True:
            try:
                time.sleep(0.05)
            except BaseException:
                pass
"""
NAMES = [f"bots.py:{name}" for name in ("RaisesLater", "Exits", "Hangs")]


@contextlib.contextmanager
def serving(folder, port):
    """Yield the address of a real `huerta serve`, and kill it afterwards."""
    flags = "--port", str(port), "--seed", "1", "--move-time", "2"
    with (
        (folder / "terminal.txt").open("a") as terminal,
        subprocess.Popen(
            [sys.executable, "-m", "huerta", "serve", *NAMES, *flags],
            stdout=subprocess.PIPE,
            stderr=terminal,
            text=True,
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(ROOT)},
        ) as server,
    ):
        try:
            yield re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())
        finally:
            server.kill()


def test_play_resumes_after_requests_were_cut(page):
    page.expects_a_cut = True
    match = sit_at(page, farming_env.Game(0, max_turns=4), *["greedy"] * 4, pace="700")
    page.route("**/api/**", lambda route: route.abort())
    expect(page.locator("#problem")).to_contain_text("does not answer")
    page.select_option("#pace", "0")
    page.unroute("**/api/**")
    assert not waits_for_a_move(page) and match.game.done
    expect(page.locator("#problem")).to_be_hidden()


def test_failing_bots_are_named_and_replaced_and_the_game_outlasts_the_server(blank_page, tmp_path):
    page, page.expects_a_cut = blank_page, True
    (tmp_path / "bots.py").write_text(FAILING)

    def play_until_a_failure():
        while (
            page.wait_for_selector("[data-waits=person], [data-waits=rescue]").get_attribute(
                "data-waits"
            )
            == "person"
        ):
            click_on(page)

    with serving(tmp_path, 0) as address:
        page.goto(address[0])
        start(page, "compost", num_players=4, **{f"seat{n + 1}": s for n, s in enumerate(NAMES)})
        problems = {1: "AssertionError", 2: "tried to exit", 3: "more than 2 seconds"}
        while problems:
            play_until_a_failure()
            seat = int(page.inner_text("#prompt")[-1])
            assert page.inner_text("#prompt") == f"{NAMES[seat - 1]} failed in seat {seat}"
            assert problems.pop(seat) in page.inner_text("#explanation")
            if seat == 1:
                page.click("#retry")
                while (tmp_path / "terminal.txt").read_text().count("error: bot bots.py:Rai") < 2:
                    page.wait_for_timeout(20)
                play_until_a_failure()
            page.select_option("#substitute", "greedy")
            page.click("#hand-over")
            expect(page.locator("#board")).to_contain_text(f"Seat {seat} · greedy_v0")
        assert waits_for_a_move(page)
        board = page.inner_html("#board")
        page.click("#keep")
        expect(page.locator("#open li")).to_have_count(1)
    terminal = (tmp_path / "terminal.txt").read_text()
    assert all(line in terminal for line in ("sys.exit()", "time.sleep(0.05)", "assert view.table"))

    page.click("#open a")
    with serving(tmp_path, address[1]):
        assert waits_for_a_move(page) and page.inner_html("#board") == board
        expect(page.locator("#save")).to_be_hidden()
        moves = page.inner_text("#count")
        page.keyboard.press("1")
        expect(page.locator("#count")).not_to_have_text(moves)
        page.goto("about:blank")
