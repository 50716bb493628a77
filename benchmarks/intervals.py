"""How often a reported interval holds the true change, early stopping included. Exits 1 if less than it claims."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from recorded import load_scorer, parser

import abreast

CHANGES = [-0.05, 0.0, 0.015, 0.03, 0.05, 0.5]
BENCHMARKS = 10
RUNS_EACH = [6, 40, 200]

Noise = Callable[[np.random.Generator], NDArray[np.float64]]


def main() -> int:
    args = parser(__doc__, suites=120).parse_args()
    scorer = load_scorer(args.replay)
    traces = scorer.load(args.replay / "noise.csv.gz")
    machines: dict[str, Noise] = {
        name: lambda rng, name=name: scorer.noise(name, traces, rng) for name in ("shared", "quiet", "awkward")
    }
    machines["normal, 2%"] = lambda rng: np.exp(rng.normal(0, 0.02, 2000))
    machines["uniform, 10%"] = lambda rng: rng.uniform(1, 1.1, 2000)

    print(f"| Noise | {' | '.join(f'{change:+.1%}' for change in CHANGES)} |\n|---|{'--:|' * len(CHANGES)}")
    rng = np.random.default_rng(args.seed)
    short = False
    for name, noise in machines.items():
        shares = []
        for change in CHANGES:
            held = []
            for number in range(args.suites):
                suite = {f"b{i}": scorer.samplers(cycle(noise(rng).tolist()), change, [0]) for i in range(BENCHMARKS)}
                runs = BENCHMARKS * RUNS_EACH[number % len(RUNS_EACH)]
                report = abreast.compare(suite, max_runs=runs, seed=int(rng.integers(2**31)))
                held += [row.interval[0] <= change <= row.interval[1] for row in report.rows if row.interval]
            shares.append(np.mean(held))
            short |= bool(shares[-1] < report.sampling.confidence)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    return int(short)


if __name__ == "__main__":
    raise SystemExit(main())
