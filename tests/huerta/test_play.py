"""`huerta play` in the terminal."""

import io
import json

import pytest

import agents
import compost_env
from agents.registry import recorded_game
from huerta.table.advice import hint
from tests.compost_positions import TRADING
from tests.helpers import NASTY_BOX, every_table


@pytest.fixture
def play(huerta, monkeypatch):
    def typing(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return huerta.prints("play", "--hints", "heuristic", *arguments)

    return typing


@every_table
def test_whole_game_in_the_last_seat_leaves_its_record(play, tmp_path, name, options):
    flags = [word for pair in options.items() for word in ("--option", "{}={}".format(*pair))]
    printed = play(["1"] * 2000, "greedy", "--env", name, "--seat", 1, "--seed", 3, *flags)
    [file] = (tmp_path / "games").iterdir()
    assert recorded_game(file).done and f"huerta replay games/{file.name}" in printed
    assert "seat 1: you" in printed and recorded_game(file).names[1] == "you"
    assert recorded_game(file).render().splitlines()[-1] in printed


def test_mistyped_choices_ask_again_and_change_nothing(play):
    typed = [
        "",
        "0",
        "99",
        "-1",
        "1.5",
        "²",
        "roll or trade it",
        "offer",
        "offer 9 dry for wet to 1",
        "hint",
    ]
    printed = play([*typed, "quit"], "random", "--env", "compost", "--seed", 1, "--out", "a.json")
    assert (printed.count("is no choice"), printed.count("Not played")) == (7, 9)
    assert "heuristic_v0 would stop trading and roll" in printed
    assert recorded_game("a.json").record()["actions"] == []


def test_leaving_saves_the_game_and_resume_goes_on_with_a_typed_offer(play, huerta, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(compost_env.Game(0, TRADING).record()))
    printed = play(["Offer 2 dry and 1 oxygen for wet to seat 1"], "greedy", "--resume", "a.json")
    assert "Seat 0 offers 2 dry, 1 oxygen for 1 wet to seat 1.\n  Seat 1 declines" in printed
    assert recorded_game("a.json").record()["actions"] == [19, 23, 23, 25, 27, 29, 32]
    assert "huerta play greedy --seat 0 --resume a.json" in printed
    assert "exists already" in huerta.refuses("play", "--env", "compost", "--out", "a.json")


def test_a_bot_that_fails_is_named_and_the_game_is_saved(huerta, tmp_path):
    (tmp_path / "bad.py").write_text(
        "import agents\nclass Bad(agents.Bot):\n    def act(self, view):\n        return 1 / 0"
    )
    status, _, err = huerta.run("play", "bad.py:Bad", "--env", "farming", "--seat", 1, "--out", "a")
    assert (status, "bad.py:Bad: ZeroDivisionError" in err) == (2, True)
    assert recorded_game("a").record()["actions"] == []


def test_hint_tells_a_whole_offer_as_it_can_be_typed():
    game, bot = compost_env.Game(0), agents.load("heuristic", "compost", 0)
    while (action := bot.act(game.view())) not in game.view().partners().values():
        game.step(action)
    for step in game.view().parse(hint(bot, game.view())):
        game.step(step)
    assert bot.act(game.view()) == compost_env.rules.actions.ACCEPT


def test_hint_is_to_roll_if_the_bot_would_drop_its_last_offer():
    class Dithering(agents.Bot):
        def act(self, view):
            return view.legal_actions[-1]

    position = {"players": [{"resources": {"dry": 1}}, {"resources": {"wet": 1}}]}
    view = compost_env.Game(0, position, num_players=2).view()
    assert hint(Dithering(), view) == "stop trading and roll"


def test_names_send_no_escapes_to_the_terminal(play, tmp_path):
    (tmp_path / "box.json").write_text(json.dumps(NASTY_BOX))
    options = "--option", "components=box.json", "--option", "bug_powers=true"
    printed = play(["hint", "1"] * 30, "greedy", "--env", "compost", "--seed", 0, *options)
    assert "\\x1b[31m" in printed and "\x1b" not in printed
