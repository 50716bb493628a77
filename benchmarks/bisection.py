"""How often bisect names the right commit, on this machine's own noise.

Each search gets a new repository of 64 commits after the good one. Every commit edits the program, and one of them,
chosen by the seed, adds 8% to its work. `git bisect run` searches the same repository with one timing a step, against
the midpoint of one timing of each end.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMITS = 64
SLOWDOWN = 0.08
BUILD = "cc -O1 work.c -o work"
PROGRAM = """\
#include <stdio.h>
static const char *revision = "{revision:02}";
int main(void) {{
    unsigned long state = 1;
    for (long step = 0; step < {steps}L; step++) state = state * 6364136223846793005UL + (state >> 29);
    return printf("%s %lu\\n", revision, state) < 0;
}}
"""
ONE_TIMING = f"""\
import subprocess, sys, time
subprocess.run({BUILD!r}, shell=True, check=True)
subprocess.run("./work", stdout=subprocess.DEVNULL)
started = time.perf_counter()
subprocess.run("./work", stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - started
print(seconds)
sys.exit(len(sys.argv) > 1 and seconds > float(sys.argv[1]))
"""


def output(folder: Path, *command: str, stdin: str | None = None) -> str:
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True).stdout.strip()


def make_history(folder: Path, culprit: int, steps: int) -> list[str]:
    stream = ""
    for number in range(COMMITS + 1):
        source = PROGRAM.format(revision=number, steps=round(steps * (1 + SLOWDOWN * (number >= culprit))))
        stream += f"commit refs/heads/main\ncommitter abreast <abreast@localhost> {number} +0000\ndata 2\n{number:02}\n"
        stream += f"M 644 inline work.c\ndata {len(source)}\n{source}\n"
    output(folder, "git", "init", "-q", "-b", "main")
    output(folder, "git", "fast-import", "--quiet", stdin=stream)
    output(folder, "git", "checkout", "-q", "-f", "main")
    return output(folder, "git", "rev-list", "--reverse", "main").split()


def by_abreast(folder: Path, commits: list[str]) -> tuple[str | None, str]:
    command = ["-m", "abreast", "bisect", commits[0], commits[-1], "--json", "--build", BUILD, "--", "./work"]
    result = json.loads(output(folder, sys.executable, *command))
    if "error" in result:
        sys.exit(result["error"])
    return result["culprit"], f"{result['outcome']}, {len(result['races'])} comparisons"


def by_git(folder: Path, commits: list[str]) -> tuple[str | None, str]:
    timing = [sys.executable, "-c", ONE_TIMING]
    ends = []
    for commit in (commits[0], commits[-1]):
        output(folder, "git", "checkout", "-q", commit)
        ends.append(float(output(folder, *timing)))
    output(folder, "git", "bisect", "start", commits[-1], commits[0])
    output(folder, "git", "bisect", "run", *timing, str(sum(ends) / 2))
    return output(folder, "git", "rev-parse", "refs/bisect/bad"), f"good end {ends[0] * 1000:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=20)
    parser.add_argument("--steps", type=int, default=15_000_000, help="of the program's loop")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    methods = {"`abreast bisect`": by_abreast, "`git bisect run`, one timing a step": by_git}
    results: dict[str, list[tuple[str, float]]] = {name: [] for name in methods}
    chance = random.Random(options.seed)
    for search in range(1, options.searches + 1):
        culprit = chance.randint(1, COMMITS)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["ABREAST_CACHE_DIR"] = f"{scratch}/cache"
            (folder := Path(scratch, "project")).mkdir()
            commits = make_history(folder, culprit, options.steps)
            for name, method in methods.items():
                started = time.monotonic()
                named, facts = method(folder, commits)
                answer = "none" if named is None else "right" if named == commits[culprit] else "wrong"
                results[name].append((answer, seconds := time.monotonic() - started))
                print(f"{search}: commit {culprit}, {name}: {answer} ({facts}, {seconds:.0f} s)", file=sys.stderr)
    print("| Method | Right commit | Wrong commit | No commit named | Seconds a search |\n|---|--:|--:|--:|--:|")
    for name, found in results.items():
        counts = [sum(answer == kind for answer, _ in found) for kind in ("right", "wrong", "none")]
        print(f"| {name} | {' | '.join(map(str, counts))} | {sum(seconds for _, seconds in found) / len(found):.0f} |")


if __name__ == "__main__":
    main()
