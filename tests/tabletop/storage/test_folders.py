"""Files and folders on ordinary, awkward systems."""

import errno
import os
import subprocess
import sys

import pytest

from agents.arena.play.storage import ArenaFolder
from tabletop.storage.files import parse_document
from tabletop.storage.folders import Taken
from tests.helpers import ROOT


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_folder_on_a_disk_with_no_locks_is_still_held_by_one_at_a_time(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    for _ in range(2):
        with (
            ArenaFolder(tmp_path).held({}),
            pytest.raises(Taken, match=str(tmp_path)),
            ArenaFolder(tmp_path).held({}),
        ):
            pass


def test_yamls_own_tags_are_read():
    data = parse_document(b"rate: !!float 1e-3\nout: !!null null", "my.yaml").data
    assert data == {"rate": "1e-3", "out": None}


def test_reader_that_leaves_early_is_no_fault():
    command = [sys.executable, "-m", "huerta", "bots"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
