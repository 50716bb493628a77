"""`abreast ci measure`: run the project's code, and leave a report whatever happens. It needs no write token."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from abreast.ci.context import CiContext, RunCommand, Say
from abreast.ci.providers.detect import job_here
from abreast.ci.publish.step_outputs import set_outputs, tell_runner
from abreast.ci.steps.machines import MatrixEntry, refuse_shards
from abreast.config.schema import Config, PublishTable
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED, AbreastError, InputError
from abreast.model.report import Report, Side, Verdict
from abreast.report.escaping import plain
from abreast.report.junit import junit
from abreast.report.saved import clear_out_folder, load_report, write_report
from abreast.report.summary import headline
from abreast.system.outputs import write_output
from abreast.workspace.checkout.deepen import Clone

_SHARE_OF_THE_LIMIT = 0.85  # The rest is for what came before abreast, and for writing the report.


@dataclass(frozen=True)
class Measuring:
    out: Path
    against: str | None = None  # None races the sides.
    gate_from: str | None = None
    store: str | None = None
    args: str = ""
    check_args: str = ""
    entry: MatrixEntry | None = None

    @property
    def folder(self) -> Path:
        return self.out.absolute() / (self.entry.part if self.entry else "")


def measure(setting: CiContext, how: Measuring, run: RunCommand) -> int:
    job, out = setting.job, how.folder
    clear_out_folder(out)
    if setting.is_skipped:
        setting.say(why := f"Skipped by the label {setting.config.ci.skip_label}; nothing was measured.")
        write_output(out / "report.md", f"{plain(why)}\n")
        # Jenkins and GitLab take a missing file for a fault.
        write_output(out / "junit.xml", junit(Report(passed=True, no_baseline=why, sides=[], rows=[])))
        set_outputs({"verdict": "skipped", "report": str(out)})
        return EXIT_PASSED
    try:
        code = _measure(setting, how, out, run)
        if not (out / "report.json").exists():
            _finish(setting, how, without_rows(setting, f"The run ended with {code} and gave no report."), out)
            return code or EXIT_NOT_DONE
    except AbreastError as error:
        _finish(setting, how, without_rows(setting, str(error)), out)
        raise
    report = load_report(out)
    if accept_by_label(report, setting):
        setting.say(f"The label {setting.config.ci.accept_label} accepts that. {headline(report, str)}")
    report.origin = report.origin or job.origin()
    _finish(setting, how, report, out)
    return report.exit_code


def report_fault(fault: InputError, how: Measuring, suite: str | None, say: Say) -> None:
    """For a config that does not load, so that the comment can say why."""
    setting = CiContext(job_here(), Config(publish=PublishTable(suite=suite)), None, Path.cwd(), None, say)
    clear_out_folder(how.folder)
    _finish(setting, how, without_rows(setting, str(fault)), how.folder)


def _measure(setting: CiContext, how: Measuring, out: Path, run: RunCommand) -> int:
    job, entry = setting.job, how.entry or MatrixEntry(part="")
    if job.event == "comment" and not job.head:
        raise InputError("a comment started this job, but it has no ticket; run `abreast ci start` first")
    shared = [f"--out={out}", *setting.config_flags(), *([f"--testbed={entry.testbed}"] if entry.testbed else [])]
    measuring = [*shared, *(f"--only={pattern}" for pattern in job.only), *_words(entry.args)]
    if how.entry and setting.config.deadline is None:
        measuring.insert(0, f"--deadline={entry.timeout_minutes * 60 * _SHARE_OF_THE_LIMIT:.0f}s")
    is_proposal = job.pull_request or job.event == "merge-queue"
    gate = [f"--gate-from={how.gate_from}"] if how.gate_from and is_proposal else []
    if not how.against:
        return run(
            ["compare", *gate, *([f"--shard={entry.shard}"] if entry.shard else []), *measuring, *_words(how.args)]
        )
    refuse_shards([entry], how.against)
    store = [f"--store={how.store}"] if how.store else []
    if setting.repository and job.service:
        Clone(setting.repository, job).complete(*filter(None, [job.target_branch]))
    code = run(["run", *measuring, *_words(how.args)])
    if code > 128 or not (out / "run.json").exists():
        return code
    return run(
        ["check", str(out / "run.json"), f"--against={how.against}", *shared, *gate, *store, *_words(how.check_args)]
    )


def _words(text: str) -> list[str]:
    """Split as a shell would, but never run by one."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{text!r} cannot be split into words ({str(error).lower()}); check its quotes") from None


def _finish(setting: CiContext, how: Measuring, report: Report, out: Path) -> None:
    if report.origin and how.entry:
        report.origin.part = how.entry.part
    write_report(report, out)
    tell_runner(report, setting.links(setting.job.origin().commit))
    set_outputs({"report": str(out)})


def without_rows(setting: CiContext, why: str) -> Report:
    """Stands in for a report that was never made, so that an earlier pass does not stay in its place."""
    origin = setting.job.origin()
    sides = [Side(name=origin.target_branch or "base"), Side(name=origin.branch or "head", commit=origin.commit)]
    return Report(passed=False, problems=[why], sides=sides, rows=[], origin=origin)


def accept_by_label(report: Report, setting: CiContext) -> bool:
    """A slowdown or a removal can be intended. A crash or a wrong answer cannot."""
    label = setting.config.ci.accept_label
    rows = [row for row in report.rows if row.fails and row.verdict != Verdict.BROKEN]
    if not (setting.has_label(label) and (rows or any(mean.fails for mean in report.geomeans))):
        return False
    for row in rows:
        row.fails, row.accepted = False, f"the pull request has the label {label}"
    for mean in report.geomeans:
        mean.fails = False
    report.passed = not (report.problems or any(row.fails for row in report.rows))
    return True
