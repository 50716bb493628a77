"""Set to each real pipeline's rule, the examples' configs give its verdicts, and report what it hides."""

import csv
import re

import pytest
from histories import abreast
from paths import ROOT
from pipelines import PIPELINES, answers, near

EXAMPLES = ROOT / "examples"
pytestmark = pytest.mark.skipif(not PIPELINES.exists(), reason="needs the shared pipelines")


def config_of(name, folder, *edits):
    text = (EXAMPLES / name / "abreast.toml").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (folder / "abreast.toml").write_text(text)


@pytest.mark.parametrize(
    ("folder", "head", "code"), [("suite", "head", 1), ("suite", "head-one-outlier", 0), ("driver", "head", 0)]
)
def test_tilelang(tmp_path, folder, head, code):
    config_of("tilelang", tmp_path)
    old, new = (PIPELINES / "tilelang" / folder / f"{side}.txt" for side in ("base", head))
    result = abreast(tmp_path, "check", new, "--against", old, "--benchmark=drivers", "--json")
    assert result.code == code
    for case, base, _, speedup, says, _ in answers("tilelang", f"against `{folder}/{head}.txt`"):
        expected = {"slow": "regressed", "left out": "new" if base == "-" else "removed"}.get(says)
        assert result.verdicts[case] == (expected or ("improved" if float(speedup) > 1.125 else "unchanged"))


def test_tilelang_shows_its_text_and_its_control(tmp_path):
    config_of("tilelang", tmp_path)
    base, head, crashed = (PIPELINES / f"tilelang/single/{name}.txt" for name in ("base", "head", "head-crashed"))
    result = abreast(tmp_path, "check", head, "--against", base, "--benchmark=matmul", "--json")
    assert result.code == 0
    assert {row["metric"]: (round(row["change"], 4), row["gates"]) for row in result.rows} == {
        "latency": (0.0625, True),
        "throughput": (-0.0589, False),
        "reference": (-0.0022, False),
    }
    assert "printed: Config: {" in result.report["notes"][0]
    assert abreast(tmp_path, "check", crashed, "--against", base, "--benchmark=matmul").code == 2


def test_hvm(project):
    """Its recorded output is played back, with the way in which each process ended."""
    with (PIPELINES / "hvm/endings.csv").open() as file:
        endings = list(csv.reader(file))[1:]
    cases = [row[0] for row in answers("hvm", "answers")]
    read = re.search(r"same_output.*?only_metrics.*?\n", (EXAMPLES / "hvm/abreast.toml").read_text(), re.DOTALL)[0]
    config = f"gate.enabled = false\n[[benchmark]]\nname = 'hvm'\nmatrix.case = {cases}\ntimeout = '2s'\nexact = true\n"
    config += f"run = '. ./{{case}}.sh'\n{read}"
    sides = {"base": {}, "head": {}}
    for side, *parts, ending in (row[:5] for row in endings):
        case = ".".join(parts)
        last = "sleep 99" if ending.startswith("killed") else ending
        sides[side][f"{case}.sh"] = f"cat {PIPELINES}/hvm/{side}/{case}.txt; {last}"
    project.change(sides["base"], sides["head"], config)
    result = project.compare()
    assert result.code == 0
    rows = {row["params"]["case"]: row for row in result.rows if row["metric"] != "itrs"}
    for case, base, head, _, _, mips_change, _, answer, _ in answers("hvm", "answers"):
        outcomes = [word if word in ("timeout", "error") else "ok" for word in (base, head)]
        outcomes[1] = "wrong" if "/" in answer else outcomes[1]
        assert [rows[case]["base_outcome"], rows[case]["head_outcome"]] == outcomes
        if outcomes == ["ok", "ok"]:
            assert 100 / (1 + rows[case]["change"]) - 100 == pytest.approx(float(mips_change[:-1]), abs=0.01)


@pytest.mark.parametrize(("column", "rule"), [(1, ["best:1"]), (2, ["best:10"]), (3, ["last:10", "--sigmas=3"])])
def test_migraphx(tracked, column, rule):
    config = 'threshold = "5%"\n[read]\ncolumns = ["name", "batch", "time_ms"]\nderive.rate = "batch / time"\n'
    config += 'only_metrics = "rate"\n'
    for name, percent in csv.reader((PIPELINES / "migraphx/thresholds.csv").read_text().splitlines()):
        config += f'[[rule]]\nmatch = "{name}"\nthreshold = "{percent}%"\n' * (column == 1)
    for night in sorted(PIPELINES.glob("migraphx/test-results/*/results.csv")):
        tracked.commit({"abreast.toml": config})
        assert tracked.call("record", night).code == 0
    tracked.commit({}, branch="topic")
    (results,) = PIPELINES.glob("migraphx/test-results-3001/*/results.csv")
    result = tracked.call("check", results, "--json", "--against", *rule)
    words = {"ok": "unchanged", "slower": "regressed", "faster": "improved", "failed": "broken"}
    rows = {row["name"]: row for row in result.rows}
    for model, *cells in answers("migraphx", "## Verdicts"):
        row, cell = rows[model.split()[0]], cells[column - 1]
        word = cell.split()[-1].strip("*")
        # Where the newest night failed, the pipeline has no baseline; abreast takes the night before.
        assert row["verdict"] == ("unchanged" if "nan" in cell else words.get(word, word))
        if change := re.match(r"([-+][\d.]+)%", cell):
            assert 100 * row["change"] == pytest.approx(float(change[1]), abs=0.01)
    assert result.code == 1  # The pipeline only advises.


@pytest.mark.parametrize(("head", "mean", "code"), [("", 0.97545, 1), ("all-slightly-slower/", 0.98201, 0)])
def test_triton(tmp_path, head, mean, code):
    config_of("triton", tmp_path, ('geomean = "1%"', 'geomean = "2%"'))
    old, new = "gemm-performance-report-reference.yaml", f"{head}gemm-performance-report.yaml"
    result = abreast(
        tmp_path,
        "check",
        PIPELINES / "triton" / new,
        "--against",
        PIPELINES / "triton" / old,
        "--benchmark=gemm",
        "--json",
    )
    label = "{M}x{N}x{K} {rowMajorA}{rowMajorB} bk{BLOCK_SIZE_K} s{num_stages}".format_map
    rows = {label(row["params"]): row for row in result.rows}
    words = {"pass": "unchanged improved", "fail": "regressed", "skipped": "new", "not in the head file": "removed"}
    for case, base, tflops, _, verdict, _ in answers("triton", f"## `{head}gemm"):
        row = rows.pop(case)
        assert [row["base"], row["head"]] == [near(base, 1e12), near(tflops, 1e12)]
        assert row["verdict"] in words[verdict].split()
    (geomean,) = result.report["geomeans"]
    assert (1 / (1 + geomean["change"]), geomean["fails"]) == (pytest.approx(mean, abs=1e-5), bool(code))
    assert (result.code, rows) == (code, {})


def test_tt_metal(tmp_path):
    for log, _, derived, limit, verdict, _ in answers("tt-metal", "## Verdicts"):
        size = re.match(r"(\d+) bytes", derived)
        config_of("tt-metal", tmp_path, ('"bytes / time', f'"{size[1] if size else 1} / time'))
        floor = 90 if "grayskull" in log else 260
        bound = f"near = {limit.split()[-1]}, within = '1%'" if "within" in limit else f"min = '{floor} GB/s'"
        (tmp_path / "abreast-limits.toml").write_text(f"['*'.'*']\n'kernel span' = {{ {bound} }}")
        benchmark = "matmul" if "matmul" in log else "dram-read"
        result = abreast(tmp_path, "check", PIPELINES / "tt-metal" / log, "--against=limits", "--benchmark", benchmark)
        assert result.code == {"pass": 0, "fail": 1, "error": 2}[verdict], log
