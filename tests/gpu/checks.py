"""What a batch on a GPU must do. The simulator and a real card run the same checks."""

import copy
import pickle

import numpy as np
import pytest
import torch

import agents
from agents.envs.tensors import GpuSeatedBatch
from agents.registry import entry_for, ruleset_for
from tabletop.play.batch import Batch
from tabletop.play.gpu_batch import GpuBatch
from tabletop.play.pool import Pool
from tabletop.play.tensors import as_array
from tests.helpers import random_actions


def assert_equal(ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        assert own.dtype == as_array(other).dtype
        np.testing.assert_array_equal(own, as_array(other))


def bare_batch(name, size, fields=None, whole_offers=False, events=False, **options):
    return Batch(ruleset_for(name, options), size, 7, True, events, 1, fields, whole_offers)


def play_alike(host, games, steps):
    """Play both at random, with copies on the way. Return how many games ended."""
    rng, ended = np.random.default_rng(0), 0
    ours, theirs = host.reset(), games.reset()
    for step in range(steps):
        assert_equal(ours[:8], theirs[:8])
        actions = random_actions(ours.action_mask, rng)
        if host.ruleset.forfeits:
            wild = rng.integers(-2, host.num_actions + 150, len(actions))
            actions = np.where(rng.random(len(actions)) < 0.05, wild, actions)
        ours, theirs = host.step(actions), games.step(torch.from_numpy(actions).to(games.device))
        if step % 7 == 3:
            games = copy.deepcopy(games) if step % 2 else pickle.loads(pickle.dumps(games))
        if step % 5 == 0:
            assert_equal([host.state(), host.observe(1)], [games.state(), games.observe(1)])
        own, other = host.finished, games.finished
        assert_equal(
            [own.rows, own.returns, own.state()], [other.rows, other.returns, other.state()]
        )
        ended += len(own)
    assert_equal([host.views().observations], [games.views().observations])
    if host.pool.keeps_events:
        assert host.views()[0].events == games.views()[0].events
    assert_equal(host.reset()[:8], games.reset()[:8])
    return ended


def bare_batch_agrees(device, name, size, steps, **settings):
    on_gpu = GpuBatch(bare_batch(name, size, **settings), device)
    return play_alike(bare_batch(name, size, **settings), on_gpu, steps)


def self_play_agrees(device, name, size, steps, **settings):
    host, twin = (agents.batch(name, size, "self", 7, **settings) for _ in range(2))
    return play_alike(host, GpuSeatedBatch(twin, device), steps)


def illegal_action_changes_no_game(device, name, seated):
    whole_offers = entry_for(name).spec.macros is not None
    host = (
        agents.batch(name, 5, "self", 7, whole_offers=whole_offers)
        if seated
        else bare_batch(name, 5)
    )
    games = (GpuSeatedBatch if seated else GpuBatch)(host, device)
    legal = games.reset().action_mask.int().argmax(1)
    before = games.state()
    for wrong in (-1, -2, games.num_actions - 1, 10**12):
        actions = legal.clone()
        actions[3] = wrong
        games.step(actions)
        with pytest.raises(ValueError, match=f"game 3: illegal action {wrong}"):
            games.step(legal)
        assert torch.equal(games.state(), before)
    games.step(legal)
    assert not torch.equal(games.state(), before)


def positions_that_bots_may_reach(host, states, bot_at):
    """Follow every choice that the CPU's bots might make in one game, up to the caller's turn."""
    ruleset, reached = host.ruleset, set()
    while len(states):
        pool, is_out = Pool(ruleset, states), states["status"][:, : len(bot_at)] != 0
        deciders = np.where(is_out[:, bot_at < 0].all(1), -1, bot_at[states["seat"]])
        reached |= {each.tobytes() for each in pool.overviews()[deciders < 0]}
        parents, actions = np.zeros((2, 0), np.int64)
        for number in np.unique(deciders[deciders >= 0]):
            rows = np.flatnonzero(deciders == number)
            chosen = host.seated.bots[number].action_probabilities(pool.views(rows)).nonzero()
            parents, actions = np.r_[parents, rows[chosen[0]]], np.r_[actions, chosen[1]]
        pool = Pool(ruleset, states.take(parents))
        pool.step(pool.all_rows, actions)
        states = pool.states
    return reached


def bots_play_as_on_the_cpu(device, name, opponents, size, steps, **settings):
    """A GPU breaks ties by luck of its own, so each step must be one that the CPU could take."""
    games = GpuSeatedBatch(agents.batch(name, size, opponents, 7, **settings), device)
    now, rng, met = games.reset(), np.random.default_rng(0), set()
    for _ in range(steps):
        host, bot_at = games.host, as_array(now.opponents)
        pool = Pool(host.ruleset, host.pool.states.take(range(size)))
        actions = random_actions(as_array(now.action_mask), rng)
        pool.step(pool.all_rows, actions, host.num_actions)
        now = games.step(actions)
        tables, finished = as_array(games.state()), games.finished
        tables[ended := as_array(finished.rows)] = as_array(finished.state())
        for row in range(size):
            possible = positions_that_bots_may_reach(host, pool.states.take([row]), bot_at[row])
            assert tables[row].tobytes() in possible
        assert (as_array(finished.opponents) == bot_at[ended]).all()
        assert (now.opponents.gather(1, now.seat[:, None]) == -1).all()
        paid = as_array(now.seat_done)
        assert not paid[bot_at >= 0].any() and paid[ended].any(1).all()
        rewards, returns = as_array(now.rewards)[ended], as_array(finished.returns)
        np.testing.assert_allclose(rewards[paid[ended]], returns[paid[ended]], rtol=1e-6)
        met |= {games.labels[number] for number in as_array(now.opponents)[ended].flat}
    return met
