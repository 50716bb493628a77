"""Running the build commands of individual benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.schema import Command
from abreast.config.templates import to_argv
from abreast.errors import InputError
from abreast.sampling.executor import Measurement
from abreast.system.files import stamp
from abreast.system.shell import fill
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.slots import digest

Written = dict[str, str]  # The files that a build wrote and that a benchmark's command names, with their stamps.


def build_cases(runners: Sequence[CaseRunner], done: dict[str, Written], announce: Callable[[str], None]) -> None:
    """Run one side's builds that are not in `done`, and add them. A failed build fails only its own benchmark."""
    built: dict[str, CaseRunner] = {}
    failed: dict[str, Measurement] = {}
    for runner in runners:
        if not (command := runner.case.table.build) or not runner.folder.is_dir():
            continue
        key = _key(runner, command)
        if key not in built and key not in failed and not (key in done and _is_intact(done[key])):
            announce(f"{runner.case.label} on {runner.environment.name}")
            done.pop(key, None)
            result = _build(runner, command)
            if isinstance(result, Measurement):
                failed[key] = result
            else:
                done[key] = result
                _refuse_overwrites(runner, result, {other: done[k] for k, other in built.items()})
        if key in failed:
            runner.build_failure = failed[key]
        else:
            built.setdefault(key, runner)


def _key(runner: CaseRunner, command: Command) -> str:
    step = runner.step(command)
    env = {name: fill(value, step.values) for name, value in step.env.items()}
    return digest(to_argv(command, step.values), str(step.folder), env)


def _is_intact(written: Written) -> bool:
    return all(stamp(Path(path)) == was for path, was in written.items())


def _build(runner: CaseRunner, command: Command) -> Measurement | Written:
    watched = runner.named_paths(runner.case.table.run)
    before = {path: stamp(path) for path in watched}
    finished = runner.environment.run_build(replace(runner.step(command), timeout=runner.case.table.build_timeout))
    if failure := runner.failure_in(finished, "build"):
        return failure._replace(final=True)
    return {str(path): stamp(path) for path in watched if stamp(path) != before[path] and path.is_file()}


def _refuse_overwrites(runner: CaseRunner, written: Written, earlier: dict[CaseRunner, Written]) -> None:
    """Raise if two builds wrote one file. Their runs are interleaved, so both would run what was built last."""
    for other, theirs in earlier.items():
        if shared := written.keys() & theirs.keys():
            raise InputError(
                f"the build of {runner.case.label} overwrites {Path(min(shared)).name}, which {other.case.label} "
                "runs. Have each write to a path of its own, such as {scratch}/program."
            )
