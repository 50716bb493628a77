"""Time that the hypervisor, a CPU quota or other processes took. Linux counts them; elsewhere they are not known."""

import os
import re
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from abreast.model.report import Contention

PROC = Path("/proc")
CGROUPS = Path("/sys/fs/cgroup")


class Counters(NamedTuple):
    """Running totals, in seconds."""

    clock: float
    own: float
    total: float | None
    busy: float
    steal: float
    throttled: float | None

    @classmethod
    def now(cls) -> "Counters":
        tick = os.sysconf("SC_CLK_TCK")
        times = [int(word) / tick for word in _text(PROC / "stat").partition("\n")[0].split()[1:9]]
        user, nice, system, _, _, irq, softirq, steal = times if len(times) == 8 else [0.0] * 8
        # A parent's quota throttles too.
        held = [seconds for folder in _cgroups() if (seconds := _throttled(_text(folder / "cpu.stat"))) is not None]
        busy = user + nice + system + irq + softirq
        return cls(time.monotonic(), sum(os.times()[:4]), sum(times) or None, busy, steal, sum(held) if held else None)

    def since(self, *, alone: bool = True) -> Contention:
        """Return the contention since then. Unless a command ran `alone`, load would include our unfinished work."""
        now, found = Counters.now(), {}
        seconds = max(now.clock - self.clock, 1e-9)
        if now.total and self.total and now.total > self.total:
            found["steal"] = round((now.steal - self.steal) / (now.total - self.total), 3)
            if alone:
                others = (now.busy - self.busy - (now.own - self.own)) / (now.total - self.total)
                found["load"] = round(max(0.0, others) * (os.cpu_count() or 1), 2)
        if now.throttled is not None and self.throttled is not None:
            found["cgroup_throttled"] = round((now.throttled - self.throttled) / seconds, 3)
        return Contention(**found)


def cpu_quota() -> float | None:
    """Return the smallest CPU quota of this process's cgroups, in cores."""
    quotas = []
    for folder in _cgroups():
        limit = _text(folder / "cpu.max") or _text(folder / "cpu.cfs_quota_us") + _text(folder / "cpu.cfs_period_us")
        words = limit.split()
        if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


@cache
def _cgroups() -> list[Path]:
    """Return this process's CPU cgroup and its ancestors, under cgroup v1 or v2."""
    folders = []
    for controllers, path in re.findall(r"^\d+:([^:\n]*):/(.*)$", _text(PROC / "self" / "cgroup"), re.MULTILINE):
        if not controllers or "cpu" in controllers.split(","):
            top = CGROUPS / "cpu" if controllers else CGROUPS
            folders += [top / part for part in (Path(path), *Path(path).parents)]
    return [folder for folder in folders if _throttled(_text(folder / "cpu.stat")) is not None]


def _throttled(stat: str) -> float | None:
    found = re.search(r"^throttled_(usec|time) (\d+)", stat, re.MULTILINE)
    return int(found[2]) / (1e6 if found[1] == "usec" else 1e9) if found else None


def _text(path: Path) -> str:
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(4096).decode(errors="replace")
    except OSError:
        return ""
