"""The output of five real pipelines, each read by a few keys, against the answers kept beside it."""

import pytest
from pipelines import PIPELINES, answers, near

import abreast

pytestmark = pytest.mark.skipif(not PIPELINES.exists(), reason="needs the shared pipelines")


def values(path, metric=None, **how):
    return {one.name: one.value for one in abreast.read(PIPELINES / path, **how).series if metric in (None, one.metric)}


@pytest.mark.parametrize(("folder", "head"), [("suite", "head"), ("suite", "head-one-outlier"), ("driver", "head")])
def test_tilelang_behind_its_marker(folder, head):
    how = {"marker": "__TILELANG_PERF_RESULTS_JSON__=", "unit": "ms"}
    found = [values(f"tilelang/{folder}/{side}.txt", **how) for side in ("base", head)]
    for case, *figures in answers("tilelang", f"against `{folder}/{head}.txt`"):
        assert [side.get(case) for side in found] == [near(figure, 1e-3) for figure in figures[:2]]


def test_tilelang_labelled_lines():
    regex = [r"^Latency: (?P<latency_ms>\S+)", r"^TFlops: (?P<speed>\S+)", r"^Reference TFlops: (?P<reference>\S+)"]
    for column, side in ((2, "base"), (3, "head")):
        found = abreast.read(PIPELINES / f"tilelang/single/{side}.txt", regex=regex, unit="TFLOPS").series
        expected = zip(answers("tilelang", "labelled lines"), (1e-3, 1e12, 1e12), strict=True)
        assert [one.value for one in found] == [near(row[column], scale) for row, scale in expected]
    with pytest.raises(abreast.InputError, match="empty"):
        abreast.read(PIPELINES / "tilelang/single/head-crashed.txt", regex=regex)


def test_hvm():
    how = {
        "regex": [r"TIME: (?P<time_s>\S+)s", r"MIPS: (?P<mips>\S+)"],
        "units": {"mips": "MIPS"},
        "name_from_file": True,
    }
    table = {"name": ["file", "title", "runtime"]}
    for place, (side, column) in enumerate((("base", "main"), ("head", "(local)"))):
        times, rates = (values(f"hvm/{side}", metric, **how) for metric in ("time", "mips"))
        printed = values("hvm/table.txt", values=column, **table)
        for row in answers("hvm", "answers"):
            assert times.get(row[0]) == printed[row[0].replace(".", "/")] == near(row[1 + place].rstrip("s"))
            assert rates.get(row[0]) == near(row[4].split(" / ")[place], 1e6)


def test_migraphx():
    how = {"columns": ["name", "batch", "time_ms"], "derive": {"rate": "batch / time"}}
    head = values("migraphx/test-results-3001/perf-2024-04-22-10-17/results.csv", "rate", **how)
    nights = [values(path, "rate", **how) for path in sorted(PIPELINES.glob("migraphx/test-results/*/results.csv"))]
    for model, _, _, rate, usable, newest, best, *_ in answers("migraphx", "## Values"):
        rates = [night[model] for night in nights if night.get(model)]
        assert (head.get(model), nights[-1].get(model)) == (near(rate, rel=1e-4), near(newest, rel=1e-4))
        assert (len(rates), max(rates, default=None)) == (int(usable), near(best, rel=1e-4))

    regex = [r"^Batch size: (?P<batch>\d+)", r"^Rate: (?P<rate>\S+)", r"^Total time: (?P<time_ms>\S+)ms"]
    for file, batch, rate, time, *_ in answers("migraphx", "## Driver output")[2:]:
        found = abreast.read(PIPELINES / "migraphx/test-results-3001/perf-2024-04-22-10-17" / file, regex=regex).series
        assert [one.value for one in found] == [near(batch), near(rate), near(time, 1e-3)]
    accuracy = values("migraphx/test-results-3001/accuracy-2024-04-22-10-17/results.md", passes={"Result": "^PASSED"})
    assert ([name for name, passed in accuracy.items() if not passed], len(accuracy)) == (["distilgpt2_fp16"], 4)


def test_tt_metal_event_logs():
    for folder, cycles, *_ in answers("tt-metal", "## Verdicts"):
        path = PIPELINES / "tt-metal" / folder / "profile_log_device.csv"
        if cycles == "-":
            with pytest.raises(abreast.InputError, match=r"line \d+: the zone BRISC-KERNEL .* never ends"):
                abreast.read(path)
            continue
        found = {(one.name, *one.params.values(), one.metric): one.samples[0] for one in abreast.read(path).series}
        assert found["kernel span", "0", "cycles"] == [float(cycles)]
        for slot, _, core, risc, zone, *figures in answers("tt-metal", f"### `{folder}`"):
            for metric, listed in zip(("cycles", "time"), figures, strict=True):
                assert found[zone, slot, *core.split(","), risc, metric] == [near(one) for one in listed.split(", ")]


def test_tt_metal_wide_tables():
    folder = PIPELINES / "tt-metal/wormhole_b0"
    dram = abreast.read(folder / "moreh_old_H2D_DRAM_Bandwidth.csv", unit="GiB/s").series
    assert (len(dram), [one.value / 2**30 for one in dram[-3:]]) == (27, pytest.approx([5.927, 1.406, 9.461]))
    small = abreast.read(folder / "moreh_old_H2D_L1_Bandwidth.csv", unit="GiB/s", not_run=[0]).series
    assert [sum(one.outcome == outcome for one in small) for outcome in ("ok", "skipped")] == [19, 2]
    assert abreast.read(folder / "moreh_single_core_Matmul_Sharded.csv").series[0].samples == [
        [703118, 1228907, 641530]
    ]
    pcie = values(folder / "pcie-stdout.txt", regex=r"Enqueue(?P<name>\w+)Buffer .*, (?P<value>\S+)GB/s", unit="GiB/s")
    assert pcie == {"Write": near("3.391", 2**30), "Read": near("1.299", 2**30)}
    with pytest.raises(abreast.InputError, match="line 2: the row has 3 cells under 6 headings"):
        abreast.read(folder / "moreh_old_Matmul_DRAM.csv")
