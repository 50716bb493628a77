"""`abreast.compare`: a paired comparison of measurements that Python functions make."""

import math
import random
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import SupportsFloat, SupportsIndex

from msgspec import UNSET

from abreast.errors import InputError
from abreast.model.digits import as_figure, tick_of
from abreast.model.report import Report, Side
from abreast.model.run import Context, Outcome, Series
from abreast.model.units import Better, Unit, parse_unit
from abreast.sampling.budget import Budget
from abreast.sampling.executor import Benchmark, Measurement
from abreast.sampling.results import samples_of
from abreast.sampling.scheduler import Scheduler
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.verdict.policy import DEFAULT_THRESHOLD, Gate, Policy, Rule

Sampler = Callable[[], SupportsFloat | Mapping[str, SupportsFloat | None] | None]

_DEFAULT_RUNS_PER_SAMPLER = 100


def compare(
    benchmarks: Mapping[str, Sequence[Sampler]],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    max_runs: int | None = None,
    seed: int | None = None,
    budget: float | None = None,
    unit: str = "",
    better: Better | None = None,
    rules: Sequence[Rule] = (),
    gate: Gate | None = None,
    sides: Sequence[str] | None = None,
) -> Report:
    """Sample each benchmark's functions, base first and then one or more heads, and judge the result.

    A function takes no argument and returns one measurement, or a mapping from series names to measurements.
    `max_runs` counts calls over all benchmarks and sides; `budget` is in seconds. Lower is better unless `better`
    or `unit` says otherwise.
    """
    names = _side_names(benchmarks, sides)
    if max_runs is not None and not (isinstance(max_runs, SupportsIndex) and max_runs > 0):
        raise InputError(f"max_runs must be a whole number above zero, not {max_runs!r}")
    if budget is not None and not (isinstance(budget, int | float) and 0 < budget < math.inf):
        raise InputError(f"budget must be a number of seconds above zero, not {budget!r}")
    if not (isinstance(unit, str) and isinstance(seed, SupportsIndex | None)):
        raise InputError(f"unit must be text and seed a whole number, not {unit!r} and {seed!r}")
    if was_chosen := max_runs is None and budget is None:
        max_runs = _DEFAULT_RUNS_PER_SAMPLER * len(names) * len(benchmarks)

    parsed = parse_unit(unit)
    parsed = parsed._replace(better=Rule(better=better).better or parsed.better or "lower")
    policy = Policy(threshold, rules, gate or Gate())
    scheduler = Scheduler(
        [_Functions(name, samplers, parsed) for name, samplers in benchmarks.items()],
        names,
        policy,
        Budget(clock=time.monotonic if budget else None, limit=budget, max_runs=max_runs, was_chosen=was_chosen),
        seed=random.SystemRandom().randrange(2**31) if seed is None else int(seed),
    )
    scheduler.run()
    return decide(samples_of(scheduler, [Side(name=name) for name in names], Context()), Paired(), policy)


def _side_names(benchmarks: Mapping[str, Sequence[Sampler]], given: Sequence[str] | None) -> list[str]:
    example = '{"name": (measure_base, measure_head)}'
    if not isinstance(benchmarks, Mapping) or not benchmarks:
        raise InputError(f"there is nothing to compare; pass a mapping like {example}")
    count = len(given) if given else None
    for name, samplers in benchmarks.items():
        if not isinstance(samplers, Sequence) or len(samplers) < 2 or not all(map(callable, samplers)):
            raise InputError(f"{name!r} needs a function for base and one for each head, as in {example}")
        count = count or len(samplers)
        if len(samplers) != count:
            raise InputError(f"{name!r} has {len(samplers)} functions, but there are {count} sides")
    if given and len(set(given)) < len(given):
        raise InputError(f"each side needs a name of its own, not {list(given)!r}")
    return list(given or (["base", "head"] if count == 2 else ["base", *(f"head{n}" for n in range(1, count or 0))]))


@dataclass
class _Functions(Benchmark):
    name: str
    samplers: Sequence[Sampler]
    unit: Unit
    params: Mapping[str, str] = field(default_factory=dict)
    warmup: int = 0

    def measure(self, side: int) -> Measurement:
        try:
            result = self.samplers[side]()
        except Exception as error:
            outcome = Outcome.TIMEOUT if isinstance(error, TimeoutError) else Outcome.ERROR
            return Measurement(outcome, message=f"{type(error).__name__}: {error}", log=traceback.format_exc())
        named = result.items() if isinstance(result, Mapping) else [(self.name, result)]
        series = [self._series(str(name), value) for name, value in named]
        if any(one.outcome == Outcome.OK for one in series):
            return Measurement(Outcome.OK, series)
        return Measurement(Outcome.ERROR, message=f"returned {result!r:.80}, which is no measurement")

    def _series(self, name: str, value: SupportsFloat | None) -> Series:
        metric = "time" if self.unit.base in ("", "s") else "value"
        series = Series(name=name, metric=metric, unit=self.unit.base, better=self.unit.better)
        if math.isfinite(number := self.unit.to_base(given := _as_number(value))):
            series.value = number
            series.tick = tick_of([as_figure(given, exact_from=1)], self.unit) or UNSET
        else:
            series.outcome, series.reason = Outcome.ERROR, f"{value!r:.80} is no measurement"
        return series


def _as_number(value: SupportsFloat | None) -> float:
    try:
        return math.nan if value is None or isinstance(value, str | bytes | bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
