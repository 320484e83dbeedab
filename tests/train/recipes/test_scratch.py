"""The scratch recipe: its networks, its critic, its curriculum, its optimiser and its exports."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN

import agents
from agents.cluster.bundle import Bundle
from agents.nn.all_seats import POINTS, VALUE
from agents.nn.inputs import InputLayer
from agents.nn.soap import Soap
from tests.helpers import (
    ALL_VARIANTS,
    GAMES,
    ROOT,
    TINY,
    build,
    every_table,
    play_randomly,
    read,
    restore,
    training,
)
from train.ppo import POINTS_DISCOUNT
from train.recipes.config import TrainConfig
from train.runs.checkpoint import Checkpoint

SMALL = {"recipe": "scratch", "width": 12, "num_envs": 6, "n_steps": 100, "offers_from": 0}
SMALL |= {"total_timesteps": 10**12}  # so that nothing is annealed


def observations(name="compost", **options):
    games = play_randomly(GAMES[name].Game(0, **options), moves=60)
    return torch.tensor(np.array([game.observe() for game in games]))


@every_table
def test_recipe_has_no_aid_and_its_targets_are_each_seats_own_return(name, options):
    """With lambda 1, every seat's target at every step is its reward in the same game, replayed."""
    options = options | {
        "max_turns": 15 if name == "farming" or "counter_offers" in options else 45
    }
    config = TrainConfig.parse(
        SMALL | {"env": name, "options": options, "gae_lambda": 1, "n_steps": 330, "num_envs": 2}
    )
    assert config.aids() == [] and config.bots() == set() and config.central_critic
    ppo = build(config)
    seeds, ppo.steps = ppo.games.reset().game_seed, 1  # the rollout then goes on from this deal
    rollout = ppo.collect_rollout()
    targets, weights = rollout.extras["seat_targets"], rollout.extras["seat_weights"]
    for row, seed in enumerate(seeds.tolist()):
        game, players, playing = GAMES[name].Game(seed, **options), ppo.games.num_players, []
        while not game.done:
            order = (game.seat + np.arange(players)) % players
            playing.append([seat for seat in order if not game.status(seat)])
            action = rollout.actions[len(playing) - 1, row]
            whole = name == "compost" and action >= 49
            for step in config.spec().macros.sequences[action - 49] if whole else [action]:
                if step >= 0:
                    game.step(step)
        for step, seats in enumerate(playing):
            trained = [0, *np.flatnonzero(weights[step, row, :, VALUE])]
            assert targets[step, row, trained, VALUE] == pytest.approx(
                game.returns[seats], abs=1e-4
            )
            assert rollout.returns[step, row] == targets[step, row, 0, VALUE]


def test_points_target_is_the_discounted_sum_of_the_points_that_a_seat_goes_on_to_gain():
    options = {"max_offers_per_turn": 0}
    settings = {"env": "compost", "options": options, "gae_lambda": 1, "num_envs": 1}
    ppo = build(TrainConfig.parse(SMALL | settings | {"n_steps": 200}))
    seed, ppo.steps = ppo.games.reset().game_seed[0], 1
    rollout = ppo.collect_rollout()
    game, expected, discount = GAMES["compost"].Game(int(seed), **options), np.zeros(3), 1.0
    order = (game.seat + np.arange(3)) % 3
    for action in rollout.actions[:, 0]:
        before = game.view().table
        game.step(action)
        after = game.view(0).table
        gains = [
            b["score"] - a["score"]
            for a, b in zip(before["players"], after["players"], strict=True)
        ]
        expected += discount * np.array(gains) * game.ruleset.setup.points_unit
        discount *= POINTS_DISCOUNT if after["turn"] != before["turn"] else 1
        if game.done:
            break
    assert game.done and expected.min() > 0
    assert rollout.extras["seat_targets"][0, 0, :, POINTS] == pytest.approx(
        expected[order], abs=1e-4
    )


def test_advantages_are_zero_until_the_first_reward_and_a_checkpoint_remembers_it(tmp_path):
    config = TrainConfig.parse(SMALL | {"env": "compost", "offers_from": 1, "n_steps": 4})
    run, resumed = training(config), training(config)
    ppo = run.learner
    while not (rollout := ppo.collect_rollout()).rewards.any():
        assert not rollout.advantages.any()
    assert ppo.steps > 100 and rollout.advantages.any()
    Checkpoint.of(run, {}).write(tmp_path / "checkpoint")
    restore(tmp_path / "checkpoint", resumed)
    assert resumed.learner.central_critic.informed


def test_offer_and_its_answer_are_judged_by_the_same_two_values():
    ppo = build(TrainConfig.parse(SMALL | {"env": "compost", "mix": [{"players": 2}, {}]}))
    ppo.hooks[-1].informed.fill_(True)
    rollout = ppo.collect_rollout()
    values, seats = np.array(rollout.predictions)[..., VALUE], rollout.seats
    offers = np.argwhere(rollout.actions[:-2] >= 49)
    back = [(step, row) for step, row in offers if seats[step + 2, row] == seats[step, row]]
    assert len(back) > 50
    for step, row in back:
        change = values[step + 2, row] - values[step, row]
        place = (seats[step + 1, row] - seats[step, row]) % (2 if row < 3 else 3)
        assert rollout.advantages[step : step + 2, row] == pytest.approx(
            change[[0, place]], abs=1e-6
        )


@pytest.mark.parametrize(("mode", "weight"), [("coop", 1), ("competitive", 0)])
def test_only_a_team_is_led_on_by_its_points(mode, weight):
    options = {"mode": mode, "max_offers_per_turn": 0}
    ppo = build(TrainConfig.parse(SMALL | {"env": "compost", "options": options, "num_envs": 1}))
    ppo.network.seat_head.data.zero_()  # every prediction is then 0
    seed, ppo.steps = ppo.games.reset().game_seed[0], 1
    rollout, game = ppo.collect_rollout(), GAMES["compost"].Game(int(seed), **options)
    points = [0]
    for action in rollout.actions[:15, 0]:
        game.step(action)
        points.append(sum(each["score"] for each in game.view(0).table["players"]))
    expected = weight * np.diff(points) * game.ruleset.setup.points_unit
    assert points[-1] and rollout.advantages[:15, 0] == pytest.approx(expected, abs=1e-5)


def test_curriculum_opens_offers_part_way():
    settings = {"env": "compost", "offers_from": 0.5, "total_timesteps": 1200}
    ppo = build(TrainConfig.parse(SMALL | settings))
    assert [ppo.collect_rollout().masks[..., 49:].any() for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("structured", True, True)),
        ({"env": "farming"}, ("standardised", False, True)),
        ({"network": "mlp"}, ("mlp", True, False)),
        ({"shaping": 1}, ("structured", True, False)),
        ({"warm_start": 0.1}, ("structured", False, True)),
    ],
)
def test_defaults_follow_the_settings_that_were_given(settings, expected):
    base = {"env": settings.get("env", "compost"), "recipe": "scratch"}
    changes = {key: value for key, value in settings.items() if key != "env"}
    [swept] = TrainConfig.parse(base | {"sweep": [changes]}).swept()
    for config in (TrainConfig.parse(base | settings), swept):
        assert (config.network, config.whole_offers, config.central_critic) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env farming --whole-offers true", "--whole-offers: farming has no offers"),
        ("--env farming --offers-from 0.5", "--offers-from: farming has no offers"),
        ("--env farming --network structured", "--network: farming has no structured network"),
        ("--env compost --whole-offers true", "cannot go with warm_start"),
        ("--env compost --central-critic true", "needs the structured or the standardised"),
        (
            "--env compost --recipe scratch --central-critic yes --shaping 1",
            "cannot go with reward",
        ),
        ("--env compost --optimizer sgd", "--optimizer"),
    ],
)
def test_settings_that_cannot_go_together_are_named(huerta, flags, message):
    assert message in huerta.refuses("train", *TINY, *flags.split())


def test_input_layer_standardises_and_skips_what_never_changes():
    sample = torch.randn(500, 6, generator=torch.Generator().manual_seed(0)) * 3 + 2
    sample[:, [1, 4]] = 7
    index = np.arange(6).reshape(2, 3).T
    layer, loaded = InputLayer(index, 4), InputLayer(index, 4)
    layer.calibrate(sample)
    loaded.load_state_dict(layer.state_dict())
    inputs = sample[:, index[[0, 2]]].permute(1, 2, 0)
    inputs = (inputs - inputs.mean((1, 2), True)) / inputs.std((1, 2), keepdim=True)
    expected = torch.einsum("oi,itn->otn", layer.weight[:, [0, 2]], inputs)
    sample[:, [1, 4]] = torch.nan
    torch.testing.assert_close(loaded(sample), expected, atol=1e-5, rtol=1e-5)


def test_soap_solves_a_badly_conditioned_problem_on_which_adam_stalls():
    def final_loss(kind):
        generator = torch.Generator().manual_seed(0)
        turn = torch.linalg.qr(torch.randn(12, 12, generator=generator))[0]
        inputs, weight = turn * torch.logspace(-2, 0, 12), torch.zeros(6, 12, requires_grad=True)
        target, optimizer = torch.randn(6, 12, generator=generator), kind([weight])
        for step in range(300):
            optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
            optimizer.zero_grad()
            (loss := ((weight - target) @ inputs).square().sum()).backward()
            optimizer.step()
        return loss.item()

    assert final_loss(Soap) < final_loss(torch.optim.Adam) / 10


def test_recipe_learns_compost_from_nothing(huerta):
    sizes = "--num-envs", 256, "--n-steps", 8, "--batch-size", 256, "--width", 32, "--threads", 1
    brief = "--total-timesteps", 70_000, "--offers-from", 0.9, "--eval-games", 600
    huerta.prints(
        "train", "--env", "compost", "--recipe", "scratch", *sizes, *brief, "--out", "run"
    )
    among = {each["against"]: each["win_rate_ci"][0] for each in read("run")["evaluations"]}
    assert among["random_v0"] > 0.8 and among["greedy_v0"] > 0.1


def test_agent_plays_any_table_alike_in_any_batch_and_as_onnx(huerta):
    mix = "--mix", "[{}, {players: 5, options: {secret_menu: true, bug_powers: true}}]"
    huerta.prints("train", "--env", "compost", "--recipe", "scratch", *TINY, *mix, "--out", "run")
    assert "try --out model.onnx" in huerta.refuses("export", "run")
    huerta.prints("export", "run", "--out", "agent.onnx")
    assert not re.search(rb"\w+/\w+\.py", Path("agent.onnx").read_bytes())
    session = ReferenceEvaluator("agent.onnx")
    network = agents.load("run", "compost").network
    tables = [{"num_players": 2}, {"mode": "coop"}, {"num_players": 5, **ALL_VARIANTS}]
    parts = [observations(**options) for options in tables]
    with torch.no_grad():
        mixed = network(torch.cat(parts))
        exported = session.run(None, {"observations": torch.cat(parts).numpy()})
        for ours, theirs in zip(mixed, exported, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
        alone, seated = network(parts[0]), [*range(20), *range(23, 49 + 24)]
        torch.testing.assert_close(alone[0][:, seated], mixed[0][: len(parts[0]), seated])
        torch.testing.assert_close(alone[1], mixed[1][: len(parts[0])])
    bot = agents.load("run", "compost")
    for options in tables:  # at every table it plays the likeliest of the legal whole actions
        games = agents.batch("compost", 8, "self", 0, whole_offers=True, **options)
        now = games.reset()
        for _ in range(10):
            logits = session.run(None, {"observations": now.observation})[0]
            best = np.where(now.action_mask, logits, -np.inf).argmax(1)
            first_steps = np.r_[:49, bot.macros.sequences[:, 0]]
            assert (bot.act_batch(games.views()) == first_steps[best]).all()
            now = games.step(best)


def test_stock_example_trains_and_its_model_plays_under_an_explicit_name(huerta, capsys, tmp_path):
    main = runpy.run_path(ROOT / "examples/sb3_ppo.py")["main"]
    main(["--steps", "1024", "--size", "8", "--games", "3"])
    assert "Among greedy it wins" in capsys.readouterr().out
    model = MaskablePPO.load("model.zip")
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    bot = agents.load("sb3:model", "compost")
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()  # noqa: NPY002
    games = agents.batch("compost", 16, "self", 0, whole_offers=True)
    now = games.reset()
    for _ in range(12):
        theirs = model.predict(now.observation, action_masks=now.action_mask, deterministic=True)[0]
        first_steps = np.r_[:49, bot.macros.sequences[:, 0]]
        assert (bot.act_batch(games.views()) == first_steps[theirs]).all()
        now = games.step(theirs)

    flags = "--env", "compost", "--games", 3, "--option", "max_turns=9"
    arena = "arena", "sb3:model.zip", "greedy", *flags, "--workers", 1, "--out", "arena"
    assert huerta.json(*arena)["forfeited"] == 0
    bundle = Bundle.of(["sb3:model:sample=true"], "compost")
    assert bundle.files[bundle.places["model"]] == (tmp_path / "model.zip").read_bytes()
    assert "name it sb3:model.zip" in huerta.refuses("eval", "model.zip", *flags)
    assert "farming has (119,) and 119" in huerta.refuses("eval", "sb3:model", "--env", "farming")
    assert "does not exist" in huerta.refuses("eval", "sb3:absent.zip", *flags)
    (tmp_path / "text.zip").write_text("no zip")
    assert "not a zip file" in huerta.refuses("eval", "sb3:text.zip", *flags)
    shutil.make_archive("other", "zip", "arena")
    assert "no Stable-Baselines3 model" in huerta.refuses("eval", "sb3:other.zip", *flags)
    DQN("MlpPolicy", agents.seat_env("compost"), buffer_size=1).save("dqn")
    assert "not MaskablePPO, PPO or A2C" in huerta.refuses("eval", "sb3:dqn.zip", *flags)
    MaskablePPO("MlpPolicy", agents.seat_env("compost")).save("model.zip")
    assert "bot_fingerprints" in huerta.refuses(*arena)  # its games are another bot's


ALL_SEATS = """import torch
class Net(torch.nn.Linear):
    def __init__(self, spec):
        super().__init__(spec.observation_size, spec.num_actions + 6)
    def forward(self, observations):
        out = super().forward(observations)
        return out[:, 6:], out[:, {values}]
"""


def test_users_network_has_the_central_critic_if_it_values_every_seat(huerta, tmp_path):
    flags = "train", "--env", "compost", "--recipe", "scratch", *TINY, "--central-critic", "true"
    (tmp_path / "one.py").write_text(ALL_SEATS.format(values=0))
    refusal = huerta.refuses(*flags, "--network", "one.py:Net")
    assert "one.py, line 5: Net must return values of shape (N, 6), one for each seat" in refusal
    (tmp_path / "all.py").write_text(ALL_SEATS.format(values=":6"))
    ppo = build(
        TrainConfig.parse(
            SMALL | {"env": "compost", "network": "all.py:Net", "central_critic": True}
        )
    )
    before = ppo.network.bias[:6].detach().clone()
    assert next(ppo.learn())["seats_loss"] > 0
    assert (ppo.network.bias[:6] != before).tolist() == [True] * 3 + [False] * 3
