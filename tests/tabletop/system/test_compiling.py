"""The disk cache, plain-Python mode, and what importing costs."""

import os

from tests.helpers import every_game, python

WHOLE_GAMES = """
import hashlib, numpy as np, agents
from tests.helpers import GAMES, TABLES, random_actions
extreme = {"cap": 99, "supply": 9999, "recyclable": {"points": -999},
           "bugs": dict.fromkeys("abc", {"start": {"dry": 99}, "points_per_organic": 999})}
for name, options in [*TABLES, ("compost", {"components": extreme, "bug_powers": True})]:
    digest, game = hashlib.sha256(), GAMES[name].Game(2**64 - 1, **options)
    bots = [agents.load(bot, name, 0) for bot in ("heuristic", "random", "greedy")]
    while not game.done and len(game.record()["actions"]) < 150:
        digest.update(game.observe().tobytes() + game.state().tobytes())
        game.step(bots[game.seat % 3].act(game.view()))
    games, rng = GAMES[name].batch(2, 0, **options), np.random.default_rng(0)
    out = games.reset()
    for _ in range(40):
        out = games.step(random_actions(out.action_mask, rng))
        digest.update(b"".join(array.tobytes() for array in out))
    print(digest.hexdigest(), game.position(), game.returns, game.view().imagine(1).position())
"""


RULE = """
import numba, numba.extending, sys
from tabletop.jit import kernel
import helpers

@kernel
def rule(number):
    def inner():
        return helpers.plain(number) + helpers.jitted(number) + helpers.CONSTANT
    return inner()

if sys.argv[1:]:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))  # as if the disk were full
print(rule(1))
"""
HELPERS = """
import numba, numba.extending
plain = numba.extending.register_jitable(lambda number: number + {})
jitted = numba.njit(lambda number: number * {})
CONSTANT = {}
"""


def test_cache_never_gives_stale_code_after_an_edit_a_full_disk_or_damage(tmp_path):
    def run(*arguments):
        done = python("-B", "rule.py", *arguments, cwd=tmp_path)
        return int(done.stdout), "compiling" in done.stderr

    (tmp_path / "rule.py").write_text(RULE)
    (tmp_path / "helpers.py").write_text(HELPERS.format(1, 10, 0))
    assert [run(), run()] == [(12, True), (12, False)]
    (tmp_path / "helpers.py").write_text(HELPERS.format(2, 10, 0))
    assert [run("full"), run()] == [(13, True), (13, True)]
    (tmp_path / "helpers.py").write_text(HELPERS.format(2, 19, 0))
    assert run() == (22, True)
    (tmp_path / "helpers.py").write_text(HELPERS.format(2, 19, 1))
    assert run() == (23, True)
    [file] = (tmp_path / "__pycache__").iterdir()
    for damaged in (b"", file.read_bytes()[:-9]):
        file.write_bytes(damaged)
        assert run() == (23, True)


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops even root from writing."""
    (tmp_path / "rule.py").write_text(RULE)
    (tmp_path / "helpers.py").write_text(HELPERS.format(1, 10, 0))
    (tmp_path / "__pycache__").touch()
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    assert python("-B", "rule.py", cwd=tmp_path, **nowhere).stdout == "12\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_plain_python_plays_the_same_games_and_a_second_process_compiles_nothing():
    compiled = python("-c", WHOLE_GAMES).stdout
    assert (
        python("-W", "error::RuntimeWarning", "-c", WHOLE_GAMES, NUMBA_DISABLE_JIT="1").stdout
        == compiled
    )
    assert python("-c", WHOLE_GAMES).stderr == ""


def test_training_stays_within_its_arrays_in_plain_python():
    script = """
from tests.helpers import ALL_VARIANTS
from train.ppo_setup.settings import PpoSettings
from tests.helpers import build
for options in ({"num_players": 5, **ALL_VARIANTS}, {"mode": "coop", "predator": "hen"}):
    settings = {"num_envs": 2, "n_steps": 60, "total_timesteps": 120, "width": 8}
    model = build(PpoSettings.parse(settings | {"env": "compost", "options": options}))
    model.collect_rollout()
    print(model.steps)
"""
    assert python("-c", script, NUMBA_DISABLE_JIT="1").stdout == "120\n120\n"


@every_game
def test_playing_imports_neither_torch_nor_anything_that_draws(name):
    script = f"""
import sys, agents, {name}_env
agents.load("heuristic", "{name}").act({name}_env.Game(0).view())
{name}_env.env(render_mode="rgb_array").reset()
heavy = {{"torch", "stable_baselines3", "matplotlib", "PIL", "pygame", "tabletop.drawing"}}
print(heavy & set(sys.modules))
"""
    assert python("-c", script).stdout == "set()\n"
