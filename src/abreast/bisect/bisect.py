"""`abreast bisect`: which commit made it slower."""

import math
import posixpath
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import msgspec

from abreast.bisect.commits import CommitRange
from abreast.bisect.journal import Journal
from abreast.bisect.result import Bisection, Trial
from abreast.bisect.search import Search
from abreast.bisect.starting_points import Lead
from abreast.bisect.trials import Races, Wanted
from abreast.comparison import Progress
from abreast.config.cases import inside
from abreast.config.flags import Request
from abreast.config.schema import FilesTable, RecipeTable
from abreast.config.settings import Plan, make_plan
from abreast.config.sides import recipe_of
from abreast.errors import InputError, Interrupted, JobError, OutOfTime
from abreast.system import signals
from abreast.system.outputs import clear_outputs, write_output
from abreast.system.repository import Repository
from abreast.system.streams import as_json
from abreast.workspace.checkout.compose import files_in
from abreast.workspace.checkout.deepen import Clone
from abreast.workspace.checkout.pool import Pool
from abreast.workspace.checkout.snapshot import snapshot
from abreast.workspace.slots import cache_folder, open_project

_RESULT = "bisect.json"
_TO_GO_ON = "Run the same command again to go on from here."


def bisect(request: Request, lead: Lead, progress: Progress, *, restart: bool = False) -> Bisection:
    """`request.revisions` are the good end and the bad one."""
    wanted, out = lead.wanted, request.out
    if out:
        clear_outputs(out / _RESULT)
    with signals.deferred(), ExitStack() as stack:
        plan = make_plan(request)
        repository, good, bad = _ends(plan)
        plan = _with_pinned_files(plan, repository, good, bad, stack)
        journal = Journal(request.cache or cache_folder(), _identity(plan, wanted, good, bad), restart=restart)
        if journal.earlier:
            progress.say(f"Going on after {len(journal.earlier)} earlier races (--restart forgets them)")
        result = Bisection(outcome="not-measured", good=good, bad=bad, notes=[lead.note] if lead.note else [])
        races, lineage = Races(plan, wanted, journal, progress), CommitRange(repository)
        search = None
        try:
            if (ends := _confirmed_ends(result, races, lineage)) and journal.target:
                search = Search(races.race, lineage, ends, math.log1p(journal.target.threshold))
                search.run()
            journal.discard()
        except Interrupted as stop:
            result.signal = stop.number
            result.problems.append(f"Interrupted. {_TO_GO_ON}")
        except OutOfTime:
            result.problems.append(f"The deadline came. {_TO_GO_ON}")
        except JobError as error:
            if search is None:
                raise
            result.problems.append(f"{error} {_TO_GO_ON}")
    result.series, result.races, result.warnings = journal.target, journal.heats, races.warnings
    result.notes += races.notes
    if search:
        _conclude(result, search, lineage)
    if out:
        write_output(out / _RESULT, f"{as_json(result)}\n")
    return result


def _ends(plan: Plan) -> tuple[Repository, str, str]:
    request, config = plan.request, plan.config
    if (repository := plan.repository) is None:
        raise InputError(f"{request.folder} is not in a git repository; run abreast bisect in one")
    if request.shard:
        raise InputError("a search follows one series, so it has no shards; choose the series with --series")
    base, head = (
        recipe_of(config, config.side.get(role), request.recipe, RecipeTable(env=dict(env)))
        for role, env in (("base", request.base_env), ("head", request.head_env))
    )
    if base != head:
        raise InputError(
            "base and head are built or started differently, so every commit would look guilty. Give both the same "
            "settings: see --base-env, --head-env, [side.base] and [side.head]"
        )
    clone = Clone(repository, plan.job) if plan.job.service else None
    good, bad = ((clone and clone.get(name)) or repository.resolve(name) for name in request.revisions)
    if good == bad:
        raise InputError(f"both ends are commit {good[:12]}; name one that was fast, and a later one that is slow")
    fork = clone.merge_base(bad, good) if clone else repository.merge_base(bad, good)
    if fork == bad:
        first, second = request.revisions
        raise InputError(f"{second} is older than {first}; name the fast one first: `abreast bisect {second} {first}`")
    return repository, good, bad


def _with_pinned_files(plan: Plan, repository: Repository, good: str, bad: str, stack: ExitStack) -> Plan:
    """Files that come "from head" are the bad end's in every race, or the working tree's if that end lacks them."""
    request = plan.request
    if not (request.head_files or plan.config.files):
        return plan
    cache = request.cache or cache_folder()
    pool = Pool(open_project(cache, repository.git_dir, stack) / "pool", repository)
    top = posixpath.relpath("/", f"/{plan.home}")

    def pinned(side: str, paths: Sequence[str]) -> FilesTable:
        if side not in ("base", "head") or "." in paths:
            raise InputError('in a bisection, shared files are named, and come from "base", "head" or a repository')
        commit = good if side == "base" else bad
        if side == "head" and not all(files_in(pool, commit, [path]) for path in paths):
            commit = snapshot(pool, [cache, *([request.out] if request.out else [])]).commit
        return FilesTable(paths=list(paths), repository=str(repository.root), rev=commit, into=top)

    tables = [
        pinned(table.from_side, [str(inside(plan.home, path)) for path in _listed(table.paths)])
        if table.from_side
        else table
        for table in plan.config.files
    ]
    if request.head_files:
        tables.append(pinned("head", [str(inside(plan.here, path)) for path in request.head_files]))
    return make_plan(replace(request, head_files=(), settings={**request.settings, "files": tables}))


def _listed(paths: str | list[str]) -> list[str]:
    return [paths] if isinstance(paths, str) else paths


def _identity(plan: Plan, wanted: Wanted, good: str, bad: str) -> object:
    """All that bears on what is measured. How long to measure may change between attempts."""
    request = plan.request
    config = msgspec.structs.replace(plan.config, budget=None, deadline=None, seed=None)
    return (
        good,
        bad,
        wanted,
        plan.repository and plan.repository.root,
        config,
        plan.cases,
        request.recipe,
        request.head_env,
    )


def _confirmed_ends(result: Bisection, races: Races, lineage: CommitRange) -> Trial | None:
    """The race from which the search starts, unless there is nothing to search for."""
    ends = races.ends(result.good, result.bad)
    result.change = ends.change
    if ends.is_worse and (fork := lineage.fork(result.good, result.bad)) and fork != result.good:
        result.notes.append(f"The good end is on another branch, so the search starts where they fork, {fork[:12]}.")
        ends = races.race(fork, result.bad, ends.loss / 3, "proof")
        if ends.failed:
            raise JobError(
                f"the ends fork at {fork[:12]}, which cannot be measured; name a good end before the bad one"
            )
        if not ends.is_worse:
            result.notes.append("Nothing is proven slower since then. The good end may have a speed-up of its own.")
    if not ends.is_worse:
        result.outcome = "no-slowdown"
        return None
    return ends


def _conclude(result: Bisection, search: Search, lineage: CommitRange) -> None:
    result.steps, result.skipped = search.losses(), search.skipped
    for step in result.steps:
        step.count, step.commits = lineage.between(step.good, step.bad)
        if not step.doubt:
            step.count, step.commits = 1, step.commits[-1:]
    if not result.steps[0].doubt:
        result.culprit = result.steps[0].bad
    proven = [step for step in result.steps if step.doubt in (None, "skipped", "merge")]
    result.outcome = "steps" if proven and len(result.steps) > 1 else "found" if result.culprit else "range"
