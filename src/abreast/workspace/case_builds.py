"""The build steps that benchmarks have of their own."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.schema import Command
from abreast.config.templates import to_argv
from abreast.errors import InputError
from abreast.runner.command import CommandBenchmark
from abreast.sampling.benchmark import Measurement
from abreast.system.files import stamp
from abreast.system.shell import fill
from abreast.workspace.case_runner import CaseRunner

Written = dict[str, str]  # The files that a build wrote and that a benchmark's command names, with their stamps.


def build_cases(
    benchmarks: Sequence[CommandBenchmark], side: int, done: dict[str, Written], announce: Callable[[str], None]
) -> None:
    """Adds to `done`, and skips what is in it. A build that fails is that benchmark's failure alone."""
    built: dict[str, CaseRunner] = {}
    failed: dict[str, Measurement] = {}
    for benchmark in benchmarks:
        station = benchmark.stations[side]
        if not (command := station.case.table.build) or not station.folder.is_dir():
            continue
        key = _key(station, command)
        if key not in built and key not in failed and not (key in done and _is_intact(done[key])):
            announce(f"Building {station.case.label} on {station.site.name}")
            done.pop(key, None)
            result = _build(station, command)
            if isinstance(result, Measurement):
                failed[key] = result
            else:
                done[key] = result
                _refuse_overwrites(station, result, {other: done[k] for k, other in built.items()})
        if key in failed:
            benchmark.unbuilt[side] = failed[key]
        else:
            built.setdefault(key, station)


def _key(station: CaseRunner, command: Command) -> str:
    step = station.step(command)
    facts = (to_argv(command, step.values), str(step.folder), {k: fill(v, step.values) for k, v in step.env.items()})
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def _is_intact(written: Written) -> bool:
    return all(stamp(Path(path)) == was for path, was in written.items())


def _build(station: CaseRunner, command: Command) -> Measurement | Written:
    watched = station.named_paths(station.case.table.run)
    before = {path: stamp(path) for path in watched}
    finished = station.site.run(replace(station.step(command), timeout=station.case.table.build_timeout))
    if failure := station.failure_in(finished, "build"):
        return failure._replace(final=True)
    return {str(path): stamp(path) for path in watched if stamp(path) != before[path] and path.is_file()}


def _refuse_overwrites(station: CaseRunner, written: Written, earlier: dict[CaseRunner, Written]) -> None:
    """Runs of different cases take turns, so all of them would run whatever was built last."""
    for other, theirs in earlier.items():
        if shared := written.keys() & theirs.keys():
            raise InputError(
                f"the build of {station.case.label} overwrites {Path(min(shared)).name}, which {other.case.label} "
                "runs. Have each write to a path of its own, such as {scratch}/program."
            )
