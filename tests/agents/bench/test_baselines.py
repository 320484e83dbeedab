"""The second suite: its shipped baselines, gaps, held-out members and gain from trade."""

import pytest

import agents
from agents.arena.play import referee
from agents.bench import report, suite
from agents.bots.population import TEST_V1, TRAIN_V1
from agents.registry import entry_for
from tests.helpers import every_game

FEW = {"games": 36, "workers": 1, "tracks": ["seen", "new opponents"]}


@pytest.fixture(scope="module")
def greedy():
    return agents.bench.run({"mine": ["greedy_v0"]}, "compost", baselines=False, **FEW)


def test_short_benchmark_meets_the_deals_and_the_members_that_the_baselines_met(greedy):
    shipped = agents.bench.run([], "compost", **FEW)
    [kept] = (each for each in shipped["baselines"] if each["name"] == "greedy_v0")
    now, then = (each["tracks"]["seen"]["anchors"] for each in (greedy, shipped))
    assert now == pytest.approx(then, abs=0.03) and shipped["games"] == 0
    met = (each["tracks"]["new opponents"]["members"] for each in (greedy["methods"][0], kept))
    now, then = ({name: row["games"] for name, row in each.items()} for each in met)
    assert now == then and len(now) == 9


def test_baselines_have_five_seeds_and_need_no_game(monkeypatch):
    monkeypatch.setattr(referee.Referee, "run", lambda *_: pytest.fail("a game was played"))
    result = agents.bench.run([], "compost")
    runs = {each["name"]: len(each["runs"]) for each in result["baselines"]}
    assert result["suite"] == "compost_v1" and result["standard"]
    assert [runs[name] for name in ("td", "guided", "scratch", "stock")] == [5] * 4
    assert not any(each["test_material"] or each["forfeits"] for each in result["baselines"])
    page = report.page(result).markdown()
    assert "games in new cards stalled" in page and "games in seen stalled" not in page
    assert "reused" not in page


def test_newcomer_is_compared_with_each_baseline_on_the_same_deals():
    result = agents.bench.run(["population_v1:train:greedy"], "compost", **FEW)
    pairs = {pair["baseline"]: pair for pair in result["baseline_comparisons"]}
    assert set(pairs) == {each["name"] for each in result["baselines"]} > {"ppo_v1"}
    assert "ppo_v1 (baseline)" in report.page(result).markdown() + report.latex(result)
    assert pairs["random_v0"]["gap"] == pytest.approx(result["methods"][0]["score"])
    assert agents.bench.run(["greedy"], "compost", seed=1, **FEW)["baselines"] == []


def test_result_has_the_gap_each_held_out_member_and_the_gain_from_trade(greedy):
    [method] = greedy["methods"]
    seen, new = method["tracks"].values()
    assert new["gap"] == pytest.approx(seen["score"] - new["score"]) and "gap" not in seen
    assert new["gap_ci"][0] < new["gap"] < new["gap_ci"][1]
    assert set(new["members"]) <= set(entry_for("compost").populations[TEST_V1].rivals)
    assert 36 < sum(member["games"] for member in new["members"].values()) <= 72
    low, high = method["gain_from_trade_ci"]
    assert low <= 0 <= high  # it never trades


def test_barred_bot_neither_offers_nor_accepts_while_the_others_trade(tmp_path):
    settings = FEW | {"tracks": "seen", "out": tmp_path}
    agents.bench.run(["population_v0:train:generous"], "compost", **settings)
    for folder, trades in (("games", True), ("barred", False)):
        offers = agents.arena.offers(next((tmp_path / folder).glob("*generous*/seen-0")))
        own = [
            "generous" in row["maker_bot"]
            or ("generous" in row["partner_bot"] and row["answer"] == "accepted")
            for row in offers
        ]
        assert offers and any(own) == trades


def test_stored_benchmark_goes_on_with_its_own_suite(tmp_path):
    settings = {"games": 8, "workers": 1, "tracks": "seen", "out": tmp_path}
    first = agents.bench.run(["greedy"], "farming", suite="farming_v0", **settings)
    again = agents.bench.run(["greedy"], "farming", **settings)
    assert again["suite"] == "farming_v0" and again["timing"]["games_reused"] == first["games"]
    assert suite.suite_for("farming").name == "farming_v1"
    assert suite.suite_for("compost", None, "seen,new-partners").name == "compost_v0"


@every_game
@pytest.mark.parametrize("side", [TRAIN_V1, TEST_V1])
def test_half_of_each_side_learned_from_nothing_by_both_algorithms(name, side):
    rivals = entry_for(name).populations[side].rivals
    learned = [agents.load(f"{side}:{n}", name) for n in rivals if hasattr(rivals[n].bot, "name")]
    assert 2 * len(learned) >= len(rivals) and len({type(bot) for bot in learned}) == 2
