"""Luck-adjusted results, the sequential test, and analyses. benchmarks/luck.py has the gains."""

import csv
import json
import shutil

import numpy as np
import pytest

import agents
import farming_env
from agents.arena.analysis import luck
from agents.arena.statistics import sequential
from agents.bench import suite
from agents.farming.solver.best_response import policy_of
from agents.farming.solver.exact import solver_for
from agents.registry import recorded_game
from tests.helpers import GAMES, ROOT, every_table, play_randomly, played, read

TWO = "--env", "farming", "--players", 2
BOTS = """
import pathlib, numpy as np, agents

class Counted(agents.Bot):
    reads_events = False

    def act(self, view):
        Counted.calls = getattr(Counted, "calls", 0) + 1
        if view.table["turn"] == 5:
            raise RuntimeError("too late")
        return view.legal_actions[0]

class RandomDice(agents.Bot):
    reads_events = False

    def act_batch(self, views):
        own = agents.load("heuristic", "farming", 0).act_batch(views)
        return np.where(own < 64, agents.load("random", "farming", 0).act_batch(views), own)

class Accepts(agents.Bot):
    reads_events = False

    def act_batch(self, views):
        own = agents.load("heuristic", "compost", 0).act_batch(views)
        return np.where(own == 32, 31, own)
"""


def nonsense(ruleset, states):
    public = "piles" if ruleset.name == "farming" else "hands"
    held = states[public][:, : ruleset.num_players]
    return np.sin(7 * held @ np.arange(1, 1 + held.shape[2]) + states["turn"][:, None]) / 4


def exact_win_rate(bot, other):
    solver = solver_for("last_with_tokens")
    own, theirs = (policy_of(agents.load(each, "farming"), solver) for each in (bot, other))
    policies = [np.where(solver.seat_of == seat, own, theirs) for seat in range(2)]
    return np.mean([solver.values(each)[solver.start, s] for s, each in enumerate(policies)])


@pytest.mark.parametrize("network", [None, nonsense], ids=["shipped", "nonsense"])
def test_adjusted_mean_agrees_with_the_exact_odds_whatever_the_values(monkeypatch, network):
    if network:
        monkeypatch.setattr(luck, "shipped_network", network)
    result = agents.arena.evaluate(
        "greedy", "farming", "random", 3000, luck_adjusted=True, num_players=2
    )
    adjusted = result["luck_adjusted"]
    low, high = adjusted["win_rate_ci"]
    assert abs(adjusted["win_rate"] - exact_win_rate("greedy", "random")) < 0.8 * (high - low)
    assert adjusted["games_worth"] < 1 if network else adjusted["games_worth"] > 2
    assert (
        result["win_rate"]
        == agents.arena.evaluate("greedy", "farming", "random", 3000, num_players=2)["win_rate"]
    )


@every_table
def test_luck_of_each_die_and_draw_has_a_mean_of_0_and_never_sees_what_is_to_come(name, options):
    game = played(GAMES[name].Game(4, **options), moves=14)
    values, pool = luck.Values(game.ruleset, nonsense), luck.Pool.empty(game.ruleset, 1)
    seeds, actions = np.array([4], np.uint64), np.array(game.record()["actions"])
    pool.begin(pool.all_rows, seeds)
    checked, sizes = 0, []
    for rows, _, at_chance in luck.replayed(pool, seeds, actions, np.array([len(actions)])):
        if at_chance and (checked := checked + 1) % 3 == 1:
            [probs] = game.ruleset.outcome_probabilities(pool.states, rows)
            assert not values.known(pool.states, rows)["dice"].any()
            terms = []
            for outcome in probs.nonzero()[0][:, None]:
                values._bot.reseed(0)
                terms.append(probs[outcome] * values.luck_of(pool.states, rows, outcome))
            sizes.append(np.abs(terms).max())
            assert abs(np.sum(terms)) < 1e-6
    assert checked > 3 and max(sizes) > 1e-3
    assert game.ruleset.write_position(pool.states[0]).items() <= game.position().items()


def test_custom_cards_are_adjusted_and_an_outside_game_is_refused(huerta, recall):
    box = "--env", "compost", "--option", "components=generated:3", "--games", 30
    assert "luck-adjusted" in huerta.prints("eval", "heuristic", *box, "--luck-adjusted")
    team = huerta.json(
        "eval",
        "heuristic",
        *box,
        "--option",
        "mode=solo",
        "--option",
        "max_turns=5",
        "--luck-adjusted",
    )
    assert team["truncated"] == 30 and team["luck_adjusted"]["win_rate"] == 0
    for command in (("eval", "random"), ("arena", "random", "attentive")):
        assert "recall has no value network" in huerta.refuses(
            *command, "--env", "recall", "--luck-adjusted"
        )


def test_stored_arena_is_adjusted_without_its_bots_and_forfeits_keep_their_luck(huerta, tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    arguments = (
        "arena",
        "bots.py:Counted",
        "greedy",
        "heuristic",
        *TWO,
        "--games",
        180,
        "--workers",
        1,
    )
    plain = huerta.json(*arguments, "--out", "out")
    at_once = huerta.json(*arguments, "--luck-adjusted")
    shutil.copytree("out", "twin")
    bot = type(agents.load("bots.py:Counted", "farming"))
    calls = bot.calls
    assert (
        huerta.json(*arguments, "--out", "twin", "--luck-adjusted")["timing"]["games_reused"] == 180
    )
    (tmp_path / "bots.py").unlink()
    later = huerta.json("arena", "--out", "out", "--luck-adjusted")
    assert bot.calls == calls and later | {"timing": 0} == at_once | {"timing": 0}
    assert plain["forfeited"] and later["leaderboard"] == plain["leaderboard"]
    rows = list(csv.DictReader((tmp_path / "out/games.csv").open()))
    assert all(float(row["luck_0"]) for row in rows if row["forfeited_by"])
    seats = [(row, seat) for row in rows for seat in "01" if row[f"bot_{seat}"] == "greedy_v0"]
    counted = sum(not row["forfeited_by"] for row, _ in seats)
    wins = sum(float(row[f"share_{s}"]) - float(row[f"luck_{s}"]) / 2 for row, s in seats)
    [greedy] = [e for e in later["luck_adjusted"]["leaderboard"] if e["bot"] == "greedy_v0"]
    assert greedy["win_rate"] == pytest.approx(wins / counted)
    assert "Luck-adjusted. Leaderboard" in (tmp_path / "out/summary.md").read_text()
    assert "keeps its own games" in huerta.refuses(
        "arena", "--out", "out", "--luck-adjusted", "--games", 9
    )
    next((tmp_path / "out/chunks").iterdir()).unlink()
    assert "lacks some of its games" in huerta.refuses("arena", "--out", "out", "--luck-adjusted")


def test_arena_of_format_1_gains_its_scores_and_its_luck(huerta, tmp_path):
    shutil.copytree(ROOT / "tests/stored/1/arena", "arena")
    before = read("arena", "summary.json")
    for now, then in zip(
        agents.arena.adjust("arena")["leaderboard"], before["leaderboard"], strict=True
    ):
        assert now.keys() == then.keys()
        assert all(now[key] == then[key] for key in then if not key.endswith("_ci"))
    row = list(csv.DictReader((tmp_path / "arena/games.csv").open()))[1]
    game = recorded_game(agents.arena.record("arena", 1))
    assert [int(row[f"score_{s}"]) for s in range(2)] == [
        game.final_info(s)["score"] for s in range(2)
    ]


def test_benchmark_shows_both_scores(huerta, monkeypatch, tmp_path):
    tracks = {"seen": [suite.Scenario("greedy_v0", {"num_players": 2})]}
    monkeypatch.setitem(suite.SUITES, "small_v0", suite.Suite("small_v0", "farming", 600, tracks))
    result = huerta.json(
        "bench", "greedy", "--env", "farming", "--luck-adjusted", "--workers", 1, "--out", "o"
    )
    plain, adjusted = (
        np.ptp(each["methods"][0]["score_ci"]) for each in (result, result["luck_adjusted"])
    )
    assert adjusted < 0.8 * plain
    assert (tmp_path / "o/table.tex").read_text().count(r"\begin{tabular}") == 2


@pytest.mark.parametrize("odds", [(0.25, 0.5, 0.25), (0.005, 0.99, 0.005), (0.45, 0.1, 0.45)])
def test_sequential_test_of_equal_bots_errs_less_often_than_it_states(odds):
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(200):
        sequence = sequential.ConfidenceSequence()
        while sequence.verdict(1e-6) == "open" and sequence.count < 5000:
            sequence.add(rng.choice([-1.0, 0, 1], max(10, sequence.count // 8), p=odds))
        wrong += sequence.verdict(1e-6) == "better"
    assert wrong <= 200 * sequential.ERROR_RATE


def test_arena_stops_once_it_is_settled_wherever_it_is_played(huerta):
    arguments = "arena", "random", "heuristic", *TWO, "--until-settled", "--games", 20_000
    first = huerta.json(*arguments, "--workers", 1, "--out", "out")
    assert first["settled"]["better"] == "heuristic_v0" and first["games"] < 600
    low, high = first["settled"]["gap_ci"]
    assert (
        low < exact_win_rate("random", "heuristic") - exact_win_rate("heuristic", "random") < high
    )
    assert huerta.json(*arguments, "--workers", 2)["settled"] == first["settled"]
    assert "Settled: heuristic_v0 is better" in huerta.prints(*arguments, "--out", "out")
    assert agents.arena.adjust("out")["games"] == first["games"]
    alike = "arena", "heuristic", "optimal", *TWO, "--until-settled", "--workers", 1
    assert huerta.json(*alike, "--margin", 0.1)["settled"]["verdict"] == "within margin"
    assert "Not settled" in huerta.prints(*alike, "--games", 60)
    assert "two bots, not 3" in huerta.refuses(*alike, "greedy")
    assert "--margin: goes with --until-settled" in huerta.refuses(
        "arena", "a", "b", *TWO, "--margin", 0.1
    )


def test_solver_finds_no_loss_in_perfect_play_and_a_worst_move_can_be_replayed(huerta):
    huerta.prints("arena", "optimal", "random", *TWO, "--games", 60, "--out", "out")
    result = huerta.json("analyse", "out")
    perfect, careless = result["bots"]
    assert result["exact"] and perfect["loss"] < 1e-6 and perfect["worst_moves"] == []
    worst = careless["worst_moves"][0]
    game = farming_env.Game(0, worst["position"], num_players=2)
    assert game.action_name(worst["better_action"]) == worst["better"] != worst["played"]
    record = agents.arena.record("out", worst["game"])
    assert farming_env.Game.from_record(record, worst["move"]).position() == worst["position"]
    assert careless["behaviour"] and "The solver judges, exactly" in huerta.prints("analyse", "out")


def analysed(huerta, tmp_path, *arguments):
    (tmp_path / "bots.py").write_text(BOTS)
    huerta.prints("arena", *arguments, "--workers", 1, "--out", "out")
    result = huerta.json("analyse", "out")
    assert not result["exact"]
    return result["bots"]


def test_accepting_every_offer_is_the_largest_loss(huerta, tmp_path):
    bots = "bots.py:Accepts", "population:test:self-taught"
    flawed, _ = analysed(huerta, tmp_path, *bots, "--env", "compost", "--games", 24)
    assert flawed["largest_loss"] == "offers answered"


def test_random_dice_show_in_the_dice_and_nowhere_else(huerta, tmp_path):
    bots = analysed(
        huerta, tmp_path, "bots.py:RandomDice", "heuristic", "--env", "farming", "--games", 120
    )
    flawed, sound = ({kind: each["loss"] for kind, each in b["by_kind"].items()} for b in bots)
    assert [kind for kind in sound if flawed[kind] > 1.5 * sound[kind]] == ["dice"]


def test_move_is_judged_by_what_its_player_could_know():
    games = play_randomly(GAMES["compost"].Game(1, secret_menu=True))
    game = next(game for game in games if game.view().table["decision"] == "cover")
    position, losses = game.position(), []
    for flip in (1, -1):
        others = [p for seat, p in enumerate(position["players"]) if seat != game.seat]
        for player, menu in zip(others, [p["menu"] for p in others][::flip], strict=True):
            player["menu"] = menu
        twin = GAMES["compost"].Game(
            flip + 1, position | {"deck": position["deck"][::flip]}, secret_menu=True
        )
        for action in twin.legal_actions():
            (one := twin.clone()).step(action)
            losses.append(agents.arena.analyse(one.record())["bots"][game.seat]["loss"])
    assert losses[: len(losses) // 2] == losses[len(losses) // 2 :] and max(losses) > 0


def test_record_gets_a_plot_whose_chances_end_at_the_result(huerta, tmp_path):
    game = played(GAMES["compost"].Game(2, max_offers_per_turn=1))
    (tmp_path / "game.json").write_text(json.dumps(game.record()))
    result = huerta.json("analyse", "game.json")
    steps = result["timeline"]
    assert steps[-1]["chances"] == pytest.approx(game.returns * 2 / 3 + 1 / 3, abs=1e-5)
    assert sum(step["cause"] == "choice" for step in steps) == len(game.record()["actions"])
    assert steps[1]["what"] == f"seat 0 draws {GAMES['compost'].Game(2).events()[1]['card']}"
    assert (tmp_path / "game.png").read_bytes().startswith(b"\x89PNG")
    assert "must be a new .png" in huerta.refuses("analyse", "game.json", "--out", "game.png")
    assert "--game N goes with" in huerta.refuses("analyse", "game.json", "--game", 1)
    assert "cannot read" in huerta.refuses("analyse", tmp_path)


def test_expectimax_example_plays(huerta):
    bot = f"{ROOT}/examples/expectimax.py:Expectimax"
    assert huerta.json("eval", bot, *TWO, "--against", "random", "--games", 2)["games"] == 2
    view = farming_env.Game(
        0, {"piles": [{"apple": 1}, {"apple": 3, "corn": 4}], "faces": ["corn"]}, num_players=2
    ).view()
    assert (
        view.action_name(agents.load(bot, "farming").act(view)) == "move corn from seat 1 to seat 0"
    )


def test_analysis_counts_the_games_of_a_deal_as_one(huerta):
    """Copies of a bot with no randomness play one game in every seating, which adds nothing."""

    def interval(copies):
        bots = [f"{n}=ppo" for n in "abc"[:copies]]
        flags = "--env", "farming", "--players", 2, "--games", 12 * copies * (copies - 1)
        huerta.prints("arena", *bots, *flags, "--workers", 1, "--out", f"of-{copies}")
        return agents.arena.analyse(f"of-{copies}")["bots"][0]["loss_ci"]

    assert interval(3) == pytest.approx(interval(2), rel=0.15)


@pytest.mark.parametrize("share", [0.01, 0.02, 0.03, 0.3])
def test_sequence_covers_a_gap_that_comes_from_rare_deals_that_all_go_one_way(share):
    rng, missed = np.random.default_rng(0), 0
    for _ in range(200):
        sequence = sequential.ConfidenceSequence()
        for differences in (rng.random((60, 25)) < share).astype(float):
            sequence.add(differences)
            low, high = sequence.interval()
            if not low <= share <= high:
                missed += 1
                break
    assert missed <= 200 * sequential.ERROR_RATE and high - low < 0.15
