"""A report that joins several testbeds, taken apart again."""

from typing import NamedTuple

from msgspec.structs import replace

from abreast.model.report import Report

_FACTS = {"cpu": "{}", "cores": "{} cores", "gpu": "{}", "driver": "driver {}", "gpu_locked_mhz": "locked at {} MHz"}


class Section(NamedTuple):
    name: str
    facts: str  # Its machine, in a few words.
    report: Report  # Its own rows, means, failures and problems. Warnings and notes stay with the whole.


def sections(report: Report) -> list[Section]:
    """Those that did not pass come first. Empty unless there are several testbeds."""
    return [
        Section(
            testbed.name,
            ", ".join(form.format(testbed.machine[fact]) for fact, form in _FACTS.items() if testbed.machine.get(fact)),
            replace(
                report,
                passed=testbed.passed,
                problems=testbed.problems,
                rows=[row for row in report.rows if row.testbed == testbed.name],
                geomeans=[mean for mean in report.geomeans if mean.testbed == testbed.name],
                failures=[failure for failure in report.failures if failure.testbed == testbed.name],
                runs=[run for run in report.runs if run.context.testbed == testbed.name],
                testbeds=[testbed],
                warnings=[],
                notes=[],
                explanations=[],
            ),
        )
        for testbed in (report.testbeds if len(report.testbeds) > 1 else ())
    ]
