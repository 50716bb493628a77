"""A case's temporary buffers have one alignment on all sides, whatever each did before."""

import platform

import pytest
from adapters import Sides

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it follows glibc's malloc")

# The sides leave their free space 16 bytes apart, and a batch's "time" is where a buffer then starts in a cache line.
SCRIPT = """
    from abreast_lockstep import timing
    filled = [bytes(60_000) for _ in range(60)]
    kept = bytes(60_000 + 16 * COST)
    timing.measure("offset", lambda calls: 100.0 + id(bytes(100_000)) % 64, is_wall_time=False, batches=2, count=1)
"""


def test_the_offset_follows_from_the_rounds_seed_alone(tmp_path, monkeypatch):
    for seed, offset in [(4, 0), (5, 16), (6, 32), (7, 48)]:
        monkeypatch.setenv("ABREAST_HEAP_SEED", str(seed))
        sides = Sides(tmp_path, {"bench.py": SCRIPT}, "bench.py").check()
        assert [sides.samples(side, "offset") for side in (0, 1)] == [pytest.approx([100 + offset] * 2)] * 2
