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
    """Join the reports at the paths. One that is missing or empty, as after a killed job, prevents a pass."""
    output = out and (out / _REPORT).resolve()
    files = {file.resolve(): file for path in paths for file in _reports_at(path, output)}
    if output in files and output.exists():
        raise InputError(f"{files[output]} is to be merged, and --out would overwrite it; name another folder")
    if out:
        require_ours(out / "durations.json")
        clear_out_folder(out)
    parts, missing = [], []
    for file in files.values():
        path = file.parent if file.name == _REPORT and file.parent.name else file
        source = str(path).encode(errors="replace").decode()
        if file.is_file() and file.stat().st_size:
            parts.append(Part(source, load_report(file)))
        elif file.with_name("run.json").exists() and not file.with_name("report.md").exists():
            raise InputError(f"{source} holds a run, and no report; give all the runs to one `abreast check`")
        else:
            text = f"{source} holds no report. Its job failed, ran out of time or never started."
            missing.append(problem("missing-report", text))
    report = join(parts, dict.fromkeys(expected, ()), missing)
    if out:
        write_joined(report, out)
    return report


def _reports_at(path: Path, output: Path | None) -> Iterator[Path]:
    """Yield the path of each report, including missing ones: a job writes report.md as soon as it starts."""
    if not path.is_dir() or ((path / _REPORT).exists() and (path / _REPORT).resolve() != output):
        yield path / _REPORT if path.is_dir() else path
        return
    job_files = (file for name in (_REPORT, "report.md", "run.json") for file in path.rglob(name))
    found = sorted({file.with_name(_REPORT) for file in job_files if file.with_name(_REPORT).resolve() != output})
    yield from found or [path / _REPORT]
