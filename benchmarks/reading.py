"""How reading scales, in time and memory. Exits 1 if a target is missed."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 2
# Each reading has a process of its own, which prints its seconds and its peak memory in bytes.
PROBE = """
import json, re, sys, time
import abreast
read = abreast.read if sys.argv[1] == "abreast" else lambda path: json.load(open(path))
started = time.perf_counter()
read(sys.argv[2])
print(time.perf_counter() - started, 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""


def write_pytest_benchmark(path: Path, scale: int) -> None:
    rng = random.Random(1)
    benchmarks = [
        {
            "fullname": f"test_speed.py::test_case[{case}]",
            "params": {"case": case},
            "stats": {"mean": 1e-3, "data": [rng.uniform(1e-4, 2e-4) for _ in range(1160)]},
        }
        for case in range(100 * scale)
    ]
    path.write_text(json.dumps({"machine_info": {}, "benchmarks": benchmarks}, indent=4))


def write_event_log(path: Path, scale: int) -> None:
    with path.open("w") as file:
        file.write("ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000\n")
        file.write("PCIe slot,core_x,core_y,RISC processor type,time[cycles since reset],run ID,zone name,zone phase,")
        file.write("source line,source file\n")
        for launch in range(1250 * scale):
            for core in range(100):
                start = 10**13 + 10**6 * launch + core
                for zone, phase, at in [
                    ("FW", "begin", 0),
                    ("KERNEL", "begin", 9),
                    ("KERNEL", "end", 900 + launch),
                    ("FW", "end", 99_000),
                ]:
                    file.write(
                        f"0,{core % 10},{core // 10},BRISC,{start + at},{launch},BRISC-{zone},{phase},44,src/brisc.cc\n"
                    )


def write_table(path: Path, scale: int) -> None:
    rows = (f"case{row % 1000},{row % 7},{1.5 + row % 13}\n" for row in range(20_000 * scale))
    path.write_text("name,size,time (ms)\n" + "".join(rows))


def write_go(path: Path, scale: int) -> None:
    path.write_text("".join(f"BenchmarkCase{row % 1000}-8 100 {row % 13}.5 ns/op\n" for row in range(20_000 * scale)))


def write_yaml(path: Path, scale: int) -> None:
    path.write_text("".join(f"- config: {{M: {row}, N: 64}}\n  tflops: 5.25\n" for row in range(5_000 * scale)))


def best_of(*readings: tuple[str, Path]) -> list[tuple[float, float]]:
    """They take turns, so that the machine treats them alike."""
    found: list[list[tuple[float, float]]] = [[] for _ in readings]
    for _ in range(ROUNDS):
        for own, (reader, path) in zip(found, readings, strict=True):
            seconds, peak = subprocess.check_output([sys.executable, "-c", PROBE, reader, path]).split()
            own.append((float(seconds), float(peak)))
    return [min(own) for own in found]


def main() -> int:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        for write in (write_pytest_benchmark, write_event_log, write_table, write_go, write_yaml):
            write(small, 1)
            write(large, 10)
            name = f"{write.__name__.removeprefix('write_').replace('_', ' ')}, {large.stat().st_size / 1e6:.0f} MB"
            peers = [("json", large)] if write is write_pytest_benchmark else []
            tenth, whole, *peer = best_of(("abreast", small), ("abreast", large), *peers)
            figures.append((f"{name}: time, against a tenth of it", whole[0] / tenth[0], 12))
            figures += [(f"{name}: time, against json.load", whole[0] / seconds, 2) for seconds, _ in peer]
            if write is write_event_log:
                figures.append((f"{name}, 5 million rows: peak memory in MB", whole[1] / 1e6, 300))
    for name, value, most in figures:
        print(f"{name:65} {value:6.1f}  at most {most:<4} {'met' if value <= most else 'MISSED'}")
    return int(any(value > most for _, value, most in figures))


if __name__ == "__main__":
    raise SystemExit(main())
