"""One report from several: the shards of a suite, and its testbeds."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from abreast.errors import InputError
from abreast.judge.join_shards import join_shards, shard_groups
from abreast.judge.parts import Part, concatenated, distinct, not_measured
from abreast.model.report import Report, Side, Testbed


def join(parts: Sequence[Part], expected: Sequence[str] = (), lost: Sequence[str] = ()) -> Report:
    """`expected` are testbeds that must be there, and `lost` says of each path that held no report why not."""
    sides = _common_sides(parts)
    for part in parts:
        _adopt(part, sides)
    suites = [join_shards(group, sides) for group in shard_groups([part for part in parts if part.report.shard])]
    suites += [part for part in parts if not part.report.shard]
    _refuse_repeats(suites)
    seen = {testbed.name for suite in suites for testbed in suite.report.testbeds}
    suites += [Part(name, _dead(name, sides)) for name in dict.fromkeys(expected) if name not in seen]
    reports = [suite.report for suite in suites]
    whole = concatenated(reports, sides)
    whole.testbeds = _testbeds(reports)
    if len(whole.testbeds) > 1:
        whole.problems = distinct(f"{one.name}: {problem}" for one in whole.testbeds for problem in one.problems)
        whole.warnings = _by_testbed(reports)
    whole.warnings += _on_different_edits(parts)
    whole.problems += lost
    whole.passed = bool(reports) and all(report.passed for report in reports) and not whole.problems
    return whole


def _common_sides(parts: Sequence[Part]) -> list[Side]:
    """Baselines may differ from testbed to testbed, as each has a history of its own. Heads may not."""
    if not parts:
        return [Side(name="base"), Side(name="head")]
    first = parts[0]
    if odd := next((part for part in parts if len(part.report.sides) != len(first.report.sides)), None):
        raise InputError(f"{first.source} and {odd.source} differ in their number of sides; merge one job's reports")
    sides = []
    for place, versions in enumerate(zip(*(part.report.sides for part in parts), strict=True)):
        commits = {side.commit: part for side, part in zip(versions, parts, strict=True) if side.commit}
        if place and len(commits) > 1:
            (one, here), (other, there), *_ = commits.items()
            raise InputError(
                f"{here.source} is of commit {one[:12]} and {there.source} of {other[:12]}; merge one job's reports"
            )
        role = "base" if not place else "head" if len(first.report.sides) == 2 else f"head{place}"
        name = versions[0].name if len({side.name for side in versions}) == 1 else role
        sides.append(replace(versions[0], name=name, commit=next(iter(commits)) if len(commits) == 1 else None))
    if len({side.name for side in sides}) < len(sides):
        sides = [replace(side, name=f"{side.name} ({place})") for place, side in enumerate(sides, start=1)]
    return sides


def _on_different_edits(parts: Sequence[Part]) -> list[str]:
    """Only a warning, since a job may well edit its checkout for its own machine."""
    sources = list({tuple(side.edits for side in part.report.sides): part.source for part in parts}.values())
    both = " and ".join(sources[:2])
    return [f"{both} measured different uncommitted edits, so no one tree has these results."] if sources[1:] else []


def _adopt(part: Part, sides: Sequence[Side]) -> None:
    """Gives its sides their common names, and everything in it a testbed."""
    report = part.report
    names = {own.name: common.name for own, common in zip(report.sides, sides, strict=True)}
    known = [report.shard.testbed if report.shard else None, *(row.testbed for row in report.rows)]
    testbed = next(filter(None, [*known, *(run.context.testbed for run in reversed(report.runs))]), part.source)
    means = report.shard.means if report.shard else []
    for group in (report.rows, report.geomeans, report.failures, report.order, report.explanations, means):
        for item in group:
            item.side = names.get(item.side, item.side)
    for placed in (report.rows, report.geomeans, report.failures, [run.context for run in report.runs]):
        for one in placed:
            one.testbed = one.testbed or testbed
    if (base := report.sides[0]).commit != sides[0].commit and base.commit:
        report.notes.append(f"On {testbed}, base is {base.name} ({base.commit[:12]}).")
    if not report.testbeds:
        machine = report.runs[-1].context.machine if report.runs else {}
        report.testbeds = [Testbed(name=testbed, passed=report.passed, machine=machine, problems=report.problems)]


def _dead(testbed: str, sides: Sequence[Side]) -> Report:
    problems = [f"The testbed {testbed} delivered no report. Its job failed, ran out of time or never started."]
    return Report(
        passed=False,
        problems=problems,
        sides=list(sides),
        rows=not_measured("every benchmark", {}, f"{testbed} delivered no report", testbed, sides),
        testbeds=[Testbed(name=testbed, passed=False, problems=problems)],
    )


def _refuse_repeats(suites: Sequence[Part]) -> None:
    owners: dict[object, Part] = {}
    for suite in suites:
        for row in suite.report.rows:
            if (other := owners.setdefault((row.label, row.metric, row.side, row.testbed), suite)) is not suite:
                raise InputError(
                    f"{other.source} and {suite.source} both have {row.label} on {row.testbed}; "
                    "leave one out, as you must an earlier merge's report, or name their machines apart with --testbed"
                )


def _testbeds(reports: Sequence[Report]) -> list[Testbed]:
    joined: dict[str, Testbed] = {}
    for testbed in (testbed for report in reports for testbed in report.testbeds):
        own = joined.setdefault(testbed.name, replace(testbed, problems=[]))
        own.passed &= testbed.passed
        own.problems += testbed.problems
    return sorted(joined.values(), key=lambda testbed: (testbed.passed, testbed.name))


def _by_testbed(reports: Sequence[Report]) -> list[str]:
    """A warning that only some gave says which."""
    givers = defaultdict(list)
    for report in reports:
        for warning in report.warnings:
            givers[warning].append(report)
    return [
        warning
        if len(own) == len(reports)
        else f"{', '.join(distinct(one.testbeds[0].name for one in own))}: {warning}"
        for warning, own in givers.items()
    ]
