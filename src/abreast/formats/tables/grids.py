"""Rows of cells, from CSV and its relatives, from tables drawn in text, and from workbooks."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from abreast.errors import InputError
from abreast.formats.text import Source, tidy_text

Kind = Literal["csv", "table", "xlsx"]

# The limits are judgements.
LARGEST_TABLE = 128 * 2**20
_LARGEST_WORKBOOK = 256 * 2**20
_MOST_CELLS = 20_000_000
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_BARS = "|│┃║"
_RULE = re.compile(r"[-=~_+:|\s\u2500-\u257f]*")
_MARKDOWN_RULE = re.compile(r"^[ \t]*+\|?[ \t]*+:?-++:?[ \t]*+\|[-:| \t]*+$", re.MULTILINE)
_DRAWN_ROW = re.compile(rf"^[ \t]*+[{_BARS}](?:[^{_BARS}\n]*+[{_BARS}]){{2,}}+[ \t]*+$", re.MULTILINE)


class GridRow(NamedTuple):
    """A row of cells. An empty one marks the end of a table."""

    line: int
    cells: list[str]
    sheet: str = ""


def is_workbook(source: Source) -> bool:
    return source.starts_with(b"PK\x03\x04")


def kind_of(source: Source) -> Kind:
    if is_workbook(source):
        return "xlsx"
    if source.has(_MARKDOWN_RULE) or _DRAWN_ROW.search(source.head):
        return "table"
    return "csv" if delimiter_of(source) else "table"


def delimiter_of(source: Source) -> str | None:
    """Return the delimiter that splits the most lines into the same number of cells."""
    if declared := re.match(r'"?sep=(.)"?\n', source.head):
        return declared[1]
    lines = [re.sub(r'"[^"]*"', "", line) for line in source.head[:100_000].split("\n")[:300] if line.strip()]
    best, best_lines = None, 0
    for delimiter in "\t;|,":  # On a tie the comma loses, because it may mark decimals.
        counts = Counter(count for line in lines if (count := line.count(delimiter)))
        alike = max(counts.values(), default=0)
        if alike > best_lines and 2 * counts.total() >= min(len(lines), 4):
            best, best_lines = delimiter, alike
    return best


def csv_rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line number, without stripping the cells."""
    lines = (line for block in source.blocks() for line in io.StringIO(block.replace("\0", ""), newline="\n"))
    reader = csv.reader(lines, delimiter=delimiter_of(source) or "\x1f", skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise source.error(f"this is not valid CSV ({error}); look for an unbalanced quote", reader.line_num) from None


def grid(source: Source, kind: Kind) -> list[GridRow]:
    if source.size > LARGEST_TABLE:
        raise source.error(f"is larger than the limit of {LARGEST_TABLE // 2**20} MiB for a table; split it")
    return source.once({"csv": _separated, "table": _drawn, "xlsx": _workbook}[kind])


def _separated(source: Source) -> list[GridRow]:
    rows = [GridRow(line, [tidy_text(cell) for cell in cells]) for line, cells in csv_rows(source)]
    if (last := source.unfinished_line()) and last[1].count('"') % 2 and rows and "\n" not in rows[-1].cells[-1]:
        raise source.cut_off(last[0], "the last row")
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith(("# ", "sep=", "```"))]


def _drawn(source: Source) -> list[GridRow]:
    has_bars = source.has(_MARKDOWN_RULE) or source.has(_DRAWN_ROW)
    rows = []
    for number, line in source.lines():
        text = tidy_text(line)
        if not text:
            rows.append(GridRow(number, []))
        elif _RULE.fullmatch(text) or text.startswith("```"):
            continue
        elif not has_bars:
            # A line that starts with space keeps an empty first cell, to distinguish it from a short row.
            rows.append(GridRow(number, [""] * line[0].isspace() + re.split(r"\s{2,}|\t", text)))
        else:
            cells = re.split(rf"(?<!\\)[{_BARS}]", text)
            cells = cells[text[0] in _BARS : len(cells) - (len(cells) > 1 and not cells[-1])]
            rows.append(GridRow(number, [_without_markup(cell.strip()) for cell in cells]))
    return rows


def _without_markup(cell: str) -> str:
    return re.sub(r"^(\*\*|`)(.+)\1$", r"\2", cell).replace("\\|", "|")


def _workbook(source: Source) -> list[GridRow]:
    import openpyxl

    rows: list[GridRow] = []
    try:
        with zipfile.ZipFile(source.stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_WORKBOOK:
                raise source.error(f"unpacks to more than the limit of {_LARGEST_WORKBOOK // 2**20} MiB; split it")
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and (cell := _UNCALCULATED.search(archive.read(name))):
                    raise source.error(
                        f"has a formula in cell {cell[1].decode()} that was never worked out; "
                        "open the workbook in a spreadsheet and save it, or write values"
                    )
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            cells_left = _MOST_CELLS
            for sheet in openpyxl.load_workbook(source.stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows.append(GridRow(0, [], sheet.title))
                for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                    if (cells_left := cells_left - len(values) - 10) < 0:
                        raise source.error(f"has more than the limit of {_MOST_CELLS:,} cells; split it")
                    if any(cells := ["" if value is None else tidy_text(str(value)) for value in values]):
                        rows.append(GridRow(number, cells, sheet.title))
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise source.error(f"is cut off, or is not an xlsx workbook ({error!s:.80}); save it again as xlsx") from None
    return rows
