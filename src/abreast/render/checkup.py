"""What `abreast doctor` prints."""

from collections.abc import Iterator

from abreast.model.checkup import Checkup, Resolution
from abreast.render.numbers import counted, duration, share
from abreast.render.terminal import inert

_HOW = {"wall": "in turns", "cpu": "in turns, CPU time", "duet": "as a duet", "instructions": "by instructions"}


def checkup_text(checkup: Checkup) -> str:
    return "".join(f"{inert(line)}\n" for line in _lines(checkup))


def _lines(checkup: Checkup) -> Iterator[str]:
    if checkup.testbed:
        yield f"Testbed: {checkup.testbed}"
    width = max(len(check.topic) for check in checkup.checks)
    yield from (f"{check.status:5}  {check.topic:{width}}  {check.text}" for check in checkup.checks)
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
