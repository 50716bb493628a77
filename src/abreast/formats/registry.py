"""The formats by name."""

from abreast.errors import InputError
from abreast.formats import json_lines, pytest_benchmark, regex
from abreast.formats.reader import Format, Hints, NoResults
from abreast.formats.text import Source
from abreast.model.run import Series
from abreast.model.spelling import did_you_mean

AUTO = "auto"

# In the order in which they are tried: the loosest last.
FORMATS: dict[str, Format] = {"pytest-benchmark": pytest_benchmark, "jsonl": json_lines, "regex": regex}

_OTHER_NAMES = {"json-lines": "jsonl", "jsonlines": "jsonl", "ndjson": "jsonl"}


def format_named(name: str) -> str:
    spelling = name.lower().replace("_", "-")
    spelling = _OTHER_NAMES.get(spelling, spelling)
    if spelling != AUTO and spelling not in FORMATS:
        raise InputError(f"there is no format {name!r}; {did_you_mean(name, [AUTO, *FORMATS])}")
    return spelling


def read_series(source: Source, format_name: str, hints: Hints) -> list[Series]:
    if format_name != AUTO:
        return FORMATS[format_name].read(source, hints)
    for candidate in FORMATS.values():
        if candidate.detect(source):
            return candidate.read(source, hints)
    raise NoResults(f"{source.name} is in no format that abreast knows; describe it with --regex, or print JSON lines")
