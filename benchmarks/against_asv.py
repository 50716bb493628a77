"""abreast beside the real `asv continuous`, on harmless commits and on commits with one planted +5%.

Each trial is printed as it ends, and kept in --folder: run again with that folder to go on, or to see the table.
Exits 1 if a target is missed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

from uv import find_uv_bin
from workloads import CALLS, Repository, call, gating_rows

ASV = "asv==0.6.6"
PLANTED = 0.05
TITLES = {
    "duet": "abreast, duet",
    "alternating": "abreast, alternating",
    "asv": "asv continuous, factor 1.1",
    "asv-1.03": "asv continuous, factor 1.03",
    "one-run": "One run a side, 3% limit",
}

ASV_CONFIG = {
    "version": 1,
    "project": "suite",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "env_dir": ".asv/env",
    "results_dir": ".asv/results",
}
ASV_BENCHMARKS = "".join(f"from suite import {name} as _{name}\n" for name in CALLS) + "".join(
    f"\n\ndef time_{name}():\n    _{name}.run()\n" for name in CALLS
)


def config(metric: str) -> str:
    """Both tools time the same function, in an environment that they build."""
    table = '[[benchmark]]\nname = "{0}"\nrun = ["python", "-m", "suite", "{0}", "{1}"]\nread = "auto"\n'
    return "python = true\n" + "".join(table.format(name, metric) for name in CALLS)


class Contest:
    def __init__(self, folder: Path, budget: str) -> None:
        files = {
            "asv.conf.json": json.dumps(ASV_CONFIG),
            "benchmarks/__init__.py": "",
            "benchmarks/all.py": ASV_BENCHMARKS,
            "duet.toml": config("cpu_time"),
            "alternating.toml": config("time"),
        }
        self.repository = Repository(folder, files)
        self.budget = budget
        self._asv = folder / "asv" / "bin" / "asv"
        self._env = self.repository.env | {"HOME": str(folder)}  # asv keeps a file there.
        if not self._asv.exists():
            call(find_uv_bin(), "venv", "--python", sys.executable, folder / "asv")
            call(find_uv_bin(), "pip", "install", "--python", folder / "asv", ASV, "virtualenv")
        self.asv("machine", "--yes")

    def asv(self, *args: str) -> str:
        root, env = self.repository.root, self._env
        return subprocess.run([self._asv, *args], cwd=root, env=env, capture_output=True, text=True).stdout

    def by_asv(self, head: str) -> dict[str, dict]:
        """One run gives both: `asv compare` applies the same test to the results that `continuous` has stored."""
        started = time.monotonic()
        printed = self.asv("continuous", self.repository.base, head)
        seconds = time.monotonic() - started
        finer = self.asv("compare", "--factor", "1.03", self.repository.base, head)
        if not re.search("BENCHMARKS|PERFORMANCE", printed) or "failed" in finer or finer.count("time_") != len(CALLS):
            raise SystemExit(f"asv did not measure every benchmark:\n{printed}{finer}")
        return {
            rule: {"red": re.findall(r"^\| *\+ .*\ball\.time_(\w+)", text, re.MULTILINE), "seconds": seconds}
            for rule, text in (("asv", printed), ("asv-1.03", finer))
        }

    def by_abreast(self, head: str) -> dict[str, dict]:
        results = {}
        flags = {"duet": ["--measure", "duet"], "alternating": ["--budget", self.budget]}
        for rule in flags:
            report, seconds = self.repository.abreast(
                self.repository.base, head, "--config", f"{rule}.toml", *flags[rule]
            )
            rows = gating_rows(report)
            results[rule] = {
                "red": [row["name"] for row in rows if row["fails"]],
                "open": sum(row["verdict"] == "inconclusive" for row in rows),
                "seconds": seconds,
            }
        # The first pair of each alternating benchmark is one run a side.
        old, new = ({one["name"]: one["samples"][0][0] for one in run["series"]} for run in report["runs"])
        return results | {"one-run": {"red": [name for name in old if new[name] > 1.03 * old[name]]}}


def table(trials: list[dict]) -> bool:
    harmless, planted = ([one for one in trials if bool(one["planted"]) == kind] for kind in (False, True))
    print(
        f"\n| Rule | False alarms, of {len(harmless)} harmless | Caught, of {len(planted)} planted | "
        "Rows left inconclusive | Seconds a commit |\n|---|--:|--:|--:|--:|"
    )
    scores = {}
    for rule, title in TITLES.items():
        red = sum(bool(one[rule]["red"]) for one in harmless)
        caught = sum(one["planted"] in one[rule]["red"] for one in planted)
        left = [one[rule]["open"] / len(CALLS) for one in trials if "open" in one[rule]]
        seconds = [one[rule]["seconds"] for one in trials if "seconds" in one[rule]]
        scores[rule] = (red, caught, sum(seconds))
        cells = [title, red, caught, f"{fmean(left):.0%}" if left else "", f"{fmean(seconds):.1f}" if seconds else ""]
        print(f"| {' | '.join(map(str, cells))} |")
    sizes = [one["size"] for one in planted] or [0]
    ratio = scores["duet"][2] / scores["asv"][2]
    print(f"\nThe planted work measured {min(sizes):.1%} to {max(sizes):.1%}. Duet took {ratio:.2f} of asv's time.")
    most_red = max(scores["duet"][0], scores["alternating"][0])
    return most_red <= max(1, len(harmless) / 20) and scores["duet"][1] >= 0.95 * len(planted) and ratio <= 0.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=20, help="of each kind")
    parser.add_argument("--budget", default="10s", help="for alternating runs")
    parser.add_argument("--folder", type=Path, help="default: a new temporary one")
    args = parser.parse_args()
    folder = (args.folder or Path(tempfile.mkdtemp(prefix="against-asv-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Trials are kept in {folder}", flush=True)
    contest, kept = Contest(folder, args.budget), folder / "trials.jsonl"
    trials = [json.loads(line) for line in kept.read_text().splitlines()] if kept.exists() else []
    try:
        for number in range(len(trials), 2 * args.commits):
            name = list(CALLS)[number // 2 % len(CALLS)]
            turns, size = contest.repository.calibrate(name, PLANTED) if number % 2 else (0, 0)
            head = contest.repository.change(name, number, turns)
            tools = [contest.by_asv, contest.by_abreast][:: 1 if number // 2 % 2 else -1]
            trial = {"planted": name if turns else None, "size": size} | tools[0](head) | tools[1](head)
            trials.append(trial)
            with kept.open("a") as file:
                print(json.dumps(trial), file=file)
            found = "; ".join(
                f"{rule} {','.join(trial[rule]['red']) or '-'} {trial[rule].get('seconds', 0):.0f} s" for rule in TITLES
            )
            print(f"{number + 1}. {f'{name} {size:+.1%}' if turns else 'harmless'}: {found}", flush=True)
    except KeyboardInterrupt:
        print("Stopped.")
    return int(not (trials and table(trials)))


if __name__ == "__main__":
    raise SystemExit(main())
