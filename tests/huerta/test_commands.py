import contextlib

import pytest
import yaml

import agents
from agents.registry import ruleset_for
from tests.helpers import ROOT, every_game


@every_game
def test_eval_gives_one_json_object_that_names_what_was_played(huerta, name):
    arguments = (
        "eval",
        "greedy",
        "--env",
        name,
        "--against",
        "random",
        "--players",
        3,
        "--games",
        100,
    )
    result = huerta.json(*arguments)
    assert (result["games"], result["bot"], result["against"]) == (102, "greedy_v0", "random_v0")
    assert (result["version"], result["options"]["num_players"]) == (f"{name}_v0", 3)
    assert (result["components_hash"] is None) == (name == "farming")
    assert 1 / 3 < result["win_rate_ci"][0] < result["win_rate"] <= result["win_rate_ci"][1]
    assert result == huerta.json(*arguments) != huerta.json(*arguments, "--seed", 1)


def test_eval_counts_games_that_end_before_the_bots_first_decision(huerta):
    arguments = "--env", "farming", "--players", 2, "--against", "random", "--option", "max_turns=1"
    result = huerta.json("eval", "random", *arguments, "--games", 4000)
    assert (result["games"], result["truncated"], result["win_rate"]) == (4000, 4000, 0)


@pytest.mark.parametrize("mode", ["coop", "solo"])
def test_eval_of_a_team_gives_losses_medals_and_reward_with_intervals(huerta, mode):
    options = [f"mode={mode}", "predator=3", "bug_powers=ant,soldier fly", "last_round=True"]
    flags = [word for option in options for word in ("--option", option)]
    result = huerta.json(
        "eval", "heuristic", "--env", "compost", "--players", 2, "--games", 200, *flags
    )
    medals, written = result["medals"], result["options"]
    assert (written["predator"], written["bug_powers"]) == (3, ["ant", "soldier fly"])
    assert result["loss_rate"] + sum(medals.values()) == pytest.approx(1)
    earned = medals["bronze"] / 3 + medals["silver"] * 2 / 3 + medals["gold"] - result["loss_rate"]
    assert result["mean_reward_ci"][0] < earned == pytest.approx(result["mean_reward"])
    assert result["medals_ci"].keys() == medals.keys()


def test_components_in_a_config_are_found_beside_it(huerta, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/box.yaml").write_text("cap: 8")
    (tmp_path / "sub/eval.yaml").write_text(
        "env: compost\nbot: greedy\noptions: {components: box.yaml}"
    )
    result = huerta.json("eval", "--config", "sub/eval.yaml", "--games", 3)
    assert result["options"]["components"]["cap"] == 8


@pytest.mark.parametrize("preset", sorted(ROOT.glob("configs/arena/*.yaml")), ids=lambda p: p.stem)
def test_arena_preset_plays_and_its_bots_load(huerta, preset):
    settings = yaml.safe_load(preset.read_text())
    rules = ruleset_for(settings["env"], {"num_players": settings.get("players", 3)})
    with contextlib.chdir(ROOT):
        for name in settings["bots"]:
            agents.load(name, settings["env"]).check(rules)
    bots = "greedy", "random"  # the presets' own are slow
    assert huerta.json("arena", "--config", preset, "--games", 1, *bots)["seeds"] == 2


def test_bots_lists_each_games_own(huerta):
    listed = {game: [bot["name"] for bot in bots] for game, bots in huerta.json("bots").items()}
    common = ["random", "greedy", "heuristic", "mcts"]
    assert listed == {
        "compost": [*common, "ppo", "td"],
        "farming": [*common, "optimal", "ppo", "td"],
    }
    assert "heuristic_v0" in huerta.prints("bots", "--env", "compost")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate", "did you mean 'eval'"),
        ("eval --env compost", "bot: is missing"),
        ("eval nobody --env compost", "unknown bot 'nobody'; the choices are: random"),
        ("eval greedy --env compost --games 0", "--games: must be a whole number from 1"),
        ("eval greedy --env compost --games", "expected one argument"),
        ("eval greedy --env compost --seed -1", "--seed: must be"),
        ("eval greedy --env farming --option mode=coop", "unknown option 'mode'"),
        ("eval greedy --env compost --option components=gone.yaml", "cannot read gone.yaml"),
        ("eval optimal --env farming", "optimal plays only with 2 players"),
        ("eval optimal --env compost", "unknown bot 'optimal'"),
        ("arena greedy --env compost", "a list of 2 to 32 bots"),
        ("arena greedy random --env compost --move-time 0", "--move-time: must be a number"),
        ("arena greedy random --env compost --workers 0", "--workers: must be"),
        ("exploit greedy --env compost --option mode=coop", "cooperative"),
        ("replay gone.json", "cannot read gone.json"),
        ("replay . --game 0", "cannot read arena.json"),
        ("check", "FILE"),
        ("play --env compost --seat 3", "seat must be from 0 to 2"),
        ("play a b c --env compost", "3 bots for 2 other seats"),
        ("play --env compost --out no/such.json", "cannot write no/such.json"),
        ("serve nobody", "unknown bot 'nobody'"),
        ("serve --port 70000", "--port: must be"),
        ("bots --env go", "unknown game 'go'"),
    ],
)
def test_mistake_gets_one_line_and_status_2(huerta, command, message):
    assert message in huerta.refuses(*command.split())
