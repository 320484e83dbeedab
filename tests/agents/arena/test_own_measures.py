"""What a paper measures besides win rates."""

from pathlib import Path

import pytest

import agents
from agents import arena
from agents.arena.play.referee import play_once_each
from agents.arena.play.schedule import in_each_seat
from agents.registry import ruleset_for

COUNTS = """
def won(game):
    return game.returns > 0

def ragged(game):
    return [1]

def later(game):
    assert game.record()["seed"] == 0
    return game.returns
"""
DUEL = "greedy", "random", "--env", "farming", "--players", 2, "--games", 60, "--workers", 1


class Asker(agents.Bot):
    """Writes out an offer's first action, whether or not its view lists that."""

    def act(self, view):
        if view.table["decision"] == "trade" and not view.partners():
            return 19 if any(view.table["players"][view.seat]["resources"].values()) else 12
        return view.legal_actions[0]


def test_bot_that_never_trades_gains_nothing_from_trade():
    result = arena.evaluate("greedy", "compost", "greedy", 60, gain_from_trade=True)
    assert result["gain_from_trade"] == 0


def test_gain_from_trade_is_what_barring_costs(huerta):
    flags = "heuristic", "--env", "compost", "--gain-from-trade", "--games"
    assert huerta.json("eval", *flags, 6000)["gain_from_trade_ci"][0] > 0
    assert "gain from trade" in huerta.prints("eval", *flags, 6)
    assert "no offers" in huerta.refuses("eval", "greedy", "--env", "farming", "--gain-from-trade")


def test_barred_bot_that_opens_an_offer_by_its_number_has_failed():
    rules, bots = ruleset_for("compost", {}), [Asker(), agents.load("greedy", "compost")]
    with pytest.raises(ValueError, match="barred from trading"):
        list(play_once_each(rules, bots, in_each_seat(rules, 6), 0, barred=(0,)))


def test_own_statistic_has_each_bots_mean_and_interval(huerta):
    Path("mine.py").write_text(COUNTS)
    summary = huerta.json("arena", *DUEL, "--statistic", "mine.py:won")
    for entry in summary["leaderboard"]:
        own = summary["statistic"]["bots"][entry["bot"]]
        assert own["mean_ci"][0] < own["mean"] == pytest.approx(entry["win_rate"])


def test_faulty_statistic_is_named_and_the_games_are_kept(huerta):
    Path("mine.py").write_text(COUNTS)
    assert "for each seat" in huerta.refuses("arena", *DUEL, "--statistic", "mine.py:ragged")
    flags = "arena", *DUEL, "--out", "kept", "--statistic"
    assert "line 9" in huerta.refuses(*flags, "mine.py:later")
    assert huerta.json(*flags, "mine.py:won")["timing"]["games_reused"] == 60
    assert "| bot | won |" in Path("kept/summary.md").read_text()
