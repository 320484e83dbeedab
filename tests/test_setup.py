"""What `make train` installs. A script stands in for pip, so nothing is fetched."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

PIP = '#!/bin/sh\necho "$*" >> calls\ncase "$*" in {fails}) exit 1;; esac\n'
LOCAL, PYTORCH, DEFAULT = "torch==2.13.0+cpu", "torch==2.13.0 --index-url", "torch==2.13.0"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a separate CPU build")
@pytest.mark.parametrize(
    ("gpu", "fails", "tried"),
    [
        (False, "never", [LOCAL]),
        (False, "*+cpu", [LOCAL, PYTORCH]),
        (False, "*cpu*", [LOCAL, PYTORCH, DEFAULT]),
        (True, "never", [DEFAULT]),
    ],
)
def test_make_train_prefers_the_cpu_build_and_uses_a_gpu_if_asked(tmp_path, gpu, fails, tried):
    for file in ("Makefile", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / file, tmp_path)
    (tools := tmp_path / ".venv/bin").mkdir(parents=True)
    scripts = {"pip": PIP.format(fails=fails), "python": '#!/bin/sh\necho "$*" > ran\necho 13\n'}
    for name, script in (
        scripts | {"nvidia-smi": f"#!/bin/sh\n{'echo GPU' if gpu else 'exit 1'}\n"}
    ).items():
        (tools / name).write_text(script)
        (tools / name).chmod(0o755)
    environment = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        ["make", "train", f"PYTHON={sys.executable}", *(["DEVICE=cuda"] if gpu else [])],
        cwd=tmp_path,
        env=environment,
        check=True,
    )
    calls = (tmp_path / "calls").read_text().splitlines()
    torch, rest = calls[: len(tried)], [call.split()[-1] for call in calls[len(tried) :]]
    assert [call.removeprefix("install ").partition(" https")[0] for call in torch] == tried
    assert rest == ([".", ".[cuda13]"] if gpu else ["."])
    device = " --device cuda" if gpu else ""
    assert (tmp_path / "ran").read_text() == f"train/ppo.py --env compost{device}\n"
