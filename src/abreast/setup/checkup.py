"""What `abreast doctor` found."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from abreast.machine.devices.lease import restore_abandoned_clocks
from abreast.model.numbers import counted, duration, share
from abreast.model.report import Measure
from abreast.model.run import SCHEMA
from abreast.report.terminal import columns
from abreast.system.streams import one_line

Status = Literal["ok", "note", "fault"]


_HOW = {"wall": "in turns", "cpu": "in turns, CPU time", "duet": "as a duet", "instructions": "by instructions"}


class Check(msgspec.Struct):
    topic: str
    status: Status
    text: str


class Resolution(msgspec.Struct, kw_only=True):
    """What one way of measuring can tell about a benchmark's noisiest series."""

    measure: Measure
    pairs: int
    seconds: float
    resolves: float | None  # Half the width of the interval after those pairs.
    threshold: float
    seconds_for_threshold: float | None  # A rough guess at how long it takes to show a change of that size.


class Examined(msgspec.Struct, kw_only=True):
    benchmark: str
    resolutions: list[Resolution] = []
    advice: list[str] = []


class Checkup(msgspec.Struct, kw_only=True):
    schema: int = SCHEMA
    passed: bool = True
    testbed: str | None = None
    checks: list[Check] = []
    benchmarks: list[Examined] = []
    duet_written: list[str] = []


def checkup_text(checkup: Checkup) -> str:
    return "".join(f"{one_line(line)}\n" for line in _lines(checkup))


def _lines(checkup: Checkup) -> Iterator[str]:
    if checkup.testbed:
        yield f"Testbed: {checkup.testbed}"
    yield from columns([[check.status, check.topic, check.text] for check in checkup.checks])
    for examined in checkup.benchmarks:
        yield ""
        yield examined.benchmark
        yield from (f"  {_HOW[way.measure]}: {_what_it_resolves(way)}" for way in examined.resolutions)
        yield from (f"  {advice}" for advice in examined.advice)
    if checkup.duet_written:
        yield ""
        yield f'Wrote measure = "duet" into the config for {", ".join(checkup.duet_written)}.'


def _what_it_resolves(way: Resolution) -> str:
    spent = f"{duration(way.seconds)} ({counted(way.pairs, 'pair')})"
    if way.resolves is None:
        return f"resolves nothing in {spent}."
    found = f"resolves {f'{way.resolves:.2%}' if way.resolves < 0.01 else f'{way.resolves:.1%}'} in {spent}"
    if way.seconds_for_threshold is None:
        return f"{found}."
    roughly = "at most" if way.resolves < way.threshold else "about"
    return f"{found}; the threshold of {share(way.threshold)} takes {roughly} {duration(way.seconds_for_threshold)}."


def restore() -> Checkup:
    """Restore device clocks, for `doctor --restore`. It runs as a cancelled job ends, so this module loads little."""
    restored, faults = restore_abandoned_clocks()
    checks = [Check("device", "ok", f"Restored the clocks of {name}.") for name in restored]
    checks += [Check("device", "fault", fault) for fault in faults]
    return Checkup(passed=not faults, checks=checks or [Check("device", "ok", "No job has left clocks locked.")])
