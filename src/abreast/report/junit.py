"""A report as JUnit XML, with a test case for each series. Only what fails the gate is a failure or an error."""

from collections import Counter
from xml.etree import ElementTree

from abreast.model.numbers import amounts, percent, share
from abreast.model.report import Report, Row, Verdict
from abreast.report.escaping import valid_xml
from abreast.report.summary import headline, title
from abreast.system.streams import escape_ci_commands, one_line

_COMPARED = (Verdict.REGRESSED, Verdict.IMPROVED, Verdict.UNCHANGED, Verdict.INCONCLUSIVE)


class _Suite:
    def __init__(self) -> None:
        self.element = ElementTree.Element("testsuite", name="abreast")
        self._seen: Counter[tuple[str, str]] = Counter()

    def add(self, group: str, name: str, result: str | None, message: str) -> ElementTree.Element:
        group, name, message = map(_clean, (group, name, message))
        self._seen[group, name] += 1
        if (nth := self._seen[group, name]) > 1:
            name += f" ({nth})"  # GitLab keeps only the first of a name.
        case = ElementTree.SubElement(self.element, "testcase", classname=group, name=name)
        if result:
            ElementTree.SubElement(case, result, message=message).text = message
        ElementTree.SubElement(case, "system-out").text = message
        return case


def junit(report: Report) -> str:
    suite = _Suite()
    several_testbeds = len({row.testbed for row in report.rows}) > 1
    for row in report.rows:
        if row.fails or not row.secondary:
            parts = ["abreast", several_testbeds and row.testbed, len(report.sides) > 2 and row.side]
            case = suite.add(".".join(part for part in parts if part), title(row), _result(row), _message(row))
            case.insert(0, _properties(row))
    for mean in report.geomeans:
        if mean.verdict:
            message = f"{mean.verdict}: {percent(mean.change)} over {mean.series} series on {mean.side}"
            suite.add("abreast", "geometric mean", "failure" if mean.fails else None, message)
    for problem in report.problems:
        suite.add("abreast", "the job was done in full", "error", problem)
    if not report.passed and not any(_count(suite.element, kind) for kind in ("failure", "error")):
        suite.add("abreast", "gate", "failure", report.no_baseline or headline(report, str))
    elif report.no_baseline or not len(suite.element):
        suite.add("abreast", "gate", "skipped", report.no_baseline or headline(report, str))

    root = ElementTree.Element("testsuites")
    root.append(suite.element)
    suite.element.set("skipped", str(_count(suite.element, "skipped")))
    for element in (root, suite.element):
        element.set("tests", str(len(suite.element)))
        element.set("failures", str(_count(suite.element, "failure")))
        element.set("errors", str(_count(suite.element, "error")))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _count(suite: ElementTree.Element, kind: str) -> int:
    return len(suite.findall(f"testcase/{kind}"))


def _result(row: Row) -> str | None:
    if row.verdict == Verdict.NOT_MEASURED or (row.fails and row.verdict == Verdict.BROKEN):
        return "error"
    if row.fails:
        return "failure"
    return None if row.verdict in _COMPARED else "skipped"


def _message(row: Row) -> str:
    base, head = amounts([row.base, row.head], row.unit, tell_apart=row.verdict == Verdict.REGRESSED)
    parts = [
        f"{base} to {head}" if base and head else head,
        row.change is not None and percent(row.change),
        row.compared and row.threshold is not None and f"limit {share(row.threshold)}",
        row.reason,
        row.accepted and f"accepted: {row.accepted}",
    ]
    details = ", ".join(part for part in parts if part)
    return f"{row.verdict}: {details}" if details else row.verdict


def _properties(row: Row) -> ElementTree.Element:
    properties = ElementTree.Element("properties")
    for name in ("verdict", "base", "head", "unit", "change", "threshold"):
        if (value := getattr(row, name)) not in (None, ""):
            ElementTree.SubElement(properties, "property", name=name, value=_clean(str(value)))
    return properties


def _clean(text: str) -> str:
    return valid_xml(escape_ci_commands(one_line(text)))
