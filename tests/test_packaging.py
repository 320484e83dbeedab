"""Huerta as installed from a wheel and from a git URL: read-only, and far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.helpers import ROOT, TINY, needs

PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    files = (file for package in PACKAGES for file in (folder / package).rglob("*"))
    return {f.relative_to(folder) for f in files if f.is_file() and "__pycache__" not in f.parts}


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    """The dependencies are those of the tests, and nothing is fetched."""
    folder = tmp_path_factory.mktemp("packaging")
    source, pip = folder / "source", (sys.executable, "-m", "pip", "--quiet")
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, source)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A copy"]):
        run(*git, *step)
    offline = "--no-deps", "--no-build-isolation", "--no-index"
    run(*pip, "wheel", *offline, "--wheel-dir", folder, source)
    origins = {"wheel": next(folder.glob("*.whl")), "git": f"git+{source.as_uri()}"}
    for name, origin in origins.items():
        run(*pip, "install", *offline, "--target", folder / name, origin)
        run("chmod", "-R", "a-w", folder / name)
    yield {name: folder / name for name in origins}
    run("chmod", "-R", "u+w", folder)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_install_holds_every_file_of_the_packages(installs, origin):
    assert files_in(installs[origin]) == files_in(ROOT)


def test_commands_work_in_any_folder_with_a_read_only_install(installs, tmp_path):
    """With -S, the checkout is out of reach. Only one command compiles; the rest run as Python."""
    site = installs["wheel"]
    before = sorted(site.rglob("*"))
    needs(os.getuid() or shutil.which("setpriv"), "root ignores read-only files without setpriv")
    obedient = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": paths, "HOME": str(tmp_path)}

    def huerta(*arguments, jit=False):
        command = *obedient, sys.executable, "-S", site / "bin/huerta", *arguments
        return run(*command, cwd=tmp_path, env=environment | {"NUMBA_DISABLE_JIT": str(1 - jit)})

    coop = "--env", "compost", "--option", "mode=coop", "--option", "max_turns=4"
    assert json.loads(huerta("eval", "ppo", *coop, "--games", 1, "--json"))["bot"] == "ppo_v3"
    short = "--env", "farming", "--players", 2
    huerta("train", *short, *TINY, "--total-timesteps", 64, "--eval-games", 2, "--out", "run")
    huerta("arena", "ppo", "run", *short, "--games", 2, "--out", "arena")
    huerta("replay", "arena", "--game", 0, "--out", "game.html", jit=True)
    assert "Farming Dice" in (tmp_path / "game.html").read_text()
    assert 0 < max(len(file.name) for file in tmp_path.rglob("*.nbc")) <= 80
    assert sorted(site.rglob("*")) == before
