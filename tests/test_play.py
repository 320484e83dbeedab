"""`huerta play` in the terminal."""

import io
import json

import pytest

import agents
import compost_env
from agents.registry import recorded_game
from huerta.table import offers
from huerta.table.advice import hint
from tests.helpers import NASTY_BOX, every_table

TRADING = {
    "players": [
        {"resources": {"dry": 4, "wet": 1, "oxygen": 8}},
        {"resources": {"wet": 3, "oxygen": 2}},
        {"resources": {"dry": 1}},
    ],
    "bin": [["tomato"], [], [], [], [], []],
}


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
    assert "seat 1: you" in printed


def test_mistyped_choices_ask_again_and_change_nothing(play):
    typed = [
        "",
        "0",
        "99",
        "-1",
        "1.5",
        "²",
        "roll it",
        "offer",
        "offer 9 dry for wet to 1",
        "hint",
    ]
    printed = play([*typed, "quit"], "random", "--env", "compost", "--seed", 1, "--out", "a.json")
    assert (printed.count("is no choice"), printed.count("Not played")) == (7, 2)
    assert "heuristic_v0 would stop trading and roll" in printed
    assert recorded_game("a.json").record()["actions"] == []


def test_leaving_saves_the_game_and_resume_goes_on_with_a_typed_offer(play, huerta, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(compost_env.Game(0, TRADING).record()))
    printed = play(["Offer 2 dry and 1 oxygen for wet to seat 1"], "greedy", "--resume", "a.json")
    assert "Seat 0 offers seat 1 2 dry, 1 oxygen for 1 wet.\n  Seat 1 declines." in printed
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


@pytest.mark.parametrize(
    "line",
    ["offer 2 dry for 1 wet to seat 1", "to 1: 2d for w", "seat 1 give dry + dry get 1 WET."],
)
def test_offer_is_read_as_people_type_it(line):
    assert offers.parse(line, compost_env.Game(0, TRADING).view()) == (1, {"dry": 2}, {"wet": 1})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 dry for 1 wet", "like this"),
        ("2 dry for 1 wet to 0", "cannot make an offer to seat 0 now; you can to seat 1 or 2"),
        ("5 dry for 1 wet to 1", "seat 0 has only 4 dry"),
        ("1 dry for 2 oxygen to 1", "seat 0 may not hold more than 9 oxygen"),
        ("1 wet for 2 wet to 1", "both sides"),
        ("0 dry for 1 wet to 1", "at least one"),
        ("1 gold for 1 wet to 1", "unknown resource 'gold'"),
        ("-1 dry for 1 wet to 1", "not an amount"),
    ],
)
def test_offer_that_the_rules_forbid_says_why(line, message):
    view = compost_env.Game(0, TRADING).view()
    with pytest.raises(ValueError, match=message):
        offers.steps(offers.parse(line, view), view)


def test_hint_tells_a_whole_offer_as_it_can_be_typed():
    game, bot = compost_env.Game(0), agents.load("heuristic", "compost", 0)
    while (action := bot.act(game.view())) not in offers.partners(game.view()).values():
        game.step(action)
    for step in offers.steps(offers.parse(hint(bot, game.view()), game.view()), game.view()):
        game.step(step)
    assert bot.act(game.view()) == compost_env.actions.ACCEPT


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
