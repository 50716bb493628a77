"""What a comparison is asked to do: the flags laid over the config."""

import dataclasses
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from abreast.ci.providers.detect import job_here
from abreast.config.cases import Case, cases_in, select
from abreast.config.flags import Request
from abreast.config.load import find_config, load_config
from abreast.config.places import ConfigFile
from abreast.config.reading import checked_read_options
from abreast.config.schema import BenchmarkTable, Command, Config, TermsTable
from abreast.config.sides import check_sides
from abreast.errors import InputError
from abreast.formats.read_options import listed
from abreast.machine.facts import context_here
from abreast.model.job import Job
from abreast.model.patterns import matches
from abreast.system.git import Git
from abreast.system.repository import Repository
from abreast.system.secrets import masked
from abreast.verdict.policy import DEFAULT_ALPHA, DEFAULT_THRESHOLD, Gate, Policy, Rule
from abreast.workspace.checkout.change import Change, change_in
from abreast.workspace.checkout.deepen import Clone
from abreast.workspace.project import guarded

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Plan:
    request: Request
    repository: Repository | None
    config: Config
    file: ConfigFile
    home: PurePosixPath  # The config's folder within a side.
    here: PurePosixPath  # The current folder within a side.
    cases: list[Case]
    policy: Policy
    job: Job = dataclasses.field(default_factory=Job)
    change: Change | None = None  # The sides that the CI job implies, if none were named.
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()


def make_plan(request: Request) -> Plan:
    folder = request.folder.resolve()
    repository = Repository.containing(Git(folder))
    top = repository.root if repository else folder
    config, found = load_config(request.config) if request.config else find_config(folder, top)
    file = found or ConfigFile(top / "abreast.toml", "")
    check_sides(config, file)
    here = _within(top, folder)
    home = _within(top, file.path.absolute().parent.resolve()) if found and repository else here

    job = job_here()
    warnings: list[str] = []
    change = None
    if repository and not request.revisions and (job.event == "comment" or not request.alone):
        change = change_in(repository, job, config.default_branch, config.ci.look_back_days)
    gate_from = request.gate_from or config.ci.gate_from
    if repository and not request.alone and (gate_from or job.pull_request or job.event == "merge-queue"):
        base = change.base if change else _base_commit(request, config, repository, job)
        if gate_from == "base" and not base:
            raise InputError("the gate's settings are to come from base, which is no commit here; name a revision")
        config = guarded(config, file.path, repository, base, request.gate_from, warnings)

    if request.command:
        config = msgspec.structs.replace(config, benchmark=[])
    config = _overridden(config, request)
    cases = [_case_for(request, config, here)] if request.command else cases_in(config.benchmark, file, home)
    if not cases:
        raise InputError(
            "there is nothing to run; put the command after --, as in `abreast compare main -- python bench.py`, "
            f"or add a [[benchmark]] to {file.path}"
        )
    policy = policy_of(config, file)
    policy = dataclasses.replace(policy, rules=[*policy.rules, *request.rules])
    cases, notes = _for_this_testbed(select(cases, request.only), config, file)
    return Plan(request, repository, config, file, home, here, cases, policy, job, change, warnings, notes)


def _for_this_testbed(cases: list[Case], config: Config, file: ConfigFile) -> tuple[list[Case], list[str]]:
    if not any(case.table.testbeds for case in cases):
        return cases, []
    testbed = context_here(config.testbed).testbed or ""
    kept = [case for case in cases if any(matches(one, testbed) for one in listed(case.table.testbeds) or ["*"])]
    if not kept:
        raise InputError(f"{file.path} has no benchmark whose testbeds match {testbed}; name another with --testbed")
    others = sorted({case.name for case in cases} - {case.name for case in kept})
    return kept, [f"Not run, as they are for other testbeds than {testbed}: {', '.join(others)}."] if others else []


def _base_commit(request: Request, config: Config, repository: Repository, job: Job) -> str | None:
    name = request.revisions[0] if request.revisions else "base"
    table = config.side.get(name)
    revision = table.rev if table else None if name == "base" else name
    try:
        if revision is None:
            return repository.merge_base("HEAD", config.default_branch or repository.default_branch())
        return Clone(repository, job).get(revision) if job.service else repository.find(revision)
    except InputError:
        return None


def _within(top: Path, folder: Path) -> PurePosixPath:
    return PurePosixPath(folder.relative_to(top)) if folder.is_relative_to(top) else PurePosixPath()


def _overridden(config: Config, request: Request) -> Config:
    replace = msgspec.structs.replace
    for_each = {key: request.settings[key] for key in ("timeout", "warmup") if key in request.settings}
    tables = [replace(table, **for_each) for table in config.benchmark]
    if request.read:
        tables = [replace(table, read=checked_read_options(table.read, request.read)) for table in tables]
    return replace(
        config,
        benchmark=tables,
        gate=replace(config.gate, enabled=config.gate.enabled and not request.report_only),
        **request.settings,
    )


def _case_for(request: Request, config: Config, here: PurePosixPath) -> Case:
    words = list(request.command)
    # One word with spaces in it, as in -- "make && ./bench", is meant for the shell.
    is_script = len(words) == 1 and not (request.folder / words[0]).is_file()
    run: Command = words[0] if is_script else words
    if not is_script and "=" in words[0] and words[0].partition("=")[0].isidentifier():
        run = ["env", *words]
    name = words[0] if is_script else shlex.join(map(masked, words)).replace("'***'", "***")
    name = " ".join(masked(name).encode(errors="replace").decode().split())
    if not name:
        raise InputError("the command after -- is empty; give one")
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME // 2]}...{name[-_LONGEST_NAME // 2 + 3 :]}"
    return Case(
        BenchmarkTable(name=name, run=run),
        {},
        here,
        checked_read_options(config.read, request.read) if request.read else None,
        from_command_line=True,
    )


def policy_of(config: Config, file: ConfigFile) -> Policy:
    """A benchmark's own settings come first, so that a [[rule]] can single out one of its series."""
    rules = []
    for index, benchmark in enumerate(config.benchmark):
        if any(getattr(benchmark, key) is not None for key in TermsTable.__struct_fields__):
            with file.at("benchmark", index, "absolute"):
                rules.append(_rule(benchmark, benchmark=benchmark.name))
    for index, rule in enumerate(config.rule):
        with file.at("rule", index, "absolute"):
            rules.append(_rule(rule, match=rule.match, metric=rule.metric))
    table = config.gate
    with file.at("gate", "alpha"):
        gate = Gate(
            enabled=table.enabled,
            alpha=DEFAULT_ALPHA if table.alpha is None else float(table.alpha),
            geomean=_plain(table.geomean),
            min_regressions=table.min_regressions,
            proof_suffices=table.proof_suffices,
            fail_on_inconclusive=table.fail_on_inconclusive,
            fail_on_removed=table.fail_on_removed,
            accept_removed=table.accept_removed,
        )
    return Policy(DEFAULT_THRESHOLD if config.threshold is None else float(config.threshold), rules, gate)


def _rule(table: TermsTable, *, match: str = "*", metric: str = "*", benchmark: str | None = None) -> Rule:
    return Rule(
        match, metric, _plain(table.threshold), table.absolute, table.gate, table.exact, table.better, benchmark
    )


def _plain(fraction: float | None) -> float | None:
    return None if fraction is None else float(fraction)
