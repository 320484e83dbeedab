"""The afterstates' Q-values, the critic's targets, the network's features, shaping and mixes."""

import functools
import json

import numpy as np
import pytest
import torch

import agents
import compost_env
import farming_env
from agents.compost.afterstates import FRUITLESS
from agents.nn.critic import Critic
from agents.nn.network import run_network
from agents.registry import entry_for
from compost_env import actions
from tabletop.pool import Pool
from tests.helpers import (
    GAMES,
    TINY,
    build,
    every_table,
    random_actions,
    small_network,
)
from train.recipes.config import TrainConfig
from train.recipes.guided import lookahead
from train.recipes.guided.critic import Samples


def looking_at(game, judge=None):
    """`judge(seats)` stands in for the critic."""
    afterstates = entry_for(game.ruleset.name).afterstates
    critic = Critic(afterstates, game.ruleset.cooperative)
    if judge:
        critic.forward = lambda seats, _: judge(afterstates.seat_fields.unpack(seats))
    return lookahead.Lookahead(afterstates, critic, Pool(game.ruleset, game._states))


def ratings(game, judge):
    q_values = np.zeros((1, game.ruleset.num_actions), np.float32)
    looking_at(game, judge).write_q_values(np.zeros(1, np.int64), q_values)
    return {action: pytest.approx(q_values[0, action], abs=1e-5) for action in game.legal_actions()}


def test_a_fifth_organic_is_rated_by_the_games_own_end():
    own = {"resources": {"dry": 5, "wet": 2, "oxygen": 2}}
    own["composted"] = ["carrot peel", "tomato", "strawberry", "pear core"]
    position = {
        "decision": "compost",
        "players": [own, {"composted": ["twigs", "orange", "cucumber"]}],
        "bin": [["lettuce"], ["watermelon rind"], []],
    }
    game = compost_env.Game(0, position, num_players=2)
    assert ratings(game, lambda seats: seats["in_play"][..., 0] / 4) == {36: 0.25, 37: -1, 38: 1}


def test_an_offer_is_rated_by_the_best_trade_that_the_heuristic_accepts():
    """The critic counts oxygen. Seat 1 needs one dry for its tomato, and seat 2 has no oxygen."""
    hands = {"dry": 2}, {"dry": 2, "wet": 1, "oxygen": 9}, {"wet": 1}
    position = {"players": [{"resources": hand} for hand in hands], "bin": [["tomato"], *[[]] * 5]}
    game, partner = compost_env.Game(0, position), agents.load("heuristic", "compost", 0)

    def oxygen(seats):
        return (seats["hand"][..., 0, 2] + 0.8) * 3

    rated = ratings(game, oxygen)
    assert (rated[actions.ROLL], rated[actions.OPEN_OFFER + 1]) == (0, -FRUITLESS)
    while game.seat == 0:
        game.step(max(game.legal_actions(), key=lambda a: ratings(game, oxygen)[a].expected))
    game.step(partner.act(game.view()))
    assert 0 < game.position()["players"][0]["resources"]["oxygen"] == rated[actions.OPEN_OFFER]


def test_a_die_is_rated_by_its_crop_face():
    """The critic counts tokens. The apple die can bring one in, and the corn die only lose one."""
    piles = [{"corn": 4}, {"apple": 4}, *({crop: 4} for crop in ("wheat", "onion", "carrot"))]
    game = farming_env.Game(0, {"piles": piles}, num_players=5)
    rated = ratings(game, lambda seats: seats["soon"][..., 0] * 4)
    assert (rated[0b11101], rated[0b11110]) == (4 * 5 / 6, (3 * 5 + 3) / 6)


def test_td_targets_are_lambda_returns_that_stop_at_a_games_end():
    game = farming_env.Game(0, num_players=2)
    ahead, row, none = looking_at(game), np.zeros(1, np.int64), np.zeros(0, np.int64)
    blank = np.zeros((1, 2, 1)), np.zeros((1, 1, 2, 1))
    for value, ended in ((0.1, none), (0.5, row), (0.3, none), (0.2, none)):
        samples = Samples(row, *blank, np.array([[value, -value]]))
        ahead._trail.append((samples, ended, np.array([[1, np.nan]])[: len(ended)]))
    first = 0.5 + lookahead.LAMBDA * 0.5
    assert ahead.td_targets().values == pytest.approx(
        np.array([[0.2, -0.2], [1, -0.5], [first, -0.5]])
    )


@every_table
def test_every_legal_action_gets_a_finite_rating_and_no_game_changes(name, options):
    games, rng = GAMES[name].batch(64, 0, **options), np.random.default_rng(0)
    afterstates = entry_for(name).afterstates
    critic = Critic(afterstates, games.ruleset.cooperative)
    ahead, out = lookahead.Lookahead(afterstates, critic, games._pool), games.reset()
    for _ in range(60):
        q_values, before = (
            np.full(out.action_mask.shape, np.nan, np.float32),
            games._pool.states.tobytes(),
        )
        ahead.write_q_values(chosen := random_actions(out.action_mask, rng), q_values)
        assert (np.isfinite(q_values) == out.action_mask).all()
        assert games._pool.states.tobytes() == before
        out = games.step(chosen)


@pytest.mark.parametrize("name", GAMES)
def test_network_rates_a_game_alike_in_any_company_and_survives_any_numbers(name):
    torch.manual_seed(0)
    network = functools.partial(run_network, small_network(name, "shared", 24))
    small, large = (GAMES[name].batch(3, 0, num_players=n).reset() for n in (2, 5))
    alone = network(*map(torch.from_numpy, small[:2]))
    mixed = network(
        *(torch.from_numpy(np.concatenate(p)) for p in zip(small[:2], large[:2], strict=True))
    )
    assert all(torch.allclose(a, b[:3], atol=1e-5) for a, b in zip(alone, mixed, strict=True))
    size, masks = small.observation.shape[1], torch.ones(500, small.action_mask.shape[1]) > 0
    assert network(torch.rand(500, size) * 2 - 1, masks)[0].isfinite().all()
    wild = torch.tensor([np.nan, np.inf, -np.inf, 1e30, -1e30, 1, 0])[torch.randint(7, (500, size))]
    assert network(wild, masks)[0].shape == masks.shape


def test_shaping_adds_up_to_nothing_over_a_game():
    settings = {"env": "compost", "num_envs": 8, "n_steps": 400, "total_timesteps": 3200}
    settings |= {"threads": 1, "width": 8, "lookahead": 0, "options": {"max_offers_per_turn": 0}}
    totals = []
    for shaping in (0, 1):
        model = build(TrainConfig.parse(settings | {"shaping": shaping, "warm_start": 0}))
        rollout = model.collect_rollout()
        rewards, starts = rollout.rewards, rollout.restarts
        ends = starts.argmax(axis=0) + 1
        totals.append([rewards[:end, row].sum() for row, end in enumerate(ends)])
        assert (np.count_nonzero(rewards) > 2 * starts.sum()) == shaping
    assert totals[1] == pytest.approx(totals[0], abs=0.5)


@pytest.mark.parametrize(
    "setting",
    [
        "mix: [{options: {Components: box.yaml}}]",
        "sweep: [{options: {components: box.yaml}}]",
        "sweep: {options: [{components: box.yaml}]}",
        "sweep: [{mix: [{options: {components: box.yaml}}]}]",
    ],
)
def test_components_are_found_beside_the_config_and_kept_by_each_run(
    tmp_path, monkeypatch, setting
):
    def saved(config, name):
        (tmp_path / name).write_text(json.dumps(config.written()))
        return TrainConfig.layered({}, [name])

    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "mine").mkdir()
    (mine / "box.yaml").write_text("cap: 8")
    (mine / "train.yaml").write_text(f"env: compost\n{setting}")
    whole = saved(TrainConfig.layered({}, ["mine/train.yaml"]), "mine/whole.json")
    run = saved(whole.swept()[0], "run.json")
    (mine / "box.yaml").unlink()
    assert run.rulesets()[0].written_options()["components"]["cap"] == 8


def test_mix_shares_out_the_games():
    mix = "[{players: 2, share: 3}, {options: {Ending: last_standing}, opponents: greedy}]"
    config = TrainConfig.parse({"env": "farming", "mix": mix, "num_envs": 42, "threads": 1})
    assert [
        (
            len(part),
            part.ruleset.num_players,
            part.ruleset.options.ending,
            part.seated.bots[0].label,
        )
        for part in build(config).games.parts
    ] == [(31, 2, "last_with_tokens", "heuristic_v0"), (11, 4, "last_standing", "greedy_v0")]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--mix", "[{players: 9}]", "--mix: [0].num_players: must be"),
        ("--mix", "[{player: 2}]", "did you mean 'players'"),
        ("--mix", "[{options: {mode: coop}}]", "cannot mix cooperative and competitive"),
        ("--mix", "[{opponents: league}]", "a league is for the whole run"),
        ("--mix", "[{opponents: nobody}]", "unknown bot 'nobody'"),
        ("--mix", "[{", "not valid YAML"),
        ("--sweep", "{width: [16, 2]}", "--sweep: [1].width: must be"),
        ("--sweep", "{env: farming}", "the same for a whole sweep"),
        ("--sweep", "{width: []}", "from 1 to 1000 combinations"),
        ("--sweep", "width", "must be a list"),
    ],
)
def test_mistake_in_a_mix_or_sweep_gets_one_line(huerta, tmp_path, flag, value, message):
    assert message in huerta.refuses("train", "--env", "compost", *TINY, flag, value)
    assert not (tmp_path / "runs").exists()
