"""Catch2's console and XML reporters. A benchmark is identified by its name, test case and sections."""

import re
from itertools import takewhile
from xml.parsers import expat

from abreast.formats.collector import Collector
from abreast.formats.text import Source

_XML = re.compile(r"<Catch(?:2TestRun)? name=")
_HEADER = re.compile(r"^benchmark name +samples +iterations", re.MULTILINE)
_TIME = r"(\d[\d.]*(?:e[-+]?\d+)?) (ns|us|ms|s|m)"
_FIRST_ROW = re.compile(rf"(.*?) +\d+ +\d+ +{_TIME}\s*")  # That time is how long the run is expected to take.
_LATER_ROW = re.compile(rf"(.*?) *{_TIME} +{_TIME} +{_TIME}\s*")
_PROGRAM = re.compile(r"(.+) is a Catch2? v\S+ host application\.\s*")
_SUMMARY = re.compile(r"test cases: |All tests passed|No tests ran")
_ENDINGS = {"FAILED": "failed", "SKIPPED": "was skipped"}
_FAILURE = re.compile(r"(.*?)\s*Benchmark failed \((.*)")


def detect(source: Source) -> bool:
    return source.has(_HEADER) or source.has(_XML)


def read(source: Source, results: Collector) -> None:
    (_read_xml if source.has(_XML) else _read_console)(source, results)


def _read_xml(source: Source, results: Collector) -> None:
    text = source.text()
    root = _XML.search(text)
    start = root.start() if root else 0  # Which also leaves out any entity that the file declares.
    end = max(text.rfind("</Catch"), start)
    parser = expat.ParserCreate()
    path: list[tuple[str, str]] = []
    ended: set[int] = set()
    params: dict[str, object] = {}  # Of the benchmark that is open.

    def case() -> dict[str, str]:
        return {"case": " / ".join(name for tag, name in path if tag in ("TestCase", "Section"))}

    def begin(tag: str, attributes: dict[str, str]) -> None:
        nonlocal params
        if not path:
            results.begin(program=attributes.get("name", ""))
        elif tag == "BenchmarkResults":
            params = results.distinct(attributes.get("name", ""), case())
        elif tag == "Skip" and len(path) > 1:
            results.skip(
                next((name for tag, name in path if tag == "TestCase"), ""), "the test case was skipped", params=case()
            )
        elif path[-1][0] == "BenchmarkResults" and tag in ("mean", "failed"):
            ended.add(len(path))
            if tag == "mean":
                results.add(path[-1][1], [float(attributes.get("value", "nan"))], params=params, unit="ns")
            else:
                results.fail(path[-1][1], attributes.get("message", "it failed"), params=params)
        elif tag == "OverallResult" and attributes.get("success") == "false":
            results.fail(path[-1][1], "the test case failed", params=case())
        path.append((tag, attributes.get("name", "")))

    def finish(tag: str) -> None:
        if tag == "BenchmarkResults" and len(path) not in ended:
            results.fail(path[-1][1], "it has no mean", params=params)
        ended.discard(len(path))
        path.pop()

    parser.StartElementHandler, parser.EndElementHandler = begin, finish
    try:
        parser.Parse(text[start : text.find(">", end) + 1] if end > start else text[start:], True)
    except expat.ExpatError as error:
        line = text.count("\n", 0, start) + error.lineno
        reason = expat.ErrorString(error.code)
        raise source.error(f"the XML is cut off or not valid ({reason}); write it again", line) from None


def _read_console(source: Source, results: Collector) -> None:
    block: list[str] = []  # The lines since the last rule.
    block_before: list[str] = []
    rows: list[str] = []  # Of one benchmark, from its first figures on.
    above: list[str] = []  # The lines before those: the start of a long name, and what the benchmark printed.
    case, start, width, heading = "", 0, 0, ""
    for number, whole in [*source.lines(), (0, "")]:
        line = whole[:500]
        is_rule = bool(re.fullmatch(r"-{20,}|={20,}|\.{20,}", line.strip()))
        is_first = bool(heading and (_FIRST_ROW.fullmatch(line) or _FAILURE.match(line)))
        is_blank = not line[: max(width, 1)].strip() and len(rows) >= 3
        if rows and (is_rule or is_blank or not line.strip() or is_first):
            if not _add(
                _name_above(above, width, is_padded_output=rows[0].endswith(" ")), rows, case, heading, results
            ):
                raise source.cut_off(start, "the benchmark's result")
            rows, above = [], []
        if is_rule:
            if line.startswith("."):  # Above it are the file's name and, between two rules, the case and its sections.
                case = " / ".join(part.strip() for part in block_before)
            heading = next(filter(_HEADER.match, block), "") if line.startswith("-") else ""
            width, block_before, block, above = heading.find("samples"), block, [], []
        elif heading and (rows or is_first or re.match(r"\S.* {2,}\d+ +\d+ +\d", line) or _LATER_ROW.fullmatch(line)):
            rows, start = [*rows, line], start if rows else number
        elif ended := re.search(r":\s+(FAILED|SKIPPED):", line):
            report = results.fail if ended[1] == "FAILED" else results.skip
            report(case.partition(" / ")[0], f"the test case {_ENDINGS[ended[1]]}", params={"case": case})
        elif program := _PROGRAM.fullmatch(line):
            results.begin(program=program[1])
        elif line.strip():
            block, above = [*block[-20:], line], [*above[-200:], line]
    _refuse_unfinished(source)


def _refuse_unfinished(source: Source) -> None:
    unfinished = 0
    for number, line in source.lines():
        if _SUMMARY.match(line):
            unfinished = 0
        elif not unfinished and _PROGRAM.fullmatch(line[:500]):
            unfinished = number
        elif _PROGRAM.fullmatch(line[:500]):
            break
    if unfinished:
        raise source.cut_off(unfinished, "the output has no summary of test cases after this, so it")


def _name_above(lines: list[str], width: int, *, is_padded_output: bool) -> list[str]:
    """Return the parts of a name above its figures. Catch2 pads them to the column's width, unlike other output."""
    parts = []
    for line in lines:
        is_padded = line[width - 1 : width] == " " and line[0] != " "
        if is_padded and (not line[width:].strip() or line[width - 2 : width] == "  "):
            parts.append(line[:width])
    if parts or is_padded_output:
        return parts
    # Logs are often stored without the spaces at the ends of lines. A line that was wrapped is a fairly full one.
    return list(takewhile(lambda line: width / 3 < len(line) < width and line[0] != " ", lines[::-1]))[::-1]


def _add(above: list[str], rows: list[str], case: str, heading: str, results: Collector) -> bool:
    first = _FIRST_ROW.fullmatch(rows[0])
    if failure := next(filter(None, map(_FAILURE.match, rows)), None):
        name = _joined([*above, first[1] if first else failure[1]])
        results.fail(name, failure[2].strip().removesuffix(")"), params=results.distinct(name, {"case": case}))
        return True
    later = [found for row in rows[1:] if (found := _LATER_ROW.fullmatch(row))]
    mean = first if heading.rstrip().endswith(" mean") else next(iter(later), None)  # As with --benchmark-no-analysis.
    if not (first and mean) or (len(rows) > 2 and len(later) < 2):
        return False
    # Older versions wrap a long name into the rows of figures, and past them.
    name = _joined([*above, first[1], *(one[1] for one in later), *(row for row in rows[3:] if row[0] != " ")])
    unit = "min" if mean[3] == "m" else mean[3]
    results.add(name, [float(mean[2])], params=results.distinct(name, {"case": case}), unit=unit)
    return True


def _joined(parts: list[str]) -> str:
    return " ".join(filter(None, map(str.strip, parts)))
