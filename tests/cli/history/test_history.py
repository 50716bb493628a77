"""Steps, listings, exports and imports."""

import csv
import io
import json

import openpyxl
import pytest
from histories import abreast, near

from abreast import change_points

GAB = """window.BENCHMARK_DATA = {"lastUpdate": 3, "entries": {
  "Go": [
    {"commit": {"id": "aaaaaaa1"}, "date": 1700000000000, "tool": "go", "benches": [
      {"name": "BenchmarkA", "value": 20, "unit": "ns/op\\t 64 B/op"},
      {"name": "BenchmarkA - ns/op", "value": 20, "unit": "ns/op"},
      {"name": "BenchmarkA - B/op", "value": 64, "unit": "B/op"}]},
    {"commit": {"id": "bbbbbbb2"}, "date": 1700000100000, "tool": "go", "benches": [
      {"name": "BenchmarkA", "value": 30, "unit": "ns/op"}]}],
  "Own": [
    {"commit": {"id": "aaaaaaa1"}, "date": 1700000001000, "tool": "customBiggerIsBetter", "benches": [
      {"name": "score", "value": "7", "unit": "points", "range": "± 1"}]}]
}};
"""


def indices(values):
    return [step.index for step in change_points(values)]


def test_a_spike_is_no_step_and_a_step_is_one(hosted):
    """Case 24."""
    spiky, stepped = near(50, 40), near(50, 24, seed=2) + near(56, 16)
    spiky[16] = 80
    commits = hosted.nights([{"spiky": a, "stepped": b} for a, b in zip(spiky, stepped, strict=True)])
    (step,) = hosted.history()["steps"]
    assert (step["name"], step["previous_commit"], step["commit"], step["worse"]) == ("stepped", *commits[23:25], True)
    assert step["change"] == pytest.approx(0.12, abs=0.005)
    assert (indices(spiky), indices(stepped)) == ([], [24])


def test_the_listing_puts_the_worst_first_and_groups_by_commit(tracked):
    cold, warm = ("x" * 120 + end for end in ("/cold", "/warm"))  # Case 6.
    *_, before = tracked.nights([{"gain": 9, "small": 9, "large": 9, cold: 9, warm: 0.002}] * 8)
    figures = {"gain": 5, "small": 10, "large": 18, cold: 9, warm: 0.002}
    after, *_ = tracked.nights([figures] * 8, machine={"cpu": "B"}, labels={"cuda": "13"})
    tracked.call("accept", "small", "--reason", "safer", "--commit", after)
    out = tracked.call("history").out
    series, steps = out.split("Steps")
    assert series.index("large") < series.index("small") < series.index("gain") < series.index(cold)
    assert "▁▁▁▁▁▁▁▁████████" in series
    assert warm in series
    assert steps.count(f"{before[:12]}..{after[:12]}") == 1
    assert "coincides with cpu A to B, cuda none to 13" in steps
    assert "+100.0% worse  large: 9.00 ms to 18.0 ms" in steps
    assert "accepted  small: 9.00 ms to 10.0 ms (safer)" in steps


@pytest.fixture
def dated(tracked):
    tracked.commits(1)
    for day in (1, 2, 3):
        for testbed in ("rig", "a/b:" + "x" * 40):
            figures = {"=1+1": day, "sum": 50 if day != 2 else None}
            tracked.record(figures, "--time", f"2026-03-0{day}T18:00", "--testbed", testbed)
    return tracked


def test_csv_by_date_testbed_and_pattern(dated):
    out = dated.call(
        "history", "=*", "--format", "csv", "--since", "2026-03-02", "--until", "2026-03-02", "--testbed", "rig"
    )
    (row,) = csv.DictReader(io.StringIO(out.out))
    assert (row["benchmark"], float(row["value"]), row["time"][:10]) == ("'=1+1", 0.002, "2026-03-02")


def test_the_workbook(dated, tmp_path):
    assert dated.call("history", "--since", "2026-03-02", "--out", tmp_path / "h.xlsx").code == 0
    book = openpyxl.load_workbook(tmp_path / "h.xlsx")
    assert book.sheetnames == ["a_b_" + "x" * 27, "rig"]
    headings, *rows = book["rig"].iter_rows()
    assert (headings[4].value, headings[4].data_type) == ("=1+1 [s]", "s")
    assert [[row[0].value.day, row[4].value, row[5].value] for row in rows] == [[2, 0.002, "failed"], [3, 0.003, 0.05]]
    assert len(book["rig"]._charts) == 2


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_an_export_imports(dated, tmp_path, suffix):
    def facts():
        runs = dated.history()["runs"]
        return sorted(
            (run["context"]["time"], run["context"]["testbed"], one["name"], str(one["value"]), one["outcome"])
            for run in runs
            for one in run["series"]
        )

    dated.call("history", "--out", tmp_path / f"h.{suffix}")
    before, dated.store = facts(), tmp_path / "second"
    assert dated.call("import", tmp_path / f"h.{suffix}").code == 0
    assert facts() == before


def test_github_action_benchmarks_history(tracked):
    tracked.write({"data.js": GAB})
    assert "Imported 2 runs" in tracked.call("import", "data.js").out
    assert "2 were there already" in tracked.call("import", "data.js").out
    first, second = tracked.history()["runs"]
    assert [(one["name"], one["metric"], one["value"], one["better"]) for one in first["series"]] == [
        ("BenchmarkA", "time", 20e-9, "lower"),
        ("BenchmarkA", "allocated", 64, "lower"),
        ("score", "value", 7, "higher"),
    ]
    assert (second["context"]["commit"], second["context"]["time"]) == ("bbbbbbb2", "2023-11-14T22:15:00+00:00")
    assert abreast(tracked.root, "read", "data.js", "--json").report["series"][0]["value"] == 30e-9


def test_asvs_history_follows_the_commits_and_keeps_environments_apart(tracked):
    commits = tracked.commits(2)
    for place, commit in enumerate(commits):
        for env in ("py3.11", "py3.12"):
            result = {"commit_hash": commit, "env_name": env, "date": 9 - place, "params": {"machine": "box"}}
            text = json.dumps(result | {"results": {"suite.time_a": 1.0 + place}})
            tracked.write({f"results/box/{commit[:8]}-{env}.json": text})
    tracked.write({"results/box/machine.json": "{}", "results/benchmarks.json": "{}"})
    assert "Imported 4 runs of box-py3.11, box-py3.12" in tracked.call("import", "results").out
    assert tracked.values("--testbed", "box-py3.12") == [1000, 2000]


def test_an_imported_historys_old_steps_are_not_held_against_new_runs(tracked):
    values = near(50, 20) + near(60, 20)
    rows = "".join(f"{commit[:12]},sum,{ms},ms\n" for commit, ms in zip(tracked.commits(40), values, strict=True))
    tracked.write({"old.csv": f"commit,benchmark,value,unit\n{rows}"})
    tracked.call("import", "old.csv", "--testbed", "rig")
    assert [tracked.check(ms, "last:20").code for ms in (60, 66)] == [0, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GAB[:300], "line 6: the JSON is cut off"),
        (GAB.replace('"date": 1700000100000, ', ""), "missing required field `date`"),
        ("date,benchmark,value\nyesterday,a,1\n", "line 2: 'yesterday' is not a date"),
        ("benchmark,value\na,1\n", "abreast record"),
    ],
)
def test_a_faulty_import_stores_nothing(tracked, text, words):
    tracked.write({"good.js": GAB, "bad": text})
    result = tracked.call("import", "good.js", "bad")
    assert (result.code, words in result.err, tracked.store.exists()) == (2, True, False), result.err


@pytest.mark.parametrize(
    "dates",
    [
        "2026/01/02;2026/01/13",
        "02.01.2026;13.01.2026",
        "02/01/2026;13/01/2026",
        "1/2/2026 6:00 PM;1/13/2026",
        "2 Jan 2026;13 Jan 2026",
    ],
)
def test_dates_as_spreadsheets_save_them(tracked, tmp_path, dates):
    rows = [f"{date},parse,{value},ms" for date, value in zip(dates.split(";"), ("5", "n/a"), strict=True)]
    (tmp_path / "past.csv").write_text("\n".join(["date,benchmark,value,unit", *rows]))
    assert tracked.call("import", tmp_path / "past.csv").code == 0
    assert [(run["context"]["time"][:10], run["series"][0]["outcome"]) for run in tracked.history()["runs"]] == [
        ("2026-01-02", "ok"),
        ("2026-01-13", "error"),
    ]


def test_a_date_that_could_be_either_is_refused(tracked, tmp_path):
    (tmp_path / "past.csv").write_text("date,benchmark,value\n01/02/2026,parse,5\n")
    assert (
        "line 2: '01/02/2026' could have the day or the month first"
        in tracked.call("import", tmp_path / "past.csv").err
    )
