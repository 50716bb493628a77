"""abreast's own report.json."""

from pathlib import Path

from abreast.errors import InputError
from abreast.formats.documents import each_as, with_keys
from abreast.formats.files import opened
from abreast.formats.harnesses.abreast import refuse_newer
from abreast.model.report import Report

_WHAT = "a report of abreast's"
_LARGEST_UNTRUSTED = 256 * 2**20


def load_report(path: Path) -> Report:
    with opened(path / "report.json" if path.is_dir() else path) as source:
        if not source.head.strip():
            raise source.error("is empty; check that the comparison ran to its end")
        refuse_newer(source)
        report = next(each_as(source, with_keys("schema"), Report, _WHAT))
    if len(report.sides) < 2:
        raise source.error(f"is not {_WHAT}: it names fewer than two sides")
    if strangers := {row.side for row in report.rows} - {side.name for side in report.sides}:
        raise source.error(f"is not {_WHAT}: it has rows for {min(strangers)!r}, which is none of its sides")
    return report


def load_untrusted(path: Path) -> Report:
    """For a report that a pull request's code could have written."""
    file = path / "report.json" if path.is_dir() else path
    if file.is_symlink():
        raise InputError(f"{file} is a link, which could lead to any file; name the report itself")
    if file.is_file():
        with file.open("rb") as stream:
            if stream.read(2) == b"\x1f\x8b" or file.stat().st_size > _LARGEST_UNTRUSTED:
                raise InputError(
                    f"{file} is packed, or larger than {_LARGEST_UNTRUSTED >> 20} MiB; publish a plain one"
                )
    report = load_report(file)
    if report.problems or any(row.fails for row in report.rows) or any(mean.fails for mean in report.geomeans):
        report.passed = False
    if report.sampling and report.sampling.signal is not None:
        report.passed, report.sampling.signal = False, min(max(report.sampling.signal, 1), 64)
    return report
