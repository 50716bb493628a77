"""`abreast ci finish`: join the measuring jobs' reports, store the runs and publish. It runs no project code."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from abreast.ci.context import CiContext
from abreast.ci.providers.detect import ticket_here
from abreast.ci.publish.publish import check_renders, publish, publishing_context
from abreast.ci.publish.step_outputs import set_outputs
from abreast.ci.publish.subject import commit_for
from abreast.ci.steps.start import announce_skip
from abreast.config.flags import PublishOptions, Query, RunMetadata
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED, AbreastError, InputError
from abreast.history.dashboard.build import write_site
from abreast.history.record import record, recorded_lines, runs_of
from abreast.model.diagnostics import Diagnostic, problem, warning_lines
from abreast.model.job import dig
from abreast.model.report import Report
from abreast.report.saved import load_untrusted, write_joined
from abreast.verdict.decide import concluded
from abreast.verdict.merging import Part, join, run_nowhere


def finish(
    context: CiContext,
    options: PublishOptions,
    folder: Path,
    out: Path,
    show: Callable[[Report], None],
    *,
    record_runs: bool,
    site: Path | None,
) -> int:
    paths = sorted([*folder.glob("report.json"), *folder.glob("*/report.json")])
    parts, problems = _load(paths)
    origin = next((part.report.origin for part in parts if part.report.origin), None)
    if (to_publish := publishing_context(context, origin.pull_request if origin else None)) is None:
        return EXIT_PASSED
    context = to_publish
    if context.is_skipped:
        announce_skip(context)
        set_outputs(verdict="skipped")
        return EXIT_PASSED
    if not paths and dig(context.job.payload, "workflow_run.conclusion") in ("success", "cancelled", "skipped"):
        context.say("That run measured nothing, so there is nothing to publish.")
        return EXIT_PASSED
    for part in parts:
        commit_for(part.report, context.job)

    report = structs.replace(_joined(context, parts), origin=structs.replace(origin or context.job.origin(), part=None))
    show(report := concluded(report, *problems, accept_label=context.accept_label))
    is_done = _attempt(context, "Writing the report", lambda: write_joined(report, out))
    set_outputs(report=str(out.absolute()))
    if not options.dry_run:
        is_done &= _store(context, options, parts if record_runs else [], site)
    return publish(report, context, options) or (EXIT_PASSED if is_done else EXIT_NOT_DONE)


def _load(paths: Sequence[Path]) -> tuple[list[Part], list[Diagnostic]]:
    parts, problems = [], []
    for path in paths:
        try:
            check_renders(report := load_untrusted(path), path)
            parts.append(Part(str(path.parent), report))
        except InputError as error:
            problems.append(problem("bad-report", str(error)))
    return parts, problems


def _joined(context: CiContext, parts: Sequence[Part]) -> Report:
    """Join the parts. A job that ended before it measured anything left a report without rows, which says why."""
    planned = ticket.parts if (ticket := ticket_here()) else {}
    if len(parts) == 1 and len(planned) <= 1:
        return concluded(parts[0].report, *run_nowhere(parts[0].report))
    measured = [part for part in parts if part.report.rows]
    seen = {row.testbed for part in measured for row in part.report.rows}
    expected: dict[str, list[str]] = {one: [] for one in planned.values() if one and one not in seen and measured}
    others: list[str] = []
    for report in (part.report for part in parts if not part.report.rows):
        name = report.origin and report.origin.part
        if (testbed := planned.get(name or "")) in expected:
            expected[testbed or ""] += report.problems
        else:
            others += [f"{name}: {text}" if name else text for text in report.problems]
    if measured:
        return join(measured, expected, [problem("job-failed", text) for text in others])
    delivered = {part.report.origin.part for part in parts if part.report.origin}
    missing = [name for name in planned if name not in delivered]
    jobs = ", ".join(missing) if len(planned) > 1 else "the job that measures"
    no_report = f"No report came from {jobs}; see its log."
    return context.report_without_rows(*others, *([no_report] if missing or not others else []))


def _store(context: CiContext, options: PublishOptions, parts: Sequence[Part], site: Path | None) -> bool:
    """Record the runs and write the dashboard. A fork's runs stay out of the history, and so do partial ones."""
    job, is_done = context.job, True
    parts = [] if job.fork or job.only else [part for part in parts if part.report.runs]
    site = None if job.pull_request else site
    if (parts or site) and context.project.clone:
        context.project.clone.unshallow()

    def store(part: Part) -> None:
        archive = context.archive(options.store)
        lines = recorded_lines(record(archive, runs_of(part.report, part.source), RunMetadata()), archive)
        context.say("\n".join([*warning_lines(archive.diagnostics), *lines]))

    for part in parts:
        is_done &= _attempt(context, "Recording the run", partial(store, part))
    if site:
        archive = context.archive(options.store)
        is_done &= _attempt(context, "Writing the dashboard", lambda: context.say(write_site(archive, Query(), site)))
    return is_done


def _attempt(context: CiContext, what: str, work: Callable[[], None]) -> bool:
    """Run `work` and return whether it succeeded. Its failure must not stop the verdict from being published."""
    try:
        work()
    except AbreastError as error:
        context.say(f"{what} failed: {error}")
        return False
    return True
