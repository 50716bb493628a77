"""The tables of Triton's `perf_report`, printed or saved. Each cell of a line is a case."""

import math
import re
from collections.abc import Iterator, Sequence

from abreast.formats.collector import Collector
from abreast.formats.headings import split_unit
from abreast.formats.numbers import is_number
from abreast.formats.tables.table import Table
from abreast.formats.text import Source

# A title, headings that leave room for pandas' index, and row 0.
_PRINTED = re.compile(r"^(\S.*):[ \t]*\n(?:[ \t]*\n)*[ \t]+\S.*\n0 +\S", re.MULTILINE)
_SAVED_ROW = re.compile(r'^"?\d+[.,]0+"?(?:[,;\t]"?-?\d+[.,]\d+"?)+ *$', re.MULTILINE)

Rows = Sequence[Sequence[float | str]]


def detect(source: Source) -> bool:
    if any(":\n" in block and _PRINTED.search(block) for block in source.blocks()):
        return True
    # Saved, it is all floats, even the sizes in its first column.
    rows = len(_SAVED_ROW.findall(source.head))
    return rows > 0 and 2 * rows + 3 >= len(re.findall(r"\w.*", source.head))


def read(source: Source, results: Collector) -> None:
    if printed := list(_printed_tables(source)):
        for title, headings, rows in printed:
            _add(title, headings, rows, results)
        return
    table = Table(source, "csv")
    headings = [heading for heading in table.headings if heading]
    saved = [
        [table.number(record, key) if is_number(cell := record.fields[key]) else cell or math.nan for key in headings]
        for record in table.records
    ]
    _add(source.title or results.default_name, headings, saved, results)


def _printed_tables(source: Source) -> Iterator[tuple[str, list[str], Rows]]:
    text = source.text()
    last = source.unfinished_line()
    for found in _PRINTED.finditer(text):
        line = text.count("\n", 0, found.end())
        start = text.rfind("\n", 0, text.rfind("\n", 0, found.end())) + 1
        end = re.compile(r"\n(?![\d.]+ )|\Z").search(text, found.end())
        header, *body = text[start : end.start() if end else None].split("\n")
        if header.rstrip().endswith("\\") or " ... " in header or any(row.startswith("..") for row in body):
            raise source.error("pandas has wrapped or shortened the table; pass save_path, and read the CSV", line)
        # Columns are aligned to the right, and headings may have spaces in them.
        edges = [word.end() for word in re.finditer(r"\S+", body[0])]
        headings = [header[left:right].strip() for left, right in zip([0, *edges[1:]], edges[1:], strict=False)]
        rows = [row.split()[1:] for row in body]
        for number, (row, written) in enumerate(zip(rows, body, strict=True), start=line + 1):
            is_cut = last and last[0] == number and len(written) < len(header.rstrip())
            if len(row) != len(headings) or not all(headings) or is_cut:
                raise source.cut_off(number, "the row")
        cells = [[float(cell) if is_number(cell) or cell == "NaN" else cell for cell in row] for row in rows]
        yield found[1], headings, cells


def _add(title: str, headings: list[str], rows: Rows, results: Collector) -> None:
    lines = [split_unit(heading) for heading in headings]
    # Nothing marks where the parameters end: at the first heading with a unit, or else the first column of fractions.
    measured = [place for place, (_, unit) in enumerate(lines) if unit and "(" in headings[place]]
    fractions = (c for row in rows for c, cell in enumerate(row) if isinstance(cell, float) and not cell.is_integer())
    first = max(1, min(measured or filter(None, fractions), default=len(headings) - 1))
    for row in rows:
        texts = (f"{cell:.12g}" if isinstance(cell, float) else cell for cell in row)
        params = dict(zip(headings[:first], texts, strict=False))
        for (line, unit), cell in zip(lines[first:], row[first:], strict=True):
            value = cell if isinstance(cell, float) else math.nan
            results.add(title, [value], params=results.distinct(title, params | {"line": line}), unit=unit)
