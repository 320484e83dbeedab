"""The default suite: its shipped baselines, gaps, members and gain from trade."""

import pandas
import pytest

import agents
from agents.bench import report, suite
from agents.bots.population import TEST_V1, TEST_V2, TRAIN_V1, TRAIN_V2
from agents.compost.populations import POPULATIONS
from agents.registry import entry_for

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
    assert now == then and len(now) == len(POPULATIONS[TEST_V2].rivals)


@pytest.fixture(scope="module")
def baselines():
    return agents.bench.run([], "compost")


def test_baselines_have_five_seeds_and_need_no_game(baselines):
    runs = {each["name"]: len(each["runs"]) for each in baselines["baselines"]}
    assert (baselines["suite"], baselines["standard"], baselines["games"]) == (
        "compost_v2",
        True,
        0,
    )
    assert [runs[name] for name in ("PPO, default run", "TD, default run", "MaskablePPO")] == [
        5
    ] * 3
    assert all(m["test_material"] == [] and not m["forfeits"] for m in baselines["baselines"])
    page = report.page(baselines).markdown()
    assert "stalled" not in page and "reused" not in page


def test_report_leads_with_the_held_out_opponents_and_has_every_tracks_members(baselines):
    lead, *others = report.tables(baselines)
    scores = [float(row[1].split()[0]) for row in lead.rows]
    assert "held-out" in lead.title and scores == sorted(scores, reverse=True)
    for track, table in zip(baselines["tracks"], others[-6:], strict=True):
        members = POPULATIONS[TEST_V2 if track == "new opponents" else TRAIN_V2].rivals
        assert track in table.title and [row[0] for row in table.rows] == sorted(members)


def test_latex_table_ends_with_the_gain_from_trade(greedy):
    head, row = (line for line in report.latex(greedy).splitlines() if " & " in line)
    gain = greedy["methods"][0]["gain_from_trade"]
    assert "Gain from trade" in head.split(" & ")[-1]
    assert row.split(" & ")[-1].startswith(f"${gain:z.3f}_")


def test_each_tracks_games_add_up_to_its_figures(tmp_path):
    settings = {"games": 12, "workers": 1, "tracks": "seen,table-sizes", "out": tmp_path}
    [method] = agents.bench.run({"=mine": ["heuristic"]}, "compost", **settings)["methods"]
    tracks = tmp_path / "tracks"
    seen, sizes = (pandas.read_csv(tracks / t / "games.csv") for t in ("seen", "table-sizes"))
    own = [getattr(row, f"share_{row.game % 3}") for row in seen.itertuples()]
    free, barred = seen.assign(own=own).groupby("barred").own.mean()
    assert free == pytest.approx(method["tracks"]["seen"]["raw"])
    assert free - barred == pytest.approx(method["gain_from_trade"])
    assert sizes.groupby("scenario").bot_4.count().tolist() == [0, 0, 10]
    assert agents.arena.record(tmp_path / sizes.folder[1], 1)["seed"] == sizes.seed[1]


def test_newcomer_is_compared_with_each_baseline_on_the_same_deals():
    result = agents.bench.run(["population_v2:train:greedy"], "compost", **FEW)
    pairs = {pair["baseline"]: pair for pair in result["baseline_comparisons"]}
    assert set(pairs) == {each["name"] for each in result["baselines"]} > {"ppo_v1"}
    assert "ppo_v1 (baseline)" in report.page(result).markdown() + report.latex(result)
    assert pairs["random_v0"]["gap"] == pytest.approx(result["methods"][0]["score"])
    assert agents.bench.run(["greedy"], "compost", seed=1, **FEW)["baselines"] == []


def test_result_has_the_gap_each_held_out_member_and_the_gain_from_trade(greedy):
    [method] = greedy["methods"]
    new, seen = method["tracks"].values()
    assert new["gap"] == pytest.approx(seen["score"] - new["score"]) and "gap" not in seen
    assert new["gap_ci"][0] < new["gap"] < new["gap_ci"][1]
    assert set(new["members"]) <= set(POPULATIONS[TEST_V2].rivals)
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


@pytest.mark.parametrize(
    ("name", "side"),
    [("farming", TRAIN_V1), ("farming", TEST_V1), ("compost", TRAIN_V2), ("compost", TEST_V2)],
)
def test_each_side_has_members_that_learned_by_both_algorithms(name, side):
    rivals = entry_for(name).populations[side].rivals
    learned = [agents.load(f"{side}:{n}", name) for n in rivals if hasattr(rivals[n].bot, "name")]
    assert len(learned) >= 3 and len({type(bot) for bot in learned}) >= 2
