"""CSV, TSV, workbooks and tables drawn in text."""

from dataclasses import dataclass

from abreast.formats.collector import Collector
from abreast.formats.tables.grids import Kind, kind_of
from abreast.formats.tables.records import read_records
from abreast.formats.tables.table import Table
from abreast.formats.text import Source


@dataclass(frozen=True)
class Tabular:
    kind: Kind

    def detect(self, source: Source) -> bool:
        return kind_of(source) == self.kind

    def read(self, source: Source, results: Collector) -> None:
        hints = results.hints
        table = Table(source, self.kind, hints.fields, hints.columns, hints.sheet)
        read_records(source, table.records, results)
