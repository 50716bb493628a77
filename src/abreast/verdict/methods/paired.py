"""The method for sides that were measured in pairs."""

import math

from abreast.model.report import FEWEST_TO_JUDGE
from abreast.model.run import Outcome
from abreast.stats.ratios import UNBOUNDED
from abreast.stats.sequential import prepare_conclusions
from abreast.verdict.methods.method import Comparison, Match, Method
from abreast.verdict.samples import Samples


class Paired(Method):
    missing_reason = "head's command succeeded without it"
    remedy = None  # It depends on what became of the benchmarks.

    def prepare(self, samples: Samples) -> None:
        observations = (one for side in samples.observations for one in side)
        prepare_conclusions([one.test for one in observations if one.test and not one.is_exact])

    def compare(self, match: Match, alpha: float) -> Comparison | None:
        test, has_base = match.head.test, match.base.outcome == Outcome.OK
        if not test or not (has_base or len(test) >= FEWEST_TO_JUDGE):
            return None
        finding, (value, low, high), evidence = (
            test.exact_conclusion() if match.head.is_exact else test.conclusion(alpha)
        )
        base, head = match.base.series.value or 0.0, match.head.series.value or 0.0
        # Head's figure is base's moved by the paired estimate, since two separate medians would carry the drift.
        if (
            min(base, head) > 0
            and abs(value) < UNBOUNDED / 2
            and not math.isclose(head, base * math.exp(value), rel_tol=1e-12)
        ):
            head = base * math.exp(value)
        reason = (
            f"thinner evidence: only {len(test)} pairs fit, so this rests on a t-test" if evidence == "thin" else None
        )
        if not has_base:
            reason = f"base stopped giving it after {len(test)} pairs: {match.base.reason or 'it was left out'}"
        interval = (low, high) if len(test) > 1 or evidence == "exact" else None
        return Comparison(base, head, finding, evidence, test.threshold, value, interval, reason=reason)
