"""One report from several: the shards of a suite, and its testbeds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from abreast.errors import InputError
from abreast.model.report import Ending, Geomean, Report, Row, Sampling, Shard, Side, Testbed, Verdict
from abreast.model.run import Run, Series, label
from abreast.stats.sequential import Pairs
from abreast.verdict.decide import apply_gate, worst_first
from abreast.verdict.geomean import judged_mean
from abreast.verdict.policy import DEFAULT_THRESHOLD, Gate

T = TypeVar("T")

SHARD_NOTE = "This is shard "
_WORST_ENDING_LAST: tuple[Ending, ...] = ("decided", "budget", "deadline", "interrupted", "error")


class Part(NamedTuple):
    source: str  # Where it was read from.
    report: Report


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


def distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def not_measured(name: str, params: dict[str, str], reason: str, testbed: str, sides: Sequence[Side]) -> list[Row]:
    row = Row(name=name, params=params, metric="time", side="", verdict=Verdict.NOT_MEASURED, reason=reason)
    return [replace(row, side=side.name, testbed=testbed, benchmark=label(name, params)) for side in sides[1:]]


def concatenated(reports: Sequence[Report], sides: Sequence[Side]) -> Report:
    unfounded = [report.no_baseline for report in reports if report.no_baseline]
    return Report(
        passed=False,
        warnings=distinct(warning for report in reports for warning in report.warnings),
        problems=distinct(problem for report in reports for problem in report.problems),
        notes=distinct(note for report in reports for note in report.notes),
        sides=list(sides),
        rows=sorted((row for report in reports for row in report.rows), key=worst_first),
        geomeans=[mean for report in reports for mean in report.geomeans],
        failures=[failure for report in reports for failure in report.failures],
        sampling=_sampling([report.sampling for report in reports if report.sampling]),
        runs=_runs(reports, len(sides)),
        order=[turn for report in reports for turn in report.order],
        no_baseline=" ".join(distinct(unfounded)) or None,
        origin=next((report.origin for report in reports if report.origin), None),
        explanations=[explanation for report in reports for explanation in report.explanations],
    )


def _runs(reports: Sequence[Report], sides: int) -> list[Run]:
    """For each testbed in turn, one for each side."""
    joined: dict[tuple[str | None, int], Run] = {}
    for report in reports:
        for place, run in enumerate(report.runs if len(report.runs) % sides == 0 else ()):
            testbed = report.runs[place - place % sides + sides - 1].context.testbed
            own = joined.setdefault((testbed, place % sides), Run(context=run.context))
            own.series += run.series
            own.warnings += run.warnings
            own.problems += run.problems
    return list(joined.values())


def _sampling(parts: Sequence[Sampling]) -> Sampling | None:
    """Runs and seconds add up. A budget or a seed is each job's own."""
    if not parts:
        return None
    slowest: dict[str, float] = defaultdict(float)
    for part in parts:
        for benchmark, seconds in part.seconds_per_run.items():
            slowest[benchmark] = max(slowest[benchmark], seconds)
    return Sampling(
        seed=parts[0].seed,
        alpha=parts[0].alpha,
        confidence=parts[0].confidence,
        ended=max((part.ended for part in parts), key=_WORST_ENDING_LAST.index),
        runs=sum(part.runs for part in parts),
        seconds=round(sum(part.seconds or 0 for part in parts), 3),
        seconds_per_run=dict(slowest),
        measures={name: measure for part in parts for name, measure in part.measures.items()},
        unread={name: harness for part in parts for name, harness in part.unread.items()},
        unfit_for_duet={name: reason for part in parts for name, reason in part.unfit_for_duet.items()},
        duet_would_help=distinct(name for part in parts for name in part.duet_would_help),
        throttled_pairs=sum(part.throttled_pairs for part in parts),
    )


def _shard_of(part: Part) -> Shard:
    assert part.report.shard
    return part.report.shard


def shard_groups(parts: Sequence[Part]) -> list[list[Part]]:
    """Hosted runners differ from job to job, so shards on testbeds that nobody named belong together if they can."""
    unnamed = [_shard_of(part) for part in parts if not _shard_of(part).testbed_was_named]
    are_one = len({shard.index for shard in unnamed}) == len(unnamed)
    groups: dict[str | None, list[Part]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: _shard_of(part).index):
        shard = _shard_of(part)
        groups[shard.testbed if shard.testbed_was_named or not are_one else None].append(part)
    for first, *others in groups.values():
        places = {_shard_of(first).index: first}
        for part in others:
            _refuse_misfit(first, part)
            if (twin := places.setdefault(_shard_of(part).index, part)) is not part:
                raise InputError(
                    f"{twin.source} and {part.source} are both shard {_shard_of(part).index} on one testbed; "
                    "leave one out, or name their machines apart with --testbed"
                )
    return list(groups.values())


def _refuse_misfit(first: Part, part: Part) -> None:
    if _shard_of(part).plan != _shard_of(first).plan:
        raise InputError(
            f"{first.source} and {part.source} are shards of different plans, so a benchmark may be in both or in "
            "neither. Give every shard the same config, flags, number of shards and --durations file."
        )
    if part.report.sides[0].commit != first.report.sides[0].commit:
        raise InputError(f"{first.source} and {part.source} have different bases; give every shard the same commit")


def join_shards(parts: Sequence[Part], sides: Sequence[Side]) -> Part:
    reports, shard = [part.report for part in parts], _shard_of(parts[0])
    suite = concatenated(reports, sides)
    testbed = reports[0].testbeds[0].name
    suite.notes = [note for note in suite.notes if not note.startswith(SHARD_NOTE)]
    suite.problems = [
        f"Shard {_shard_of(one).index} of {shard.count}: {text}" for one in parts for text in one.report.problems
    ]
    for index in sorted(set(range(1, shard.count + 1)) - {_shard_of(part).index for part in parts}):
        missed = [planned for planned in shard.benchmarks if planned.shard == index]
        what = f"{len(missed)} benchmark{'s are' if len(missed) != 1 else ' is'} missing from head"
        suite.problems.append(f"Shard {index} of {shard.count} delivered no report, so {what}. Run it again.")
        reason = f"missing: shard {index} of {shard.count} delivered no report"
        suite.rows += [row for one in missed for row in not_measured(one.name, one.params, reason, testbed, sides)]
    _tell_apart(suite)
    suite.geomeans = [mean for side in sides[1:] if (mean := _suite_mean(reports, side.name, shard.geomean))]
    gate = Gate(
        enabled=shard.gate_enabled,
        geomean=shard.geomean,
        min_regressions=shard.min_regressions,
        proof_suffices=shard.proof_suffices,
        fail_on_inconclusive=shard.fail_on_inconclusive,
        fail_on_removed=shard.fail_on_removed,
        accept_removed=shard.accept_removed,
    )
    apply_gate(suite, gate)
    machines = {one.name: one.machine for report in reports for one in report.testbeds}
    for name, machine in machines.items():
        failed = any(row.fails for row in suite.rows if row.testbed == name) or any(one.fails for one in suite.geomeans)
        problems = suite.problems if name == testbed else []
        suite.testbeds.append(Testbed(name=name, passed=not (failed or problems), machine=machine, problems=problems))
    for mean in suite.geomeans:
        mean.testbed = testbed if len(machines) == 1 else None
    return Part(parts[0].source, suite)


def _tell_apart(suite: Report) -> None:
    """As within one race: series of one name from different benchmarks get a `benchmark` parameter."""
    counts = Counter((row.label, row.metric, row.side) for row in suite.rows)
    clashes = {key[:2] for key, count in counts.items() if count > 1}
    named: list[Row | Series] = [*suite.rows, *(series for run in suite.runs for series in run.series)]
    for one in named:
        if (label(one.name, one.params), one.metric) in clashes:
            one.params = one.params | {"benchmark": one.benchmark or ""}


def _suite_mean(reports: Sequence[Report], side: str, threshold: float | None) -> Geomean | None:
    """Its k-th pair is the mean of the shards' k-th pairs, weighted by their series."""
    shares = [share for report in reports if report.shard for share in report.shard.means if share.side == side]
    means = [next((mean for mean in report.geomeans if mean.side == side), None) for report in reports]
    known = [(mean, share) for mean, share in zip(means, shares, strict=False) if mean and share.pairs]
    if not known:
        return None
    # A shard that has a mean has counted its own benchmarks that needed no run.
    idle = [report for report, mean in zip(reports, means, strict=True) if not mean]
    series = sum(mean.series for mean, _ in known)
    series += sum(row.evidence == "identical" and row.gates and row.side == side for one in idle for row in one.rows)
    exact = all(share.exact for _, share in known)
    lengths = [len(share.pairs) for _, share in known if exact or not share.exact]
    pairs = Pairs(DEFAULT_THRESHOLD if threshold is None else threshold, worse=1)
    for k in range(min(lengths)):
        own = [(mean.series / series, share.pairs[min(k, len(share.pairs) - 1)]) for mean, share in known]
        base = math.prod(pair[0] ** weight for weight, pair in own)
        head = math.prod(pair[1] ** weight for weight, pair in own)
        pairs.add(base, head, head_first=next(share for _, share in known if exact or not share.exact).pairs[k][2])
    change = math.expm1(sum(mean.series * math.log1p(mean.change) for mean, _ in known) / series)
    finding = pairs.exact_finding() if exact else pairs.finding(sum(share.level for share in shares))
    return judged_mean(Geomean(side=side, series=series, change=change, threshold=threshold), finding, len(pairs))
