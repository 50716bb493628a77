"""pytest-benchmark's JSON. A test that failed or was skipped is simply absent from it."""

from itertools import islice

import msgspec

from abreast.formats.documents import decode_json
from abreast.formats.reader import Collector, Hints
from abreast.formats.text import Source
from abreast.model.run import Series


class _Stats(msgspec.Struct):
    mean: float
    data: list[float | str] = []  # Per iteration. Saved runs usually lack it, and trimmed ones end in a remark.


class _Benchmark(msgspec.Struct):
    fullname: str  # Holds the parameters too. `name` repeats across modules.
    stats: _Stats


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]


def detect(source: Source) -> bool:
    return any('"machine_info"' in line or '"fullname"' in line for _, line in islice(source.lines(), 500))


def read(source: Source, hints: Hints) -> list[Series]:
    collector = Collector(hints)
    for benchmark in decode_json(source, _File, "pytest-benchmark's JSON").benchmarks:
        samples = [sample for sample in benchmark.stats.data if not isinstance(sample, str)]
        collector.add(benchmark.fullname, samples or [benchmark.stats.mean], unit="s", better="lower")
    if not (series := collector.series()):
        raise source.error("lists no benchmark; check that pytest collects some, and that none is disabled")
    return series
