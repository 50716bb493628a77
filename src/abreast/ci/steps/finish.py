"""`abreast ci finish`: join what the measuring jobs left, store it and publish it. It runs no project code."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from abreast.ci.context import CiContext, RunCommand
from abreast.ci.providers.ticket import ticket_here
from abreast.ci.publish.publish import PublishOptions, check_renders, following, publish
from abreast.ci.publish.step_outputs import set_outputs
from abreast.ci.publish.subject import commit_for
from abreast.ci.steps.measure import accept_by_label, without_rows
from abreast.ci.steps.start import announce_skip
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED, AbreastError, InputError
from abreast.model.job import dig
from abreast.model.report import Report
from abreast.report.saved import load_report, load_untrusted, write_report
from abreast.workspace.checkout.deepen import Clone


@dataclass(frozen=True)
class Finishing:
    parts: Path
    out: Path
    record: bool = False
    site: Path | None = None


def finish(
    setting: CiContext, how: Finishing, wishes: PublishOptions, run: RunCommand, show: Callable[[Report], None]
) -> int:
    paths = sorted([*how.parts.glob("report.json"), *how.parts.glob("*/report.json")])
    parts, faults = _load(paths)
    claimed = next((part.origin.pull_request for part in parts.values() if part.origin), None)
    if (followed := following(setting, claimed)) is None:
        return EXIT_PASSED
    setting = followed
    if setting.is_skipped:
        announce_skip(setting)
        set_outputs({"verdict": "skipped"})
        return EXIT_PASSED
    if not paths and dig(setting.job.payload, "workflow_run.conclusion") in ("success", "cancelled", "skipped"):
        setting.say("That run measured nothing, so there is nothing to publish.")
        return EXIT_PASSED
    for part in parts.values():
        commit_for(part, setting.job)

    how.out.mkdir(parents=True, exist_ok=True)
    report = _joined(setting, parts, how.out, run, show)
    report.problems += faults
    report.passed &= not faults
    accept_by_label(report, setting)
    write_report(report, how.out)
    set_outputs({"report": str(how.out.absolute())})
    stored = wishes.dry_run or _store(setting, how, parts, wishes, run)
    return publish(report, setting, wishes) or (EXIT_PASSED if stored else EXIT_NOT_DONE)


def _load(paths: list[Path]) -> tuple[dict[Path, Report], list[str]]:
    parts, faults = {}, []
    for path in paths:
        try:
            check_renders(report := load_untrusted(path), path)
            parts[path] = report
        except InputError as error:
            faults.append(str(error))
    return parts, faults


def _joined(
    setting: CiContext, parts: dict[Path, Report], out: Path, run: RunCommand, show: Callable[[Report], None]
) -> Report:
    """A job that ended before it measured anything has a report without rows, whose sides are not the real ones."""
    owed = ticket.parts if (ticket := ticket_here()) else {}
    measured = [path for path, part in parts.items() if part.rows]
    delivered = {part.origin.part for part in parts.values() if part.origin}
    several = len(owed) > 1 or len(parts) > 1
    problems = [
        f"{part.origin.part}: {problem}" if several and part.origin and part.origin.part else problem
        for part in parts.values()
        if not part.rows
        for problem in part.problems
    ]
    if measured and several:
        expected = [f"--expect={testbed}" for testbed in dict.fromkeys(owed.values()) if testbed]
        run(["merge", *map(str, measured), *expected, f"--out={out}"])
        report = load_report(out)
        explained = tuple(
            f"{owed.get(part.origin.part or '')}: "
            for part in parts.values()
            if part.origin and not part.rows and part.problems
        )
        report.problems = [
            one for one in report.problems if not (one.startswith(explained) and "delivered no report" in one)
        ] + problems
        report.passed &= not problems
    else:
        if len(parts) == 1 and not several:
            (report,) = parts.values()
        else:
            missing = [name for name in owed if name not in delivered]
            lost = f"No report came from {', '.join(missing) if several else 'the job that measures'}; see its log."
            report = without_rows(setting, lost)
            report.problems = problems + ([lost] if missing or not problems else [])
        show(report)
    report.origin = next((part.origin for part in parts.values() if part.origin), setting.job.origin())
    report.origin.part = None
    return report


def _store(
    setting: CiContext, how: Finishing, parts: dict[Path, Report], wishes: PublishOptions, run: RunCommand
) -> bool:
    """What a fork's code wrote stays out of the history, and so does a run of only some benchmarks."""
    job = setting.job
    flags = [*setting.config_flags(), *([f"--store={wishes.store}"] if wishes.store else [])]
    commands = []
    if how.record and not (job.fork or job.only):
        commands += [["record", str(path), *flags] for path, part in parts.items() if part.runs]
    if how.site and not job.pull_request:
        commands.append(["site", f"--out={how.site}", *flags])
    if commands and setting.repository and job.service:
        Clone(setting.repository, job).complete()
    stored = True
    for command in commands:
        try:
            stored &= run(command) == EXIT_PASSED
        except AbreastError as error:
            setting.say(f"abreast {command[0]} failed: {error}")
            stored = False
    return stored
