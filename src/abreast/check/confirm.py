"""Confirming regressions against a stored baseline by measuring them in pairs, which rules out day-to-day noise."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from abreast.config.flags import Flags, ReadFlags, Revisions
from abreast.config.settings import Settings
from abreast.errors import InputError, JobError
from abreast.history.archive import Archive
from abreast.model.diagnostics import note, warning
from abreast.model.report import Report, Row, Verdict
from abreast.model.run import OVER_ANCHOR, SeriesKey
from abreast.runner.sample import sample
from abreast.sampling.scheduler import Progress
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.verdict.policy import Rule
from abreast.verdict.samples import Confirmation, Samples
from abreast.workspace.workspace import workspace


def confirm(
    report: Report,
    samples: Samples,
    commits: Mapping[SeriesKey, str | None],
    flags: Flags,
    archive: Archive,
    progress: Progress,
) -> tuple[Samples, dict[SeriesKey, Confirmation]]:
    """Measure each regression beside its baseline's commit. Return the results, and the samples with new notes."""
    by_commit, head = defaultdict(list), samples.runs[-1].context
    for row in report.rows:
        if row.verdict == Verdict.REGRESSED and row.gates:
            by_commit[commits.get(row.key)].append(row)
    confirmations: dict[SeriesKey, Confirmation] = {}
    diagnostics, failures = list(samples.diagnostics), list(samples.failures)
    # The reading flags describe the result files. They apply to a benchmark only if it was given as a command.
    flags = replace(flags, out=None, report_only=False, reading=flags.reading if flags.command else ReadFlags())
    for commit, rows in by_commit.items():
        try:
            if commit is None or (head.edited and not archive.has_edits()):
                raise InputError("the run measured edits that are gone" if commit else "the baseline names no commit")
            head_revision = head.commit if head.commit and head.commit != archive.find("HEAD") else "."
            revisions = Revisions([commit, head_revision], same=True)
            settings = _narrowed(archive.project.settings(flags, revisions), rows)
            with workspace(archive.project, settings, revisions, progress) as sides:
                paired = decide(sample(sides, settings), Paired(), settings.policy)
        except (InputError, JobError) as error:
            text = f"Could not measure these again, so the result from history is kept: {error}"
            diagnostics.append(warning("not-confirmed", text))
            continue
        if paired.signal:
            return replace(samples, sampling=paired.sampling), confirmations
        prefix = f"While measuring beside {commit[:12]}"
        diagnostics += [warning("confirming", f"{prefix}: {text}") for text in paired.problems]
        failures += paired.failures
        by_key = {row.key: row for row in paired.rows}
        for row in rows:
            key = (*row.key[:2], row.metric.removesuffix(OVER_ANCHOR))
            confirmations[row.key] = Confirmation(commit, by_key.get(key))
    if confirmations:
        text = f"{len(confirmations)} series failed against the history, and were measured again."
        diagnostics.append(note("confirmed", text))
    return replace(samples, diagnostics=diagnostics, failures=failures), confirmations


def _narrowed(settings: Settings, rows: Sequence[Row]) -> Settings:
    """Return settings under which only these series gate, and only their benchmarks run if those are known."""
    known = {name for case in settings.cases for name in (case.name, case.label)}
    benchmarks = {next((name for name in (row.benchmark, row.label, row.name) if name in known), None) for row in rows}
    cases = [case for case in settings.cases if benchmarks & {None, case.name, case.label}]
    rules = [Rule(match=row.label, metric=row.metric.removesuffix(OVER_ANCHOR), gate=True) for row in rows]
    return settings.with_cases(cases).with_rules(Rule(gate=False), *rules)
