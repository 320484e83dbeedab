"""The browser table in a headless browser. Its server runs in a thread of the tests' process."""

import contextlib
import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from agents.registry import ruleset_for
from huerta.table.web.app import make_app
from huerta.table.web.lobby import Lobby
from tests.browser.steps import BOTS
from tests.helpers import needs

CUT = "Failed to load resource: net::ERR_"


@pytest.fixture(scope="package")
def browser():
    """With HUERTA_BROWSER=firefox, the tests drive a stock Firefox over WebDriver BiDi."""
    wanted = os.environ.get("HUERTA_BROWSER", "chromium")
    names = (wanted + end for end in ("", "-browser", "-esr"))
    program = next(filter(None, map(shutil.which, names)), None)
    needs(program, f"the browser tests need {wanted} on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if wanted == "firefox":
            offline = {
                "channel": "moz-firefox",
                "firefox_user_prefs": {"network.dns.disabled": True},
            }
        else:
            offline = {"args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}
        yield getattr(playwright, wanted).launch(executable_path=program, **offline)


@pytest.fixture(scope="package")
def table(tmp_path_factory):
    """Yield the lobby and its address."""
    folder = tmp_path_factory.mktemp("table")
    (folder / "table_bots.py").write_text(BOTS)
    with contextlib.chdir(folder):
        lobby = Lobby(ruleset_for("compost", {}), [f"{folder}/table_bots.py:Generous"], 1)
    server = uvicorn.Server(uvicorn.Config(make_app(lobby, ["127.0.0.1"]), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        yield lobby, f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture
def blank_page(browser):
    """It must log no error, and ask nobody but the server for anything."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(120_000)  # the server may have to compile
    page.expects_a_cut = page.expects_a_refusal = False

    def heard(said):
        is_cut = page.expects_a_cut and said.text.startswith(CUT)
        is_refusal = page.expects_a_refusal and "status of 400" in said.text
        if said.type == "error" and not (is_cut or is_refusal):
            faults.append(said.text)

    page.on("console", heard)
    page.on("pageerror", lambda error: faults.append(error))
    own = "http://127.0.0.1:", "file:"
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def page(blank_page, table):
    """The page shows the lobby of an empty table, and has that table as `lobby`."""
    blank_page.lobby, blank_page.address = table
    blank_page.lobby.matches.clear()
    blank_page.goto(blank_page.address)
    return blank_page
