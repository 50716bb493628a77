"""`abreast check`: judge result files against others, against the history or against written limits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from abreast.check.confirm import confirm
from abreast.comparison import Progress
from abreast.config.flags import Request
from abreast.config.limits import limits_text, parse_limits
from abreast.config.reading import Reader
from abreast.config.settings import policy_of
from abreast.errors import InputError
from abreast.history.archive import Archive, Facts
from abreast.history.baselines import Drift, NoBaseline, Search, renamed_in
from abreast.history.limits import limits_path
from abreast.model.report import Failure, Report
from abreast.model.run import Outcome, Run
from abreast.model.spelling import closest
from abreast.verdict.decide import apply_gate
from abreast.verdict.methods.history import Method
from abreast.verdict.methods.limits import Limits, compare_with_limits
from abreast.verdict.methods.unpaired import compare_runs
from abreast.verdict.policy import Policy
from abreast.workspace.project import guarded, guarded_limits

_DRIFT_OVER_THRESHOLD = 2
_MOST_RUNS = 10_000


@dataclass(frozen=True)
class Question:
    new: Sequence[Path]
    against: Sequence[str]
    facts: Facts = field(default_factory=Facts)
    threshold: float | None = None
    same: bool = False
    report_only: bool = False
    any_machine: bool = False
    require_baseline: bool = False
    sigmas: float | None = None
    drift: str | None = None
    drift_threshold: float | None = None
    limits: Path | None = None
    gate_from: str | None = None
    confirm_base: bool = False
    race: Request | None = None  # How to race the suspects, if they are to be confirmed.


def check(question: Question, reader: Reader, archive: Archive, progress: Progress) -> Report:
    method = _method(question)
    is_limits = list(question.against) == ["limits"]
    if method is None and (question.race or question.sigmas or question.drift):
        raise InputError("--confirm, --sigmas and --drift need stored runs; pass --against last-good, last:N or best:N")
    if method or is_limits or question.gate_from:
        _guard_settings(question, archive)
    policy = _policy(question, archive)
    head = renamed_in(reader.read(question.new), archive.config.history.renamed)
    if method or is_limits:
        head.context = archive.described(head.context, question.facts)
    if method:
        report = _against_history(question, head, method, policy, reader, archive, progress)
    elif is_limits:
        path = limits_path(archive, question.limits)
        limits = Limits(parse_limits(_trusted_limits(path, question, archive), path), head.context.testbed or "")
        report = compare_with_limits(head, limits, (path.name, _head_name(question, head)), policy, reader.benchmark)
    else:
        report = _against_files(question, head, policy, reader, archive)
    report.warnings += archive.all_warnings()
    report.failures += _failures_in(head, report.sides[-1].name)
    report.origin = archive.origin
    apply_gate(report, policy.gate)
    if report.no_baseline and (question.require_baseline or archive.config.history.require_baseline):
        report.passed = False
    return report


def _failures_in(head: Run, side: str) -> list[Failure]:
    failed = {one.benchmark: one for one in head.series if one.benchmark in head.logs and one.outcome != Outcome.OK}
    return [
        Failure(benchmark=name, side=side, outcome=one.outcome, message=one.reason or "", log=head.logs[name or ""])
        for name, one in failed.items()
    ]


def _method(question: Question) -> Method | None:
    word, *others = question.against
    found = re.fullmatch(r"(last|best)(?::(.*))?", word)
    if word != "last-good" and (not found or Path(word).exists()):
        likely = closest(word, ["last-good", "limits"])
        if likely and word != "limits" and not Path(word).exists():
            raise InputError(f"there is no file {word}; did you mean --against {likely}?")
        return None
    if others:
        raise InputError(f"--against {word} stands alone; check once for each baseline")
    if found and not (re.fullmatch(r"[0-9]{1,5}", found[2] or "") and 1 <= int(found[2]) <= _MOST_RUNS):
        raise InputError(f"--against {word} needs a number of runs from 1 to {_MOST_RUNS:,}, as in {found[1]}:20")
    method = Method("last" if found[1] == "last" else "best", int(found[2])) if found else Method("last-good")
    if question.sigmas and method.kind != "last":
        raise InputError("--sigmas goes with --against last:N; use that, or leave it out")
    return method


def _guard_settings(question: Question, archive: Archive) -> None:
    if archive.project and (question.gate_from or archive.origin.target_branch):
        base = _base_commit(question, archive)
        path = archive.file.path
        archive.config = guarded(archive.config, path, archive.project, base, question.gate_from, archive.warnings)


def _base_commit(question: Question, archive: Archive) -> str | None:
    if not (target := _target(question, archive)):
        return None
    try:
        return archive.commit_named(target, fetch=True)
    except InputError:
        if question.gate_from == "base":
            raise
        return None


def _trusted_limits(path: Path, question: Question, archive: Archive) -> str:
    text = limits_text(path)
    if archive.project is None or not (question.gate_from or archive.origin.target_branch):
        return text
    source = question.gate_from or archive.config.ci.gate_from or "head"
    commit = _base_commit(question, archive) if source in ("base", "head") else archive.project.resolve(source)
    return guarded_limits(text, path, archive.project, commit, source, archive.warnings)


def _policy(question: Question, archive: Archive) -> Policy:
    policy = policy_of(archive.config, archive.file)
    return replace(
        policy,
        threshold=policy.threshold if question.threshold is None else question.threshold,
        gate=replace(policy.gate, enabled=policy.gate.enabled and not question.report_only),
    )


def _target(question: Question, archive: Archive) -> str | None:
    return question.facts.branch or archive.origin.target_branch or archive.origin.branch or archive.default_branch


def _against_history(
    question: Question, head: Run, method: Method, policy: Policy, reader: Reader, archive: Archive, progress: Progress
) -> Report:
    table = archive.config.history
    if table.sigmas is not None and not table.sigmas > 0:
        raise archive.file.error(("history", "sigmas"), "expected a number above 0")
    method = method._replace(sigmas=question.sigmas or table.sigmas)
    search = Search(
        archive, head, _target(question, archive), method, _drift(question, archive, policy), question.any_machine
    )
    try:
        baseline, name, notes, base = search.baseline()
    except NoBaseline as why:
        report = compare_runs(
            (Run(), head), (str(method), _head_name(question, head)), policy, benchmark=reader.benchmark
        )
        report.no_baseline = f"{why} Store a run as the first baseline with `abreast record`, or with --record."
        return report
    names = (name, _head_name(question, head))
    report = baseline.compare(head, names, policy, benchmark=reader.benchmark, any_machine=question.any_machine)
    report.notes = notes + report.notes
    if question.race and head.context.edited and not archive.has_edits():
        report.warnings.append("The run measured edits that are gone, so no suspect could be raced.")
    elif question.race:
        is_elsewhere = head.context.commit and head.context.commit != archive.find("HEAD")
        request = replace(question.race, revisions=[head.context.commit or ""] if is_elsewhere else ["."])
        is_own_base = question.confirm_base and base not in (None, head.context.commit)
        confirm(report, dict.fromkeys(baseline.commits, base) if is_own_base else baseline.commits, request, progress)
    return report


def _drift(question: Question, archive: Archive, policy: Policy) -> Drift | None:
    table = archive.config.history
    since = table.drift if question.drift is None else question.drift
    if since is None:
        return None
    if isinstance(since, str) and (runs := re.fullmatch(r"(?:runs:)?([1-9][0-9]{0,4})", since)):
        since = int(runs[1])
    given = [one for one in (question.drift_threshold, table.drift_threshold) if one is not None]
    return Drift(since, float(given[0]) if given else _DRIFT_OVER_THRESHOLD * policy.threshold)


def _against_files(question: Question, head: Run, policy: Policy, reader: Reader, archive: Archive) -> Report:
    old = [Path(word) for word in question.against]
    if not question.same and (shared := {path.resolve() for path in question.new} & {path.resolve() for path in old}):
        raise InputError(
            f"{min(shared)} is on both sides; name other results, or pass --same to compare it with itself"
        )
    names = _name(old), _name(question.new)
    names = ("base", "head") if names[0] == names[1] else names
    base = renamed_in(reader.read(old), archive.config.history.renamed)
    return compare_runs((base, head), names, policy, benchmark=reader.benchmark, any_machine=question.any_machine)


def _head_name(question: Question, head: Run) -> str:
    """The path of a file that `run` has just written says nothing to a reader."""
    if [path.name for path in question.new] != ["run.json"]:
        return _name(question.new)
    return f"PR {head.context.pull_request}" if head.context.pull_request else head.context.branch or "head"


def _name(paths: Sequence[Path]) -> str:
    name = str(paths[0]).encode(errors="replace").decode()
    return name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
