"""One benchmark as a suite of cases: finding them on each side, and taking a sample of each."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from abreast.formats.identity import OCCURRENCE
from abreast.model.run import CaseKey, Outcome, Series
from abreast.runner.command import CommandBenchmark
from abreast.runner.short.calibration import MOST_PAIRS, Plan, calibrate
from abreast.runner.short.harness import RUNTIME_BYTES, Harness, Length, Program, Purpose, Reading, Unsuitable
from abreast.runner.short.instructions import InstructionCounter
from abreast.runner.short.processes import Target
from abreast.runner.short.recorder import record
from abreast.runner.short.reduction import averaged, cpu_time, reduced
from abreast.runner.short.sharing import Job, Sharing, run_shared, sharing_of
from abreast.verdict.samples import BASE
from abreast.workspace.memory_layout import MemoryLayout

# These are judgements.
_SPREAD = 0.2  # Of lengths, so that no periodic cost, such as a collection, falls just inside one side's every time.
_TIMEOUT_FACTOR, _LEAST_TIMEOUT = 10, 10.0  # Of a brief run and the case's usual length.
_MOST_CPU_IF_SERIAL = 1.05
_PAIRS_BESIDE_CPU_TIME = 2
_COSTLY_START = 0.1  # Seconds.
_MOST_COST_OF_STARTS = 2  # In whole runs.
_LESS_WORK = 30  # A case that is this much quicker alone, and by a millisecond, needs what ran before it.
_LESS_WORK_SECONDS = 1e-3


@dataclass(eq=False)
class _Case:
    """The fields that are mappings hold the sides that have the case."""

    key: CaseKey
    targets: dict[int, Target] = field(default_factory=dict)
    series: dict[int, list[Series]] = field(default_factory=dict)  # As the user's command gave them.
    plan: Plan | None = None  # None if it fails or is skipped on every side.
    sharing: Sharing | None = None  # If the sides can share a core.
    is_parallel: bool = False

    @property
    def in_block(self) -> Length | None:
        return self.sharing.in_block if self.sharing else None

    def first_time(self, side: int) -> float:
        return next((one.value or 0.0 for one in self.series[side] if one.metric == "time"), 0.0)

    def first_figures(self) -> dict[str, float]:
        """Return the largest value that any side gave for each metric."""
        every = sorted((one.value or 0.0, one.metric) for series in self.series.values() for one in series)
        return {metric: value for value, metric in every}


class Suite:
    """Making one is the warm-up. That and `sample` raise Unsuitable at anything that is not as in a whole run."""

    def __init__(
        self,
        benchmark: CommandBenchmark,
        sides: Sequence[int],
        harness: Harness,
        *,
        is_kept: bool,
        is_planned: bool = True,
    ) -> None:
        reading = benchmark.case.reading
        self._may_add_cpu_time = not (is_kept or (reading and reading.only_metrics))
        self._benchmark, self._harness = benchmark, harness
        self._random: random.Random = benchmark.runners[BASE].environment.layouts
        self._cases: dict[CaseKey, _Case] = {}
        self._of_process: dict[int, list[Series]] = {}  # The command's own time, if it has no `read`.
        self._brief_seconds = 0.0
        self.case_seconds: dict[CaseKey, float] = {}  # What each took in its latest round, on all sides.
        self.counter = InstructionCounter() if benchmark.runners[BASE].case.measure == "instructions" else None
        for side in sorted(sides):  # Base is first, since its output decides how the others' is read.
            harness.prepare(benchmark.runners[side])
            series, programs, seconds = record(benchmark, side, harness)
            self._brief_seconds = max(self._brief_seconds, seconds)
            self._add(side, series, programs)
        self.programs = list(
            dict.fromkeys(one.program for case in self._cases.values() for one in case.targets.values())
        )
        for program in self.programs:
            harness.adopt(program)
        if is_planned:
            self._plan()

    def targets(self) -> dict[CaseKey, dict[int, Target]]:
        return {key: case.targets for key, case in self._cases.items()}

    @property
    def takes_layout_blocks(self) -> bool:
        return any(case.in_block for case in self._cases.values())

    def sample(
        self, sides: Sequence[int], only: Collection[CaseKey] | None, block: Sequence[Callable[[], object]] = ()
    ) -> dict[int, list[Series]]:
        """Return one sample of each series of the wanted cases, by side. Quick cases run in each layout of `block`."""
        found: dict[int, list[Series]] = {side: [] for side in sides}
        seconds: dict[int, float] = defaultdict(float)
        is_whole = not only or any(key not in self._cases for key in only)  # The process's own time needs them all.
        wanted = [case for key, case in self._cases.items() if is_whole or key in (only or ())]
        used = {target.program for case in wanted for target in case.targets.values()}
        for program in self.programs:
            program.is_wanted = program in used
        self._harness.before_round()
        self.case_seconds |= {case.key: 0.0 for case in wanted}
        quick = {case: case.in_block for case in wanted if block and case.in_block}
        others = {case: case.sharing.length for case in wanted if case.sharing and case not in quick}
        shared = self._shared(others, sides, [lambda: None])
        samples = {case: self._sample_of(case, sides, shared.get(case, {})) for case in wanted if case not in quick}
        shared = self._shared(quick, sides, block)  # Last, as it replaces the round's own layout.
        samples |= {case: self._sample_of(case, sides, shared.get(case, {})) for case in quick}
        for case in wanted:
            for side, series, wall in samples[case]:
                found[side] += series
                seconds[side] += wall
        for side, total in seconds.items():
            found[side] += [structs.replace(one, value=total) for one in self._of_process[side] if total]
        return found

    def _sample_of(
        self, case: _Case, sides: Sequence[int], shared: Mapping[int, Reading]
    ) -> list[tuple[int, list[Series], float]]:
        """Return each side's series, and the seconds of its timed processes. `shared` is what a shared core gave."""
        started, sides, found = time.monotonic(), [side for side in sides if side in case.targets], []
        if not (case.plan and sides):
            found = [(side, case.series[side], 0.0) for side in sides]
        elif self.counter:
            layout = self._layout()
            for side in sides:
                series = self.counter.sample(case.targets[side], case.plan.length, case.series[side], layout)
                found.append((side, series, 0.0))
        else:
            is_alternated = not case.sharing or case.sharing.is_parallel
            readings = self._pairs(case, case.plan, sides) if is_alternated else {one: [shared[one]] for one in sides}
            for side, series in reduced(case.series, readings).items():
                added = cpu_time(series, shared[side]) if is_alternated and shared else []
                found.append((side, series + added, sum(reading.wall for reading in readings[side])))
        self.case_seconds[case.key] += time.monotonic() - started
        return found

    def _add(self, side: int, series: Sequence[Series], programs: Sequence[Program]) -> None:
        """Find the program and the name behind each series of the user's command."""
        runner = self._benchmark.runners[side]
        own = runner.case.name, tuple(sorted(runner.case.params.items()))
        by_name = defaultdict(list)
        for program in programs:
            for name in program.names:
                by_name[name].append(program)
        self._of_process[side] = []
        for one in series:
            if one.key[:2] == own and one.name not in by_name and runner.case.detects_harness:
                self._of_process[side].append(one)
                continue
            found = [program for program in by_name.get(one.name, ()) if _may_have_given(program, one)]
            if len(found) != 1 or OCCURRENCE in one.params:
                raise Unsuitable(f"{one.label} cannot be run alone by its name")
            case = self._cases.setdefault(one.key[:2], _Case(one.key[:2]))
            case.targets[side] = Target(self._harness, found[0], one.name, None)
            case.series.setdefault(side, []).append(one)
        targets = [case.targets[side] for case in self._cases.values() if side in case.targets]
        if not targets:
            raise Unsuitable  # Nothing is read of what the harness prints.
        if max(Counter((one.program, one.name) for one in targets).values()) > 1:
            raise Unsuitable("its cases cannot be told apart by their names")

    def _plan(self) -> None:
        usual = {key: self._usual_seconds(case) for key, case in self._cases.items()}
        whole_run = self._brief_seconds + sum(usual.values())
        starts: dict[Program, list[float]] = defaultdict(list)
        sizes = Counter(case.targets[min(case.targets)].program for case in self._cases.values())
        for key, case in self._cases.items():
            for target in case.targets.values():
                limit = max(_LEAST_TIMEOUT, _TIMEOUT_FACTOR * (self._brief_seconds + usual[key]))
                given = target.program.runner.case
                target.timeout = given.timeout if given.timeout_was_given else limit
            if not _gives_figures(case):
                continue
            targets = list(case.targets.values())
            if self.counter:
                case.plan = Plan(self.counter.length_for(targets), 1, 0, [])
                continue
            case.plan = calibrate(targets, case.first_figures())
            _require_the_same_work(case, case.plan)
            metrics = [one.metric for series in case.series.values() for one in series]
            sharing = sharing_of(targets, case.plan, metrics) if len(targets) > 1 else None
            case.sharing = None if sharing and sharing.is_parallel and not self._may_add_cpu_time else sharing
            # The cases still to come are taken to start as quickly as any of their program has.
            own = starts[targets[0].program]
            own.append(case.plan.start if case.plan.start > _COSTLY_START else 0)
            total = sum(sum(one) + min(one) * (sizes[program] - len(one)) for program, one in starts.items())
            if total > _MOST_COST_OF_STARTS * whole_run:
                raise Unsuitable(f"a process takes {max(own):.2g} s to start, which is too long to pay for each case")

    def _usual_seconds(self, case: _Case) -> float:
        return max(self._harness.usual_length(one.program, one.name).seconds or 0 for one in case.targets.values())

    def _shared(
        self,
        lengths: Mapping[_Case, Length],
        sides: Sequence[int],
        layouts: Sequence[Callable[[], object]],
    ) -> dict[_Case, dict[int, Reading]]:
        """Run each case's sides on a shared core, in each code layout. Return its mean reading by side."""
        started = time.monotonic()
        found = {case: {side: list[Reading]() for side in sides if side in case.targets} for case in lengths}
        found = {case: own for case, own in found.items() if own}
        for put_in_place in layouts if found else ():
            put_in_place()
            orders = {case: self._random.sample(list(own), len(own)) for case, own in found.items()}
            jobs = [
                Job([case.targets[side] for side in order], self._varied(lengths[case]), self._layout())
                for case, order in orders.items()
            ]
            for (case, order), readings in zip(orders.items(), run_shared(jobs), strict=True):
                for side, reading in zip(order, readings, strict=True):
                    found[case][side].append(reading)
        means = {case: {side: averaged(each) for side, each in own.items()} for case, own in found.items()}
        walls = {case: max(one.wall for one in own.values()) for case, own in means.items()}
        per_wall = (time.monotonic() - started) / (sum(walls.values()) or 1)  # Several run at once.
        for case, wall in walls.items():
            self.case_seconds[case.key] += per_wall * wall
        return means

    def _varied(self, length: Length) -> Length:
        (count, seconds), factor = length, self._random.uniform(1 - _SPREAD, 1 + _SPREAD)
        return Length(count and max(1, round(count * factor)), seconds and seconds * factor)

    def _pairs(self, case: _Case, plan: Plan, sides: Sequence[int]) -> dict[int, list[Reading]]:
        readings: dict[int, list[Reading]] = {side: [] for side in sides}
        order = list(sides)
        for pair in range(MOST_PAIRS):
            if pair >= (
                min(plan.pairs, _PAIRS_BESIDE_CPU_TIME) if case.sharing else plan.pairs
            ) and not _differ_by_chance(case, plan, readings):
                break
            # Every other order is the reverse of the last, which cancels the effect of going first.
            order = order[::-1] if pair % 2 else self._random.sample(order, len(order))
            layout, length = self._layout(), self._varied(plan.length)
            # Cores differ in speed from moment to moment, so both start on one.
            cores = sorted(case.targets[order[0]].program.cores)
            core = self._random.choice(cores) if cores and not case.is_parallel else None
            for side in order:
                readings[side].append(case.targets[side].read(length, Purpose.SAMPLE, layout, core=core))
            case.is_parallel |= any(own[-1].cpu > _MOST_CPU_IF_SERIAL * own[-1].wall for own in readings.values())
        return readings

    def _layout(self) -> MemoryLayout:
        return MemoryLayout.drawn(self._random, shifts_heap=len(self._benchmark.runners) > 1)


def _may_have_given(program: Program, series: Series) -> bool:
    """Whether the parameters that tell programs apart fit this one."""
    params = {name: value for name, value in series.params.items() if name not in program.runner.case.params}
    paths = [Path(word) for word in program.argv]
    return (
        params.get("pkg", program.package) == program.package
        and ("program" not in params or any(path.name == params["program"] for path in paths))
        and ("folder" not in params or any(path.parent.name == params["folder"] for path in paths))
    )


def _gives_figures(case: _Case) -> bool:
    """Return False for a case that fails or is skipped on every side, also at its usual length."""
    outcomes = {one.outcome for series in case.series.values() for one in series}
    if outcomes == {Outcome.OK}:
        return True
    for target in case.targets.values():
        if len(outcomes) > 1 or {one.outcome for one in target.read(Length()).series.values()} != outcomes:
            raise Unsuitable(f"{target.name} gave no figures in some runs")
    return False


def _require_the_same_work(case: _Case, plan: Plan) -> None:
    """Raise if a case does far less alone, as when it loops over what an earlier case or a test has filled."""
    for (side, target), alone in zip(case.targets.items(), plan.slowest, strict=True):
        if case.first_time(side) < _LESS_WORK_SECONDS + _LESS_WORK * alone:
            return
        # The first iteration of all can be slow for other reasons, which it then is alone too.
        cold = target.read(Length(1) if plan.iterations else plan.length, Purpose.COLD)
        if case.first_time(side) < _LESS_WORK * cold.value("time"):
            return
    raise Unsuitable(f"{target.name} does far less work alone than after the cases before it")


def _differ_by_chance(case: _Case, plan: Plan, readings: Mapping[int, Sequence[Reading]]) -> bool:
    """Whether the sides' reported allocations differ by so little that another pair may show them to be equal."""
    least = [min(reading.value("allocated") for reading in own) for own in readings.values()]
    gap = (max(least) - min(least)) * plan.iterations
    return "allocated" in case.first_figures() and 0 < gap <= RUNTIME_BYTES
