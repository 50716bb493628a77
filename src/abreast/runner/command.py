"""Running a benchmark's command once on one side, from setup to teardown."""

import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.config.templates import words
from abreast.errors import InputError
from abreast.machine.contention import Counters
from abreast.machine.devices.lease import DeviceLease
from abreast.model.run import Outcome, Series
from abreast.runner.answers import Answer, ReferenceAnswer, answer_in
from abreast.runner.filters import Selection, select, with_pytest_options
from abreast.runner.meters import CounterMeter, Meter, ValgrindMeter
from abreast.runner.output import FirstOutput, Spool, locate_results, read_file, read_streams
from abreast.runner.timeouts import Timeouts
from abreast.sampling.executor import Benchmark, Measurement
from abreast.system.files import remove
from abreast.system.process import ProcessHook
from abreast.system.spawn import Exit
from abreast.system.tree import ProcessTree
from abreast.verdict.samples import BASE
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import CLEANUP_TIMEOUT, Invocation
from abreast.workspace.logs import last_lines
from abreast.workspace.memory_layout import MemoryLayout


class CommandBenchmark(Benchmark):
    def __init__(self, runners: Sequence[CaseRunner], hooks: Sequence[ProcessHook] = ()) -> None:
        case = runners[BASE].case
        self.name, self.params, self.label = case.name, case.params, case.label
        # Base warms up first, which gives the answer that head must match.
        self.warmup = max(case.warmup, bool(case.table.same_output))
        self.runners = runners
        self.shown: dict[str, list[str]] = {}  # By side, from its latest run.
        self._table = case.table
        self._environments = [runner.environment for runner in runners]
        self.lease: DeviceLease | None = None
        self.selection: Selection | None = None
        self.meter = Meter
        self.hooks = hooks
        self.timeouts = Timeouts(is_enabled=False)
        self.unread_harness: str | None = None
        self._first_output = None if case.reading else FirstOutput()
        self._successes: Counter[int] = Counter()  # By side.
        self._latest_series: Sequence[Series] = ()
        self.answers = ReferenceAnswer(case.label, lambda: self.run_on(runners[BASE], Meter(hooks), None)[1])
        self._reading, self._needs_pytest_json = None, False
        if case.reading:
            self._reading, self._needs_pytest_json = locate_results(case.reading, words(case.table.run, case.params))

    @property
    def writes_a_fixed_file(self) -> bool:
        return self._reading is not None and self._reading.file is not None and "{output}" not in self._reading.file

    def result_file(self, runner: CaseRunner) -> Path | None:
        return runner.path_of(self._reading.file) if self._reading and self._reading.file else None

    def narrow(self, names: Collection[str] | None, known: Collection[str]) -> bool:
        # Fewer series change the output, which a check would then reject.
        can_narrow = names and not (self._table.same_output or self._table.check)
        case = self.runners[BASE].case
        self.selection = select(case, self._latest_series, names or (), known) if can_narrow else None
        return self.selection is not None

    def shuffle(self) -> None:
        # With one side the absolute values are kept, and a shifted heap would add noise that no pairing cancels.
        layout = MemoryLayout.drawn(self._environments[BASE].layouts, shifts_heap=len(self.runners) > 1)
        for runner in self.runners:
            runner.layout = layout

    def measure(self, side: int, meter: Meter | None = None) -> Measurement:
        runner = self.runners[side]
        result, answer = self._run_monitored(side, meter)
        if answer and (mismatch := self.answers.mismatch(answer, side)):
            return Measurement(Outcome.WRONG, message=mismatch, log=result.log)
        if side == BASE and result.failed and (file := runner.file_only_on_head(self._environments[1:])):
            return result._replace(missing_file=file, final=True)
        if result.failed and len(self._environments) == side + 1 and (file := runner.file_only_in_working_tree()):
            runner.environment.warn(
                "left-out",
                f"{file} is in your working tree but not in {runner.environment.name}'s checkout, which has nothing "
                "that git ignores and no untracked program. Commit it, or build it (--build).",
            )
        return result

    def _run_monitored(self, side: int, meter: Meter | None) -> tuple[Measurement, Answer | None]:
        lease = None if self.runners[side].build_failure else self.lease
        # A warm-up under Valgrind would warm nothing more, and would take long.
        is_warm_up = self.meter in (CounterMeter, ValgrindMeter) and self._successes[side] < self.warmup
        meter = meter or (Meter if is_warm_up else self.meter)()
        meter.hooks[:0] = [*self.hooks, *([lease.monitored] if lease else [])]
        if lease:
            lease.before_run()
        before = Counters.now()
        result, answer = self.run_on(self.runners[side], meter, self.selection)
        result = result._replace(contention=before.since(), throttled=lease.throttled if lease else None)
        if lease and result.failed:
            lease.after_failure(hung=result.outcome == Outcome.TIMEOUT)
        self._successes[side] += not result.failed
        return result, answer

    def run_on(self, runner: CaseRunner, meter: Meter, only: Selection | None) -> tuple[Measurement, Answer | None]:
        """Do one run, and return its result and its answer, which is not yet compared with base's."""
        if runner.build_failure:
            return runner.build_failure, None
        if not runner.folder.is_dir():
            return Measurement(Outcome.ERROR, message=f"has no folder {runner.case.folder}", final=True), None
        with ExitStack() as stack:
            left_by_setup = ProcessTree()
            stack.callback(left_by_setup.end)
            stack.callback(self._tear_down, runner)
            file = self.result_file(runner)
            stack.enter_context(runner.fresh_result_file(file) if file else nullcontext())
            stack.enter_context(runner.keeping_artifacts())
            if self._table.setup:
                setup = self.timeouts.limited("setup", runner, runner.step(self._table.setup))
                finished = runner.environment.run(setup, leave_to=left_by_setup)
                if failure := self.timeouts.failure_in("setup", runner, finished):
                    return failure, None
            stdout = stack.enter_context(closing(Spool(runner.stdout, "its standard output")))
            stderr = stack.enter_context(closing(Spool(runner.stderr, "its standard error")))
            return self._run_and_read(runner, self._run_step(runner, meter, only), meter, file, stdout, stderr)

    def _tear_down(self, runner: CaseRunner) -> None:
        if self._table.teardown:
            step = replace(runner.step(self._table.teardown), timeout=CLEANUP_TIMEOUT)
            if failure := runner.failure_in(runner.environment.run(step, cleanup=True), "teardown"):
                text = f"{self.label} on {runner.environment.name}: {failure.message}."
                runner.environment.warn("teardown", text, self.label)

    def _run_and_read(
        self, runner: CaseRunner, step: Invocation, meter: Meter, file: Path | None, stdout: Spool, stderr: Spool
    ) -> tuple[Measurement, Answer | None]:
        table = self._table
        remove(runner.output)
        if file and file.exists() and file.stat().st_size:  # The setup has written it.
            file.resolve().unlink()
        uses_streams = self._reading is not None and file is None
        sinks = [stdout.write] if uses_streams or table.same_output or table.check else []
        first_output, self._first_output = self._first_output, None
        if first_output:
            sinks.append(first_output.write)
        finished = meter.finished = runner.environment.run(
            step,
            stdout=(lambda chunk: [sink(chunk) for sink in sinks]) if sinks else None,
            stderr=stderr.write if uses_streams else None,
            timed=True,
            hooks=meter.hooks,
        )
        if first_output:
            self.unread_harness = first_output.harness()
        failure = self.timeouts.failure_in("run", runner, finished)
        runner.environment.check_imports(self._environments)
        if failure:
            return failure, None
        log = last_lines(finished.tail)
        try:
            result = self._read_result(runner, finished.exit, meter, file, stdout, stderr)._replace(log=log)
            pattern = table.same_output if isinstance(table.same_output, str) else None
            answer = answer_in(stdout, pattern) if table.same_output else None
        except InputError as error:
            return Measurement(Outcome.ERROR, message=f"gave no result: {error}", log=log), None
        if table.check:
            check = self.timeouts.limited("check", runner, runner.step(table.check))
            checked = runner.environment.run(check, stdin=runner.stdout)
            if failure := self.timeouts.failure_in("check", runner, checked):
                if checked.timed_out:
                    return failure, None
                message = f"gave a wrong answer: {failure.message}"
                return Measurement(Outcome.WRONG, message=message, log=failure.log or log), None
        return result, answer

    def _run_step(self, runner: CaseRunner, meter: Meter, only: Selection | None) -> Invocation:
        step = self.timeouts.limited("run", runner, runner.step(self._table.run))
        if only:
            step = only.applied(step, runner)
        if self._needs_pytest_json:
            step = with_pytest_options(step, runner, f"--benchmark-json={shlex.quote(str(runner.output))}")
        return meter.adjusted(step, runner)

    def _read_result(
        self, runner: CaseRunner, exit_: Exit, meter: Meter, file: Path | None, stdout: Spool, stderr: Spool
    ) -> Measurement:
        if self._reading is None:
            figures = [
                Series(name=self.name, params=self.params, metric=metric, unit=unit, better="lower", value=value)
                for metric, unit, value in meter.figures(exit_)
            ]
            for series in figures[1:]:
                series.secondary = True
            return Measurement(Outcome.OK, figures)
        read = partial(read_file, file) if file else partial(read_streams, stdout, stderr)
        run = read(self._reading, self.name, self.params)
        for text in run.warnings + run.problems:
            runner.environment.warn("results", f"{self.name}: {text}", self.name)
        self._latest_series, self.shown[runner.environment.name] = run.series, run.shown
        return Measurement(Outcome.OK, meter.usable(run.series, file, exit_))
