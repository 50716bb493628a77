"""report.html, and its plain form."""

import re
from pathlib import Path

import pytest
from browsers import PHONE, served, sticking_out, watched_page
from dashboards import HOSTILE
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from samplers import listed, noisy, steady

import abreast
from abreast.cli.main import run
from abreast.model.diagnostics import warning
from abreast.model.explanation import Explanation, Flame, Function
from abreast.model.job import Origin
from abreast.model.report import Report, Row, Side, Verdict
from abreast.report.html.intervals import IntervalScale
from abreast.report.html.page import report_files, report_html
from abreast.report.html.sample_plot import HEIGHT, plot_samples
from abreast.report.html.samples import SampleIndex, Samples
from abreast.report.saved import clear_out_folder, load_report, write_report
from abreast.verdict.merging import Part, join

STORED = Path(__file__).parent / "stored" / "report-1.json"
JENKINS = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def crash():
        raise RuntimeError(HOSTILE)

    suite = {
        HOSTILE: noisy(-0.2, 0.01, 1),
        "fast": noisy(0.2, 0.01, 2),
        "same" + "x" * 150: steady(1, 1),
        "crash": (lambda: 1, crash),
    }
    report = abreast.compare(suite, unit="TFLOP/s", seed=1, sides=("main", f"{HOSTILE} side"))
    grown = Function(name=HOSTILE, file="gemm.py", line=7, base=1, head=2, growth=1, touched=True)
    flames = [Flame(depth=0, name=HOSTILE, base=1, head=2, growth=1)]
    report = replace(
        report,
        failures=[replace(report.failures[0], log=f"first line\n{HOSTILE}</pre>")],
        diagnostics=[*report.diagnostics, warning("odd", HOSTILE)],
        origin=Origin(link="javascript:alert(1)"),
        explanations=[Explanation(benchmark=HOSTILE, functions=[grown], flames=flames)],
    )
    folder = tmp_path_factory.mktemp("out")
    for name, text in report_files(report).items():
        (folder / name).write_text(text)
    return folder


def row(**fields):
    return Row(**{"name": "a", "metric": "time", "side": "head", "verdict": Verdict.UNCHANGED} | fields)


def test_the_page_works_alone_and_offline(browser, folder, tmp_path):
    (alone := tmp_path / "report.html").write_bytes((folder / "report.html").read_bytes())
    with watched_page(browser, alone.as_uri(), offline=True) as page:
        page.goto(alone.as_uri())
        assert page.inner_text("h1").startswith(f"Failed: {HOSTILE} is ")
        assert page.locator("img, a[href^=javascript]").count() == 0
        assert page.locator(".rows summary").first.inner_text() == HOSTILE
        assert page.locator(".interval circle").count() == 3
        assert page.inner_text(".failure pre") == f"first line\n{HOSTILE}</pre>"
        assert "gemm.py:7 touched by the diff" in page.inner_text(".functions")
        assert HOSTILE in page.text_content(".flames svg")
        assert page.is_hidden(".if-unstyled")


def test_searching_filtering_and_opening_rows(browser, folder):
    with served(folder) as home, watched_page(browser, home) as page:
        page.goto(home + "report.html")
        names = page.locator(".rows summary:visible")
        page.click(".chip[data-verdict=broken]")
        page.click(".chip[data-verdict=improved]")
        assert names.all_inner_texts() == ["crash", "fast"]
        page.fill("#search", "FAS")
        assert names.all_inner_texts() == ["fast"]
        assert page.locator(".samples:visible").count() == 0
        names.press("Enter")
        assert page.locator(".samples:visible").count() == 1


def test_a_search_finds_a_row_in_a_folded_part(browser, tmp_path):
    rows = [row(name=f"case {number}.") for number in range(700)]
    (path := tmp_path / "report.html").write_text(
        report_html(Report(passed=True, sides=[Side(name="base"), Side(name="head")], rows=rows))
    )
    with watched_page(browser, path.as_uri()) as page:
        page.goto(path.as_uri())
        assert page.locator(".part:not([open]) tbody").count() == 400
        page.fill("#search", "650.")
        assert page.locator("summary:visible", has_text="case 650.").count() == 1


def test_the_plain_form_under_jenkins_policy(browser, folder):
    assert not re.search(r"<script|<style|style=|data:", (folder / "report-plain.html").read_text())
    with served(folder, JENKINS) as home, watched_page(browser, home) as page:
        page.goto(home + "report-plain.html")
        assert page.inner_text("h1").startswith(f"Failed: {HOSTILE} is ")
        assert page.locator(".samples:visible").count() == 1  # The others are closed, so the style sheet was let in.
        page.click(".rows summary:text('fast')")
        assert page.locator(".samples:visible").count() == 2

        page.goto(home + "report.html")
        assert page.is_visible("a[href='report-plain.html']")
        assert page.faults
        page.close()
        page.faults.clear()


def test_on_a_phone_in_the_dark(browser, folder):
    with served(folder) as home, watched_page(browser, home, color_scheme="dark", **PHONE) as page:
        page.goto(home + "report.html")
        assert sticking_out(page) == []
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 22)"


def test_samples_are_in_the_order_they_ran():
    calls = []

    def measure(level):
        return lambda: calls.append(level + len(calls) / 1000) or calls[-1]

    report = abreast.compare({"a": (measure(10), measure(20), measure(30))}, seed=3)
    for one in report.rows:
        samples = SampleIndex(report).of(one)
        other = 3 if one.change < 1.5 else 2
        assert samples.kind == "turns"
        assert [value for _, value in sorted(samples.base + samples.head)] == [v for v in calls if v // 10 != other]


def test_a_run_that_failed_keeps_its_place():
    report = abreast.compare({"a": listed([1.0], [2.0, None, *[2.0] * 500])}, seed=1)
    samples = SampleIndex(report).of(report.rows[0])
    assert samples.failed == [place for place, turn in enumerate(report.order) if turn.outcome != "ok"] != []
    assert len(samples.base) + len(samples.head) == len(report.order) - 1


def test_each_testbed_has_its_own_samples():
    def on_testbed(name, level):
        report = abreast.compare({"a": steady(level, 2 * level)}, seed=level)
        for side in report.runs:
            side.context.testbed = name
        return replace(report, rows=[replace(row, testbed=name) for row in report.rows])

    one, other = on_testbed("x86", 1), on_testbed("arm", 5)
    merged = join([Part("one", one), Part("other", other)], {"lost": []})
    assert [SampleIndex(merged).of(row) for row in merged.rows if row.compared] == [
        SampleIndex(r).of(r.rows[0]) for r in (one, other)
    ]
    assert re.findall(r"<h3>(\w+)", report_html(merged)) == ["arm", "lost", "x86"]


def test_worse_is_to_the_right_whichever_way_is_better():
    rows = [row(better=better, change=0.2, interval=(0.1, 50.0)) for better in ("lower", "higher")]
    slower, faster = map(IntervalScale(rows).place, rows)
    assert faster.low < faster.estimate < faster.high < 50 < slower.low < slower.estimate < slower.high
    assert (slower.cut_low, slower.cut_high, faster.cut_low, faster.cut_high) == (False, True, True, False)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6), st.sampled_from(["s", "B"]))
def test_any_samples_stay_inside_their_plot(values, unit):
    plot = plot_samples(Samples(list(enumerate(values)), [], [], "processes"), unit)
    heights = [int(y) for y in re.findall(r" (-?\d+)h", plot.base.path)]
    assert len(heights) == len(values)
    assert all(0 <= y <= HEIGHT for y in heights)


def test_no_baseline_does_not_look_like_a_pass():
    sides = [Side(name="last-good"), Side(name="head")]
    report = Report(passed=True, sides=sides, rows=[row(verdict=Verdict.NEW, head=1.0)], no_baseline="None is stored.")
    page = report_html(report)
    assert 'class="verdict warn"' in page
    assert "None is stored." in page
    assert "No samples were kept." in page


@pytest.mark.parametrize(("form", "scripts"), [("html", 1), ("html-plain", 0)])
def test_a_stored_report_renders(form, scripts, capfd):
    assert run(["report", str(STORED), "--format", form]) == 0
    page = capfd.readouterr().out
    assert page.count("<tbody data-verdict") == len(load_report(STORED).rows)
    assert page.count("<script") == scripts


def test_an_earlier_page_does_not_outlive_its_run(tmp_path):
    write_report(load_report(STORED), tmp_path)
    assert len(list(tmp_path.glob("*.html"))) == 2
    clear_out_folder(tmp_path)
    assert not list(tmp_path.glob("*.html"))
