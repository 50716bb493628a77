"""Catch2's console and XML reporters. A benchmark is identified by its name, test case and sections."""

import re
from xml.parsers import expat

from abreast.formats.collector import Collector
from abreast.formats.text import Source

_XML = re.compile(r"<Catch(?:2TestRun)? name=")
_HEADER = re.compile(r"^benchmark name +samples +iterations", re.MULTILINE)
_TIME = r"(\d[\d.]*(?:e[-+]?\d+)?) (ns|us|ms|s|m)"
_FIRST_ROW = re.compile(rf"(.*?) +\d+ +\d+ +{_TIME}\s*")  # That time is how long the run is expected to take.
_LATER_ROW = re.compile(rf"(.*?) *{_TIME} +{_TIME} +{_TIME}\s*")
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

    def case() -> dict[str, str]:
        return {"case": " / ".join(name for tag, name in path if tag in ("TestCase", "Section"))}

    def begin(tag: str, attributes: dict[str, str]) -> None:
        if path and path[-1][0] == "BenchmarkResults" and tag in ("mean", "failed"):
            ended.add(len(path))
            if tag == "mean":
                results.add(path[-1][1], [float(attributes.get("value", "nan"))], params=case(), unit="ns")
            else:
                results.fail(path[-1][1], attributes.get("message", "it failed"), params=case())
        elif tag == "OverallResult" and attributes.get("success") == "false" and path:
            results.fail(path[-1][1], "the test case failed", params=case())
        path.append((tag, attributes.get("name", "")))

    def finish(tag: str) -> None:
        if tag == "BenchmarkResults" and len(path) not in ended:
            results.fail(path[-1][1], "it has no mean", params=case())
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
    rows: list[str] = []
    case, start, in_table = "", 0, False
    for number, line in [*source.lines(), (0, "")]:
        is_rule = bool(re.fullmatch(r"-{20,}|={20,}|\.{20,}", line.strip()))
        if rows and (is_rule or not line.strip() or (len(rows) >= 3 and _FIRST_ROW.fullmatch(line[:500]))):
            if not _add(rows, case, results):
                raise source.cut_off(start, "the benchmark's result")
            rows = []
        if is_rule:
            if line.startswith("."):  # Above it are the file's name and, between two rules, the case and its sections.
                case = " / ".join(part.strip() for part in block_before)
            in_table = line.startswith("-") and any(_HEADER.match(one) for one in block)
            block_before, block = block, []
        elif in_table and (
            rows or _FIRST_ROW.fullmatch(line[:500]) or _FAILURE.match(line[:500]) or re.match(r"\S.* {2,}\d", line)
        ):
            rows, start = [*rows, line[:500]], start if rows else number
        elif re.search(r":\s+FAILED:", line[:1000]):
            results.fail(case.partition(" / ")[0], "the test case failed", params={"case": case})
        elif line.strip():
            block = [*block[-20:], line]


def _add(rows: list[str], case: str, results: Collector) -> bool:
    first = _FIRST_ROW.fullmatch(rows[0])
    if failure := next(filter(None, map(_FAILURE.match, rows)), None):
        name = first[1] if first else failure[1] or rows[0]
        results.fail(name.strip(), failure[2].strip().removesuffix(")"), params={"case": case})
        return True
    later = [_LATER_ROW.fullmatch(row) for row in rows[1:3]]
    if not (first and later and later[0]):
        return False
    # A long name wraps into the rows of figures, and past them.
    parts = [first[1], *(found[1] for found in later if found), *(row for row in rows[3:] if not row.startswith(" "))]
    name = " ".join(filter(None, map(str.strip, parts)))
    results.add(name, [float(later[0][2])], params={"case": case}, unit="min" if later[0][3] == "m" else later[0][3])
    return True
