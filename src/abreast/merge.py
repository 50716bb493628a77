"""`abreast merge`: join the reports of shards and testbeds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from abreast.errors import InputError
from abreast.model.diagnostics import problem
from abreast.model.report import Report
from abreast.report.saved import clear_out_folder, load_report, write_joined
from abreast.system.outputs import require_ours
from abreast.verdict.merging import Part, join

_REPORT = "report.json"


def merge(paths: Sequence[Path], expected: Sequence[str] = (), out: Path | None = None) -> Report:
    """Join the reports at the paths. A job that died leaves no file or an empty one, which is named and is no pass."""
    own = out and (out / _REPORT).resolve()
    files = {file.resolve(): file for path in paths for file in _reports_at(path, own)}
    if own in files and own.exists():
        raise InputError(f"{files[own]} is to be merged, and --out would overwrite it; name another folder")
    if out:
        require_ours(out / "durations.json")
        clear_out_folder(out)
    parts, lost = [], []
    for file in files.values():
        source = (
            str(file.parent if file.name == _REPORT and file.parent.name else file).encode(errors="replace").decode()
        )
        if file.is_file() and file.stat().st_size:
            parts.append(Part(source, load_report(file)))
        elif file.with_name("run.json").exists() and not file.with_name("report.md").exists():
            raise InputError(f"{source} holds a run, and no report; give all the runs to one `abreast check`")
        else:
            lost.append(
                problem(
                    "missing-report", f"{source} holds no report. Its job failed, ran out of time or never started."
                )
            )
    report = join(parts, dict.fromkeys(expected, ()), lost)
    if out:
        write_joined(report, out)
    return report


def _reports_at(path: Path, own: Path | None) -> Iterator[Path]:
    """Find the reports, and the places where one is missing: a job writes report.md as it starts."""
    if not path.is_dir() or ((path / _REPORT).exists() and (path / _REPORT).resolve() != own):
        yield path / _REPORT if path.is_dir() else path
        return
    marks = (mark for name in (_REPORT, "report.md", "run.json") for mark in path.rglob(name))
    found = sorted({mark.with_name(_REPORT) for mark in marks if mark.with_name(_REPORT).resolve() != own})
    yield from found or [path / _REPORT]
