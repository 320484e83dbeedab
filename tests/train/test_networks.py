"""Observation networks: ours, the frozen ones, Stable-Baselines3's, and their exports."""

import functools
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

import agents
from agents.cluster.bundle import Bundle
from agents.nn.policies.network import Shape, make_network, narrowed, run_network
from agents.nn.soap import Soap
from agents.registry import ruleset_for
from tests.helpers import (
    ALL_VARIANTS,
    GAMES,
    ROOT,
    TINY,
    every_table,
    play_randomly,
    random_actions,
    small_network,
)
from train.ppo_setup.settings import PpoSettings


def observations(name="compost", **options):
    games = play_randomly(GAMES[name].Game(0, **options), moves=60)
    return torch.tensor(np.array([game.observe() for game in games]))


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


@pytest.mark.parametrize("column", range(4, 8))
def test_soap_takes_no_leap_when_an_unused_input_first_has_a_gradient(column):
    generator = torch.Generator().manual_seed(0)
    optimizer = Soap([weight := torch.zeros(8, 8, requires_grad=True)], lr=0.01)
    for step in range(1, 12):  # the basis changes at step 10
        weight.grad = torch.randn(8, 8, generator=generator) * (torch.arange(8) < 4)
        weight.grad[:, column] = step == 9
        optimizer.step()
    assert weight.abs().max() < 0.15


def test_agent_plays_any_table_alike_in_any_batch_and_as_onnx(huerta):
    mix = "--mix", "[{}, {players: 5, options: {secret_menu: true, bug_powers: true}}]"
    huerta.prints(
        "train", "--env", "compost", "--network", "structured", *TINY, *mix, "--out", "run"
    )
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
    main = runpy.run_path(f"{ROOT}/examples/sb3_ppo.py")["main"]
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


def under_vec_normalize(name, **settings):
    env = VecNormalize(agents.vec_env("farming", 8, "random", seed=0), **settings)
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(128)
    model.save(name)
    env.save(f"{name}.pkl")
    return model, env


@pytest.mark.parametrize("clip", [1.0, 10.0])
def test_model_of_normalised_observations_plays_by_its_statistics_or_is_refused(huerta, clip):
    model, env = under_vec_normalize("model", clip_obs=clip)
    assert "normalize=FILE.pkl" in huerta.refuses("eval", "sb3:model", "--env", "farming")
    bot = agents.load("sb3:model:normalize=model.pkl", "farming")
    for game in play_randomly(GAMES["farming"].Game(0), moves=40):
        seen, mask = env.normalize_obs(game.observe()), game.action_mask()
        assert bot.act(game.view()) == model.predict(seen, action_masks=mask, deterministic=True)[0]


def test_model_is_refused_if_its_statistics_are_wrong_or_cannot_be_known(huerta):
    under_vec_normalize("other")
    _, env = under_vec_normalize("rewards", norm_obs=False)
    assert agents.load("sb3:rewards", "farming").network.clip is None
    with pytest.raises(ValueError, match="trained on plain observations"):
        agents.load("sb3:rewards:normalize=other.pkl", "farming")
    MaskablePPO.load("rewards", env=env).save("again")
    with pytest.raises(ValueError, match=r"does not tell.*normalize=false"):
        agents.load("sb3:again", "farming")
    assert agents.load("sb3:again:normalize=false", "farming").network.clip is None


class Contrary(MaskableActorCriticPolicy):
    def _predict(self, observation, *arguments, **named):
        return self.get_distribution(observation).distribution.logits.argmin(1)


class Mirrored(MaskableActorCriticPolicy):
    def forward(self, observations, *arguments, **named):
        return super().forward(-observations, *arguments, **named)

    def get_distribution(self, observations, *arguments):
        return super().get_distribution(-observations, *arguments)


def test_users_policy_plays_by_its_own_forward_or_is_refused(huerta):
    MaskablePPO(Contrary, agents.vec_env("farming", 2), seed=0).save("contrary")
    with pytest.raises(ValueError, match="predicts other moves"):
        agents.load("sb3:contrary", "farming")
    (model := MaskablePPO(Mirrored, agents.vec_env("farming", 2), seed=0)).save("mirrored")
    bot = agents.load("sb3:mirrored", "farming")
    for game in play_randomly(GAMES["farming"].Game(0), moves=40):
        seen, mask = game.observe(), game.action_mask()
        assert bot.act(game.view()) == model.predict(seen, action_masks=mask, deterministic=True)[0]


@every_table
def test_default_network_skips_only_inputs_that_its_table_lacks(name, options):
    ruleset, spec = (
        ruleset_for(name, options),
        PpoSettings.parse({"env": name, "options": options}).spec(),
    )
    torch.manual_seed(0)
    network = make_network(spec, Shape.parse({"kind": "entities", "width": 12}))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    quick = narrowed(network, [ruleset])
    assert (quick is not network) == (name == "compost" and not options)
    games = agents.batch(name, 64, "self", 0, whole_offers=spec.whole_offers, **options)
    now, rng = games.reset(), np.random.default_rng(0)
    for _ in range(60):
        inputs = torch.from_numpy(now.observation), torch.from_numpy(now.action_mask)
        own, whole = run_network(quick, *inputs), run_network(network, *inputs)
        seated = whole.acceptance[:, : own.acceptance.shape[1]]
        torch.testing.assert_close(own, whole._replace(acceptance=seated))
        now = games.step(random_actions(now.action_mask, rng))


@pytest.mark.parametrize("name", GAMES)
def test_default_runs_exports_compute_what_it_does(huerta, name):
    huerta.prints("train", "--env", name, *TINY, "--out", "run")
    huerta.prints("export", "run")
    huerta.prints("export", "run", "--out", "agent.onnx")
    seen = observations(name, num_players=5)
    with torch.no_grad():
        ours = agents.load("run", name).network(seen)
        theirs = agents.load("sb3:run/model.zip", name).network(seen)
    torch.testing.assert_close(theirs, (ours[0].log_softmax(1), ours[1]))
    exported = ReferenceEvaluator("agent.onnx").run(None, {"observations": seen.numpy()})
    for own, theirs in zip(ours, exported, strict=True):
        np.testing.assert_allclose(own, theirs, atol=1e-5)
    assert MaskablePPO.load("run/model.zip").action_space.n == ours[0].shape[1]


@pytest.mark.parametrize("options", [{}, {"counter_offers": 2}])
def test_seated_policy_that_sends_offers_at_once_plays_as_it_does_step_by_step(options):
    def played(at_once):
        bot = agents.load("ppo_v3", "compost")
        bot.sends_at_once = at_once
        games = agents.batch("compost", 16, bot, 0, whole_offers=True, **options)
        now, rng, seen = games.reset(), np.random.default_rng(0), []
        for _ in range(30):
            now = games.step(random_actions(now.action_mask, rng))
            seen += [now.observation, games.answers]
        return seen, games.pool.states["offers_sent"].sum()

    (quick, offers), (slow, _) = played(True), played(False)
    assert offers > 50 and all(map(np.array_equal, quick, slow))
