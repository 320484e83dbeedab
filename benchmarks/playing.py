"""Random legal play on each surface, ours and our peers', with an observation every time."""

import random
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any

import numpy as np

from tabletop.jit import Array, threaded_kernel

Play = Iterator[float]
"""It plays for ever, and yields how many decisions it has made since it last yielded."""


def steps_a_second(play: Play, seconds: float) -> float:
    decisions, start = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        decisions += next(play)
    return decisions / elapsed


def play_env(env: Any) -> Play:
    rng = random.Random(0)
    env.reset(seed=0)
    while True:
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(rng.choice(observation["action_mask"].nonzero()[0]))
                decisions += 1
        env.reset()
        yield decisions


def play_one_seat(env: Any) -> Play:
    """Only one seat's decisions count, as when the others are a wrapper's random bots."""
    players = len(env.possible_agents)
    return (decisions / players for decisions in play_env(env))


def play_game(game_module: ModuleType) -> Play:
    rng = random.Random(0)
    while True:
        game, decisions = game_module.Game(seed=rng.getrandbits(62)), 0
        while not game.done:
            game.observe(game.seat)
            game.step(rng.choice(game.legal_actions()))
            decisions += 1
        yield decisions


def play_open_spiel(name: str, in_words: bool = False) -> Play:
    """Its observation goes into one array, which is its quickest way. Dice are no decision."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game(name), random.Random(0)
    observation = make_observation(game)
    while True:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), rng.random())[0])
            else:
                if in_words:
                    (
                        state.observation_string(),
                        [*map(state.action_to_string, state.legal_actions())],
                    )
                else:
                    observation.set_from(state, state.current_player())
                state.apply_action(rng.choice(state.legal_actions()))
                decisions += 1
        yield decisions


def play_rl_environment(name: str) -> Play:
    """OpenSpiel's learners use this. It observes for every player, and rolls the dice itself."""
    from open_spiel.python import rl_environment

    import huerta.openspiel  # noqa: F401 (it registers our games)

    env, rng = rl_environment.Environment(name), random.Random(0)
    env.seed(0)
    while True:
        step, decisions = env.reset(), 0
        while not step.last():
            legal = step.observations["legal_actions"][step.observations["current_player"]]
            step, decisions = env.step([rng.choice(legal)]), decisions + 1
        yield decisions


def play_gymnasium(env: Any) -> Play:
    rng, (_, info) = random.Random(0), env.reset(seed=0)
    while True:
        for _ in range(50):
            *_, terminated, truncated, info = env.step(rng.choice(info["action_mask"].nonzero()[0]))
            if terminated or truncated:
                _, info = env.reset()
        yield 50


def play_vector(reset: Callable[[], Array], step: Callable[[Array], Array]) -> Play:
    """Both functions return the masks."""
    rng, masks = np.random.default_rng(0), reset()
    actions = np.zeros(len(masks), np.int64)
    while True:
        pick_legal(masks.view(np.bool_), rng.random(len(masks)), actions)
        masks = step(actions)
        yield len(masks)


def play_gymnasium_vector(envs: Any) -> Play:
    return play_vector(
        lambda: envs.reset(seed=0)[1]["action_mask"],
        lambda actions: envs.step(actions)[4]["action_mask"],
    )


def play_vec_env(envs: Any) -> Play:
    def step(actions: Array | None = None) -> Array:
        envs.reset() if actions is None else envs.step(actions)
        return np.stack(envs.env_method("action_masks"))  # as MaskablePPO asks for them

    return play_vector(step, step)


def play_text(env: Any) -> Play:
    """It replies with the number of one of a prompt's choices."""
    rng, (prompt, _) = random.Random(0), env.reset(seed=0)
    while True:
        number = rng.choice(re.findall(r"^(\d+)\. ", prompt, re.MULTILINE))
        prompt, _, terminated, truncated, _ = env.step(f"Answer: {number}")
        if terminated or truncated:
            prompt, _ = env.reset()
        yield 1


@threaded_kernel
def pick_legal(masks: Array, chances: Array, actions: Array) -> None:
    for row in range(len(masks)):
        legal = 0
        for action in range(masks.shape[1]):
            legal += masks[row, action]
        left, action = int(chances[row] * legal) + 1, -1
        while left:
            action += 1
            left -= masks[row, action]
        actions[row] = action


def play_batch(games: Any, spent: list[float] | None = None, threads: int = 1) -> Play:
    """`spent` gets the seconds of each step itself. `threads` share the choosing of actions."""
    rng, actions = np.random.default_rng(0), np.zeros(len(games), np.int64)
    out, helpers = games.reset(), ThreadPoolExecutor(threads)
    spans = [
        slice(len(games) * n // threads, len(games) * (n + 1) // threads) for n in range(threads)
    ]
    while True:
        chances = rng.random(len(games))
        own, *others = [(out.action_mask[span], chances[span], actions[span]) for span in spans]
        jobs = [helpers.submit(pick_legal, *each) for each in others]
        pick_legal(*own)
        for job in jobs:
            job.result()
        start = time.perf_counter()
        out = games.step(actions)
        if spent is not None:
            spent.append(time.perf_counter() - start)
        yield len(games)


def play_pgx(name: str, size: int) -> Play:
    """Choosing, stepping and restarting are one compiled call."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> Any:
        key, choosing, rolling = jax.random.split(key, 3)
        running = state.legal_action_mask.cumsum(axis=1)
        wanted = jax.random.uniform(choosing, (size, 1)) * running[:, -1:]
        return step(state, (running > wanted).argmax(axis=1), jax.random.split(rolling, size)), key

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, size))
    while True:
        state, key = jax.block_until_ready(advance(state, key))
        yield size
