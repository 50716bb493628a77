"""`abreast import`: another tool's whole history, into the store."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from abreast.config.flags import Facts
from abreast.errors import InputError
from abreast.formats.documents import fault_in_json
from abreast.formats.files import opened
from abreast.formats.harnesses import gab_history
from abreast.formats.read_options import ReadOptions
from abreast.history.archive import Archive, in_utc
from abreast.history.importers import asv, exported, table
from abreast.history.record import Recorded, keep, unjudged
from abreast.model.run import Run

_BESIDE_ASV_RESULTS = ("machine.json", "benchmarks.json", "asv.conf.json")


def import_runs(archive: Archive, paths: Sequence[Path], hints: ReadOptions, facts: Facts) -> list[Recorded]:
    """Nothing is stored unless every file can be read."""
    runs = [run for path in paths for run in _runs_in(path, hints) if run.series]
    if not runs:
        raise InputError(
            f"there is no run in {', '.join(map(str, paths))}; name a data.js, asv's results folder or a CSV"
        )
    _name_testbeds(runs, archive)
    stored = [unjudged(run) for run in runs]
    for run, original in zip(stored, runs, strict=True):
        context = run.context
        run.context = replace(
            context,
            time=in_utc(context.time),
            branch=facts.branch or context.branch,
            labels={**context.labels, **dict(facts.labels)},
            passed=original.context.passed is not False,
        )
        run.failing = None if original.context.passed is False else run.failing
        if context.commit and not set(context.commit) <= set("0123456789abcdef"):
            raise InputError(f"{context.commit[:40]!r} is no commit hash; correct that run")
    return keep(archive, stored, imported=True)


def _runs_in(path: Path, hints: ReadOptions) -> Iterator[Run]:
    is_folder = path.is_dir()
    found = [*path.rglob("data.js"), *path.rglob("*.json")] if is_folder else [path]
    for file in sorted(file for file in found if not is_folder or file.name not in _BESIDE_ASV_RESULTS):
        with opened(file) as source:
            if reader := next((one for one in (gab_history, exported, asv) if one.detect(source)), None):
                yield from reader.runs(source, hints)
            elif not is_folder:
                yield from table.runs(source, hints)
            elif fault := fault_in_json(source):
                raise fault


def _name_testbeds(runs: Sequence[Run], archive: Archive) -> None:
    """Machines and environments that were apart stay apart."""
    environments = defaultdict(set)
    for run in runs:
        environments[run.context.testbed].add((run.context.commit, run.context.labels.get("environment")))
    side_by_side = {name for name, pairs in environments.items() if len(pairs) > len({commit for commit, _ in pairs})}
    default = archive.testbed()
    for context in (run.context for run in runs):
        parts = [archive.flags.testbed or context.testbed or default]
        parts += [context.testbed] if archive.flags.testbed and context.testbed and len(environments) > 1 else []
        parts += [context.labels.get("environment", "")] if context.testbed in side_by_side else []
        context.testbed = "-".join(filter(None, parts))
