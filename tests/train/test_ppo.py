"""The algorithm in train/ppo.py: against sb3-contrib's, in self-play, and with a memory."""

import hashlib
from unittest import mock

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import nn

import agents
import train
from agents.nn.policies.bot import policy_for
from tests import toy_game
from tests.helpers import (
    GAMES,
    ROOT,
    TINY,
    build,
    every_table,
    metrics,
    read,
    weights,
)
from train.opponents.mix import Mix
from train.parts import annealed
from train.ppo import PPO
from train.ppo_setup.rollout import NO_STEP
from train.ppo_setup.settings import PpoSettings

pytestmark = pytest.mark.usefixtures("recall")
SMALL = {"opponents": "self", "width": 8, "num_envs": 6, "n_steps": 150, "whole_offers": False}


class StockPolicy(nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observations):
        actor, critic = self.policy.mlp_extractor(observations)
        return self.policy.action_net(actor), self.policy.value_net(critic)[:, 0]


def test_advantages_loss_and_gradients_are_sb3_contribs_on_one_rollout():
    shared = {"n_steps": 40, "batch_size": 320, "n_epochs": 1, "gamma": 0.97, "gae_lambda": 0.8}
    shared |= {"clip_range": 0.1, "vf_coef": 0.7, "max_grad_norm": 1e6}
    settings = {"env": "farming", "opponents": "greedy", "num_envs": 8, "ent_coef": 0.03}
    settings |= {"value_lambda": 0.8, "network": "mlp"}
    config = PpoSettings.parse(settings | shared)
    stock = MaskablePPO("MlpPolicy", agents.vec_env("farming", 8), 0.0, seed=0, **shared)
    ours = PPO(config, Mix(config), StockPolicy(stock.policy))
    rollout = ours.collect_rollout()
    advantages, returns = ours.estimate_advantages(rollout)
    assert 10 < rollout.dones.sum() < 100

    buffer, starts = stock.rollout_buffer, np.vstack([np.ones(8), rollout.dones])
    tensors = rollout.observations, rollout.actions, rollout.rewards
    for step in range(40):
        played = (np.asarray(each[step]) for each in (*tensors, starts))
        rated = rollout.values[step], rollout.log_probs[step]
        buffer.add(*played, *rated, action_masks=rollout.masks[step].numpy())
    buffer.compute_returns_and_advantage(rollout.values[-1], rollout.dones[-1].numpy())
    np.testing.assert_allclose(advantages, buffer.advantages, atol=1e-6)
    np.testing.assert_allclose(returns, buffer.returns, atol=1e-6)

    with torch.no_grad():  # move the policy, so that some ratios are clipped
        stock.policy.action_net.weight += 0.1 * torch.randn_like(stock.policy.action_net.weight)
    ent_coef = 0.03 * annealed(ours.progress, config.ent_floor)
    with mock.patch.object(ours.optimizer, "step"):
        terms = ours.update(advantages, returns)
    gradients = [parameter.grad.clone() for parameter in stock.policy.parameters()]

    # sb3-contrib divides by the sample deviation of each minibatch, and we by the rollout's own.
    buffer.advantages = (buffer.advantages - buffer.advantages.mean()) / buffer.advantages.std()
    stock.normalize_advantage, stock.ent_coef = False, ent_coef
    stock.set_logger(Logger(None, []))
    stock.train()
    logged = stock.logger.name_to_value
    assert 0.05 < logged["train/clip_fraction"] < 0.95
    names = "loss", "policy_loss", "value_loss", "entropy", "approx_kl"
    assert [terms[name] for name in names] == pytest.approx(
        [
            *(logged[f"train/{name}"] for name in ("loss", "policy_gradient_loss", "value_loss")),
            *(-logged["train/entropy_loss"], logged["train/approx_kl"]),
        ],
        abs=1e-5,
    )
    for gradient, parameter in zip(gradients, stock.policy.parameters(), strict=True):
        torch.testing.assert_close(gradient, parameter.grad, atol=1e-5, rtol=1e-4)


@every_table
def test_each_decision_in_self_play_gets_its_own_seats_return_and_next_observation(name, options):
    """With lambda 1, a return is the reward of the same game, played again alone."""
    options, seen = options | {"max_turns": 12}, []

    def reward(step):
        seen.append(step.next_observations.numpy().reshape(150, 6, -1).copy())
        return step.rewards

    settings = {"env": name, "options": options, "value_lambda": 1, "reward": reward}
    ppo = build(PpoSettings.parse(SMALL | settings))
    seeds = ppo.games.reset().game_seed
    rollout = ppo.collect_rollout()
    returns = ppo.estimate_advantages(rollout)[1].numpy()
    for row, seed in enumerate(seeds.tolist()):
        game, steps, waiting = GAMES[name].Game(seed, **options), [], {}
        team = game.ruleset.cooperative
        while not game.done:
            step, seat = len(steps), game.seat
            assert seat == rollout.seats[step, row]
            steps.append(seat)
            waiting[0 if team else seat] = step
            game.step(int(rollout.actions[step, row]))
            for earlier in list(waiting.values()):
                own = steps[earlier]
                if team or game.status(own) or game.seat == own:
                    assert (seen[0][earlier, row] == game.observe(own)).all()
                    del waiting[0 if team else own]
        assert rollout.restarts[: len(steps), row].tolist() == [False] * (len(steps) - 1) + [True]
        assert returns[: len(steps), row] == pytest.approx(game.returns[steps], abs=1e-5)
    assert len(rollout.seats[:, 0].unique()) == ppo.games.num_players


def test_decision_whose_sequel_lies_beyond_the_rollout_has_no_advantage():
    ppo = build(PpoSettings.parse(SMALL | {"env": "recall", "players": 3, "n_steps": 4}))
    rollout = ppo.collect_rollout()
    advantages, values = (
        ppo.estimate_advantages(rollout)[0][:, 0].numpy(),
        rollout.values[:, 0].numpy(),
    )
    assert rollout.next_steps[:, 0].tolist() == [3, 4, NO_STEP, NO_STEP]
    assert advantages == pytest.approx([values[3] - values[0], values[4] - values[1], 0, 0])


def test_team_whose_first_seat_is_a_bots_is_still_paid():
    options = {"mode": "coop", "max_turns": 60}
    ppo = build(
        PpoSettings.parse(SMALL | {"env": "compost", "options": options, "opponents": "greedy"})
    )
    rollout = ppo.collect_rollout()
    assert rollout.paid[..., 1:].sum() > 5 and torch.equal(rollout.dones, rollout.restarts)
    assert torch.equal(rollout.rewards, rollout.payments.sum(2)) and rollout.rewards.any()


class Counter(nn.Module):
    """Its value is the number of decisions that it remembers."""

    memory_size = 1

    def __init__(self, spec):
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(spec.num_actions))

    def forward(self, observations, memory):
        return self.logits.expand(len(memory), -1), memory[:, 0], memory + 1


@pytest.mark.parametrize("settings", [{"mix": [{"players": 2}, {"players": 5}]}, {"players": 3}])
@pytest.mark.parametrize("opponents", ["self", "greedy"])
def test_memory_in_training_never_crosses_seats_or_games(settings, opponents):
    settings = settings | {"env": "farming", "network": Counter, "opponents": opponents}
    ppo = build(PpoSettings.parse(SMALL | settings | {"n_steps": 50, "batch_size": 100}))
    decisions, restarts = np.zeros((6, 5)), 0
    for _ in range(3):  # the memory also outlasts a rollout
        rollout = ppo.collect_rollout()
        for step, seats in enumerate(rollout.seats[:-1].numpy()):
            assert rollout.values[step].tolist() == decisions[range(6), seats].tolist()
            decisions[range(6), seats] += 1
            decisions[rollout.restarts[step].numpy()] = 0
        restarts += rollout.restarts.sum()
        for picked in ppo.shuffled_minibatches():
            values = rollout.values.flatten()[picked]
            batch = ppo.minibatch(picked, values, values)
            assert batch.values.tolist() == batch.returns.tolist()  # the replay remembers alike
    assert restarts > 6 and rollout.values.max() > 5


def test_memory_of_a_bot_never_crosses_seats_or_games():
    spec = agents.registry.entry_for("recall").spec
    bot = policy_for(spec, Counter(spec), sample=True)
    act, counted = bot.act_batch, []

    def checked(views):
        counted.extend(zip(bot.opinion(views).values, views.observations[:, -1], strict=True))
        return act(views)

    bot.act_batch = checked
    agents.arena.evaluate(bot, "recall", bot, 3000, num_players=3)  # its slots are used again
    assert len(counted) == 18_000 and all(count == naming for count, naming in counted)


class Gru(nn.Module):
    memory_size = 16

    def __init__(self, spec):
        super().__init__()
        self.gru, self.heads = nn.GRUCell(spec.observation_size, 16), nn.Linear(16, 4)

    def forward(self, observations, memory):
        out = self.heads(memory := self.gru(observations, memory))
        return out[:, 1:], out[:, 0], memory


@pytest.mark.parametrize(("network", "low", "high"), [(Gru, 0.95, 1), ("mlp", -0.45, -0.2)])
def test_only_a_network_with_a_memory_learns_to_recall_its_card(tmp_path, network, low, high):
    sizes = {"num_envs": 64, "n_steps": 8, "batch_size": 128, "eval_games": 1000, "threads": 1}
    results = train.learn("recall", network=network, out=tmp_path, learning_rate=0.02, **sizes)
    assert low <= results["evaluations"][0]["mean_reward"] <= high
    assert toy_game.Game.ruleset_type.version == results["evaluations"][0]["version"]


def test_default_run_learns_and_learns_nothing_without_the_update(tmp_path, monkeypatch):
    def wins_among_random(out):
        sizes = {"total_timesteps": 50_000, "num_envs": 256, "n_steps": 16, "batch_size": 256}
        settings = sizes | {"players": 2, "width": 32, "eval_games": 1000, "threads": 1}
        return train.learn("farming", out=out, **settings)["evaluations"][0]["win_rate"]

    learned = wins_among_random(tmp_path / "run")
    logged = {name for row in metrics(tmp_path / "run") for name in row if "train/" in name}
    terms = "loss", "policy_loss", "value_loss", "entropy", "approx_kl"
    assert logged == {f"train/{name}" for name in terms}
    monkeypatch.setattr(PPO, "update", lambda *arguments: {})
    assert learned > 0.62 > wins_among_random(tmp_path / "idle") + 0.05


@every_table
def test_default_run_trains_at_every_table_without_the_simulator(name, options, monkeypatch):
    monkeypatch.setattr("tabletop.play.view.Views.imagine", None)
    sizes = {"num_envs": 8, "width": 12, "options": options | {"max_turns": 6}}
    ppo = build(PpoSettings.parse({"env": name} | sizes))
    before = ppo.network.table.usual.weight.clone()
    assert np.isfinite(list(ppo.learn_round().values())).all() and ppo.critic is None
    assert not torch.equal(before, ppo.network.table.usual.weight)
    assert "self" in ppo.config.opponents


def test_threads_share_a_minibatch_and_get_the_whole_ones_gradient():
    def learner(threads):
        sizes = {"num_envs": 1024, "n_steps": 2, "width": 8, "threads": threads}
        ppo = build(PpoSettings.parse({"env": "farming", "total_timesteps": 4096} | sizes))
        next(ppo.learn())
        return ppo

    one, two = learner(1), learner(2)
    assert all(map(torch.equal, one.network.parameters(), two.network.parameters()))
    minibatch = torch.arange(2048), torch.randn(2048), torch.randn(2048)
    torch.testing.assert_close(two.gradients(*minibatch), PPO.gradients(two, *minibatch))


def test_edited_copy_runs_its_own_advantages_and_no_other_script_resumes_it(huerta, tmp_path):
    code = (ROOT / "train/ppo.py").read_text()
    edited = code.replace("return advantages[:-1]", "return -advantages[:-1]")
    for name, text in (("same", code), ("mine", edited)):
        (tmp_path / f"{name}.py").write_text(text)
    flags = "train", "--env", "farming", *TINY
    for name in ("same", "mine"):
        huerta.prints(*flags, "--algorithm", f"{name}.py:PPO", "--out", name)
    huerta.prints(*flags, "--out", "stock")
    assert weights("stock") == weights("same") != weights("mine")
    digest = hashlib.sha256(edited.encode()).hexdigest()
    assert read("mine")["algorithm"] == {"name": "PPO", "sha256": digest}
    resume = "train", "--resume", "--total-timesteps", 768, "--out"
    assert "mine.py:PPO, so ppo cannot" in huerta.refuses(*resume, "mine", "--algorithm", "ppo")
    assert "trained by ppo, so" in huerta.refuses(*resume, "stock", "--algorithm", "mine.py:PPO")
    assert "has changed since" in huerta.refuses(*resume, "mine", "--algorithm", "same.py:PPO")
    for name in ("same", "mine"):  # with no flag, each goes on with its own copy
        huerta.prints(*resume, name)
    assert [*map(len, (read(name)["inputs"]["algorithm"] for name in ("same", "mine")))] == [1, 1]
    assert agents.load("mine", "farming").network  # its agent needs no code
