"""How the benchmarks of one comparison are measured: meters, cores, duets and accelerators."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from abreast.config.cases import Case
from abreast.machine.contention import Counters
from abreast.machine.cores import allowed_cores, cores_for_duets, cores_in, pinned_to
from abreast.machine.devices.discovery import AUTO, NONE, Devices, check_kind, find_devices
from abreast.machine.devices.lease import DeviceLease
from abreast.machine.facts import context_here
from abreast.model.report import Contention, Failure, Measure, Report, Verdict
from abreast.model.run import Context
from abreast.runner.command import CommandBenchmark
from abreast.runner.depends import Fingerprints
from abreast.runner.duets.executor import CLASH_OR_FLAKE, Duets
from abreast.runner.meters import CounterMeter, Meter, ValgrindMeter, instruction_meter
from abreast.sampling.benchmark import BASE
from abreast.sampling.benchmark_state import BenchmarkState
from abreast.sampling.budget import Budget
from abreast.sampling.executor import DuetRace
from abreast.sampling.scheduler import Race, Standing
from abreast.verdict.advice import shown_text
from abreast.workspace.case_runner import DEFAULT_TIMEOUT, CaseRunner
from abreast.workspace.variables import inherited_variables
from abreast.workspace.workspace import Workspace

_COUNTED_BY: dict[type[Meter], str] = {CounterMeter: "the processor's counter", ValgrindMeter: "Valgrind"}


class Rig:
    def __init__(self, stage: Workspace, warnings: list[str]) -> None:
        self._stage, self._plan, self._warnings = stage, stage.plan, warnings
        config = self._plan.config
        with self._plan.file.at("device", "kind"):
            check_kind(config.device.kind)
        self._pinned = self._cores_to_pin()
        self._unfit: dict[str, str] = {}
        self._measures = {case.label: self._measure_for(case) for case in self._plan.cases}
        self.benchmarks = [self._benchmark(case) for case in self._plan.cases]
        self._duets: Duets | None = None
        self._found: Devices | None = None
        self._lease: DeviceLease | None = None
        self._has_looked_for_devices = False
        self._contention: Contention | None = None

    def race(self, allowance: Budget, seed: int, watch: Callable[[Standing], None]) -> Race:
        names, policy = [site.name for site in self._stage.sites], self._plan.policy
        if not (duets := [one for one in self.benchmarks if self._measures[one.label] == "duet"]):
            return Race(self.benchmarks, names, policy, allowance, seed, watch)
        self._duets = Duets(duets, cores_for_duets(self._pinned), policy.threshold)
        return DuetRace(self.benchmarks, names, policy, allowance, seed, watch, self._duets)

    def run(self, race: Race, say: Callable[[str], None]) -> None:
        """Once the sides are built. However it ends, the devices are left as they were."""
        self._skip_identical(race)
        if not any(lane.running_sides(race.heads) for lane in race.lanes):
            return
        with ExitStack() as stack:
            self.take_devices(stack, say, race.allowance.deadline)
            if self._duets:
                stack.enter_context(closing(self._duets))
            before = Counters.now()
            stack.callback(lambda: setattr(self, "_contention", before.since()))
            if rounds := self._plan.request.rounds:
                race.repeat(rounds)
            else:
                race.run()

    def context(self) -> Context:
        devices = self._found.facts if self._found else {} if self._has_looked_for_devices else None
        context = context_here(self._plan.config.testbed, devices)
        context.machine |= self._lease.facts() if self._lease else {}
        for fact in Contention.__struct_fields__:
            if (value := getattr(self._contention, fact, None)) is not None:
                context.machine[fact] = f"{value:g}"
        return context

    def annotate(self, report: Report, race: Race) -> None:
        """Says how each benchmark was measured in the end, and why."""
        for lane, benchmark in zip(race.lanes, self.benchmarks, strict=True):
            if self._duets and (reason := self._duets.unfit.get(benchmark)):
                self._measures[lane.label] = "wall"
                if all(ending.identical for ending in lane.ended.values()):  # Or its failure says it all.
                    self._unfit[lane.label] = reason
            self._note_failed_duets(report, lane)
            sides = [site.name for site in self._stage.sites if site.name in benchmark.shown]
            report.notes += shown_text(lane.label, {side: benchmark.shown[side] for side in sides})
        by_reason: dict[str, list[str]] = {}
        for label, reason in self._unfit.items():
            by_reason.setdefault(reason, []).append(label)
        report.warnings += [
            f"{_some(labels)} ran in turns, by the clock, and not as a duet: {reason}."
            for reason, labels in by_reason.items()
        ]
        self._note_unread_harnesses(report)
        if spared := [lane.label for lane in race.lanes if lane.is_identical(BASE)]:
            report.notes.append(f"Not run, as what they depend on is byte-identical on both sides: {_some(spared)}.")
        if "duet" in self._measures.values():
            report.notes.append("In a duet the sides ran at once on one core, and their CPU time is compared.")
        for meter in {one.meter for one in self.benchmarks} & _COUNTED_BY.keys():
            report.notes.append(
                f"Instructions are counted by {_COUNTED_BY[meter]}; waits and cache misses do not show."
            )
        if sampling := report.sampling:
            sampling.measures, sampling.unfit_for_duet, sampling.contention = (
                self._measures,
                self._unfit,
                self._contention,
            )
            undecided = {
                row.benchmark for row in report.rows if row.verdict == Verdict.INCONCLUSIVE and not row.secondary
            }
            sampling.duet_would_help = [
                lane.label for lane in race.lanes if lane.label in undecided and self._suits_duet(lane)
            ]

    def _note_unread_harnesses(self, report: Report) -> None:
        unread = {one.label: one.unread_harness for one in self.benchmarks if one.unread_harness}
        if unread:
            report.warnings.append(
                f"{_some(list(unread))} was timed as a whole process, but prints figures of "
                f"{', '.join(sorted(set(unread.values())))}. A harness that runs for a set time hides slowdowns that "
                'way. Set read = "auto", or pass --read auto.'
            )
        if report.sampling:
            report.sampling.unread = unread

    def _note_failed_duets(self, report: Report, lane: BenchmarkState) -> None:
        if not self._duets or any(failure.benchmark == lane.label for failure in report.failures):
            return
        for side, result in self._duets.failed_runs(lane.benchmark).items():
            name = self._stage.sites[side].name
            report.failures.append(
                Failure(
                    benchmark=lane.label,
                    side=name,
                    outcome=result.outcome,
                    message=result.message,
                    log=result.log,
                    flaky=True,
                    in_duet=True,
                )
            )
            if self._duets.plays(lane.benchmark):
                report.warnings.append(
                    f"{lane.label} failed on {name} while two copies of it ran ({result.message}), so later duets of "
                    f"it ran one at a time; {CLASH_OR_FLAKE}."
                )

    def _cores_to_pin(self) -> list[int]:
        if (pin := self._plan.config.pin) is None:
            return []
        with ExitStack() as stack:
            if "pin" not in self._plan.request.settings:
                stack.enter_context(self._plan.file.at("pin"))
            cores = cores_in(pin)
        if not allowed_cores():
            self._warnings.append("This system cannot pin a process to a core, so pin has no effect.")
        return cores if allowed_cores() else []

    def _measure_for(self, case: Case) -> Measure:
        plan = self._plan
        measure = (
            plan.config.measure if "measure" in plan.request.settings else case.table.measure or plan.config.measure
        )
        if measure == "instructions" and case.reading:
            self._warnings.append(f"{case.label} reports its own numbers, so its instructions are not counted.")
            return "wall"
        if measure == "duet" and plan.request.alone:
            return "wall"  # A figure that is to be kept has no partner to share its noise with.
        if measure == "duet" and (obstacle := self._obstacle_to_duets(case)):
            self._unfit[case.label] = obstacle
            return "wall"
        return measure

    def _obstacle_to_duets(self, case: Case) -> str | None:
        if not allowed_cores():
            return "this system cannot pin a process to a core"
        if self._plan.config.device.kind not in (AUTO, NONE) and case.table.measure != "duet":
            return "the sides would share the accelerator"
        if self._shares_result_file(case):
            return "the sides would write one result file"
        if any(site.recipe.stop for site in self._stage.sites):
            return "a launcher that needs a stop command runs it elsewhere, where its CPU time is not seen"
        return None

    def _shares_result_file(self, case: Case) -> bool:
        benchmark = CommandBenchmark([CaseRunner(case, site, DEFAULT_TIMEOUT, None) for site in self._stage.sites], 0)
        files = [file.resolve() for station in benchmark.stations if (file := benchmark.result_file(station))]
        return len(set(files)) < len(files)

    def _benchmark(self, case: Case) -> CommandBenchmark:
        config, out, sites = self._plan.config, self._plan.request.out, self._stage.sites
        measure = self._measures[case.label]
        meter = Meter
        if measure == "instructions":
            meter = instruction_meter(has_launcher=any(site.recipe.launcher for site in sites))
        timeout = case.table.timeout or config.timeout or DEFAULT_TIMEOUT
        return CommandBenchmark(
            [CaseRunner(case, site, timeout, out) for site in sites],
            config.warmup if case.table.warmup is None else case.table.warmup,
            gate_on_cpu=measure == "cpu",
            meter=meter,
            hooks=[partial(pinned_to, self._pinned)] if self._pinned else [],
        )

    def _skip_identical(self, race: Race) -> None:
        request, sites = self._plan.request, self._stage.sites
        if request.rounds or request.same or not any(case.table.depends for case in self._plan.cases):
            return  # Those ask for figures.
        fingerprints, has_gaps = Fingerprints(), bool(self._stage.version_gaps())
        for lane, benchmark in zip(race.lanes, self.benchmarks, strict=True):
            for head in () if lane.label in self._stage.alterations.changed else race.heads:
                if sites[head].recipe != sites[BASE].recipe or has_gaps or benchmark.unbuilt:
                    continue  # The same files can then run at another speed.
                if reason := fingerprints.why_identical(benchmark.stations[BASE], benchmark.stations[head]):
                    lane.skip_identical(head, reason)

    def take_devices(self, stack: ExitStack, say: Callable[[str], None], deadline: float | None) -> None:
        settings = self._plan.config.device
        on_clock = [one for one in self.benchmarks if self._measures[one.label] in ("wall", "cpu")]
        if settings.kind == NONE or (settings.kind == AUTO and not on_clock):
            return
        stations = [station for one in self.benchmarks for station in one.stations]
        self._has_looked_for_devices = True
        self._found = find_devices(settings.kind, [station.device_variables() for station in stations], self._warnings)
        if not self._found:
            return
        for station, variables in zip(stations, self._found.variables, strict=True):
            station.set_variables(variables)
        self._lease = DeviceLease(
            self._found,
            settings,
            folder=self._plan.file.path.absolute().parent,
            env=inherited_variables(),
            deadline=deadline,
            say=say,
            warnings=self._warnings,
        )
        self._lease.take(stack)
        for benchmark in self.benchmarks:
            benchmark.lease = self._lease

    def _suits_duet(self, lane: BenchmarkState) -> bool:
        """From its wall and CPU times. On a busy machine, even one that only computes is kept waiting."""
        if self._measures[lane.label] == "duet" or lane.label in self._unfit or self._found or not allowed_cores():
            return False
        shares = [
            cpu / wall
            for (name, params, metric), track in lane.tracks.items()
            if metric == "cpu_time" and (clock := lane.tracks.get((name, params, "time")))
            for cpu, wall in zip(track.tallies[BASE].values, clock.tallies[BASE].values, strict=False)
            if wall > 0
        ]
        is_busy = self._contention is not None and (self._contention.load or 0) > len(allowed_cores()) / 2
        return bool(shares) and median(shares) < 1.1 and max(shares) > (0.3 if is_busy else 0.85)


def _some(labels: Sequence[str]) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")
