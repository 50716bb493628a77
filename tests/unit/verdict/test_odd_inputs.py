"""One table of odd inputs, through all four methods."""

import numpy as np
import pytest
from judging import judge_runs, scheduled

from abreast.errors import InputError
from abreast.model.run import Context, Outcome, Run, Series
from abreast.model.timeline import Timeline, Trace
from abreast.sampling.budget import Budget
from abreast.sampling.executor import Benchmark, Measurement
from abreast.sampling.scheduler import Scheduler
from abreast.verdict.decide import decide
from abreast.verdict.methods.history import History, HistoryRule
from abreast.verdict.methods.limits import Limit, Limits
from abreast.verdict.policy import Policy
from abreast.verdict.samples import Samples

SIDES = ("base", "head")


def series(value, unit="s", name="odd", **facts):
    return Series(name=name, unit=unit, better="lower", value=value, samples=[[value]] if value else [], **facts)


def paired(base, head):
    class Fixed(Benchmark):
        name, params, warmup = "suite", {}, 0

        def measure(self, side):
            return Measurement(Outcome.OK, (base, head)[side])

    return scheduled(Scheduler([Fixed()], SIDES, Policy(), Budget(max_runs=60), seed=1))


def unpaired(base, head):
    return judge_runs([Run(series=base), Run(series=head)], SIDES, Policy())


def history(base, head):
    traces = [Trace(one.name, {}, one.metric, one.unit, "lower", False, None, np.full(20, one.value)) for one in base]
    method = History(Timeline("", [Context()] * 20, traces), HistoryRule("last", 20), last_good=19)
    return decide(Samples.of_runs(SIDES, method.base_for(Run(series=head)), Run(series=head)), method, Policy())


def limits(base, head):
    ceilings = [
        Limit("*", one.metric, one.name, None, one.value + abs(one.value) * 0.03, None, one.unit, "", "")
        for one in base
    ]
    method = Limits(ceilings, "any")
    return decide(method.samples(SIDES, Run(series=head)), method, Policy())


CASES = {
    "the same": (series(1.0), series(1.0), "unchanged", 0),
    "twice the time": (series(1.0), series(2.0), "regressed", 1),
    "no time": (series(1.0), series(0.0), "broken", 1),
    "a negative time": (series(1.0), series(-1.0), "broken", 1),
    "a count that leaves zero": (series(0.0, "count"), series(5.0, "count"), "regressed", 1),
    "a count that stays zero": (series(0.0, "count"), series(0.0, "count"), "unchanged", 0),
    "a negative figure that grows": (series(-2.0, "dB"), series(-1.0, "dB"), "regressed", 1),
    "a figure that crosses zero": (series(-1.0, "dB"), series(1.0, "dB"), "regressed", 1),
    "missing on head": (series(1.0), None, "removed", 1),
    "missing on base": (None, series(1.0), "new", 0),
    "failed on head": (series(1.0), series(None, outcome=Outcome.ERROR, reason="it crashed"), "broken", 1),
    "skipped on head": (series(1.0), series(None, outcome=Outcome.SKIPPED, reason="no GPU"), "skipped", 1),
    "another unit": (series(1.0), series(1.0, "B"), "incomparable", 1),
}


@pytest.mark.parametrize("method", [paired, unpaired, history, limits])
@pytest.mark.parametrize("case", CASES)
def test_every_method_gives_the_same_verdict(method, case):
    *sides, verdict, exit_code = CASES[case]
    base, head = ([series(1.0, name="plain"), *filter(None, [one])] for one in sides)
    if method is limits and case == "another unit":  # The unit of a limit is the user's to correct.
        with pytest.raises(InputError, match="is in s, but odd is in B"):
            method(base, head)
        return
    report = method(base, head)
    assert {row.name: row.verdict for row in report.rows} == {"odd": verdict, "plain": "unchanged"}
    assert report.exit_code == exit_code
