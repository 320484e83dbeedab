import json

from tests.helpers import python


def test_whatever_the_loaders_accept_is_safe_to_play():
    done = python("-W", "error::RuntimeWarning", "-m", "tests.fuzz", 1500, NUMBA_DISABLE_JIT="1")
    counts = json.loads(done.stdout)
    assert len(counts) == 6 and min(counts.values()) > 25  # each loader both accepts and refuses
