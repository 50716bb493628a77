"""Finding the JSON documents in a file, which may be mixed with log text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec

from abreast.errors import InputError
from abreast.formats.text import Source

T = TypeVar("T")

_START = re.compile(r'\{\s*(?:"|\Z)|\[\s*(?:\{\s*(?:"|\Z)|\Z)')
_DECODER = json.JSONDecoder(strict=False)


class Document(NamedTuple):
    line: int
    value: Any


def documents(source: Source, shaped: Callable[[Any], object] = lambda _: True) -> list[Document]:
    found, _ = source.once(_find)
    return [document for document in found if shaped(document.value)]


def fault_in_json(source: Source) -> InputError | None:
    return source.once(_find)[1]


def reject_repeated_keys(source: Source) -> None:
    """Raise if an object has a key twice, for formats whose keys are names. A parser keeps only the last."""
    repeated: list[str] = []

    def noted(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    if documents(source):
        _parse_among_text(source, source.text(), json.JSONDecoder(strict=False, object_pairs_hook=noted))
    if repeated:
        raise source.error(f"has the key {repeated[0]!r:.80} twice in one object; give each result a name of its own")


def with_keys(*keys: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(key in value for key in keys)


def list_with_keys(*keys: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and bool(value) and with_keys(*keys)(value[0])


def each_as(source: Source, shaped: Callable[[Any], object], shape: type[T], what: str) -> Iterator[T]:
    """Yield each document that is `shaped`, converted to `shape`. Numbers may be quoted."""
    if fault := fault_in_json(source):
        raise fault
    if not (found := documents(source, shaped)):
        raise source.error(f"this is not {what}; check that it is the right file", line=1)
    for line, value in found:
        try:
            yield msgspec.convert(value, shape, strict=False)
        except (msgspec.ValidationError, RecursionError, OverflowError, UnicodeError) as error:
            raise source.error(f"this is not {what} as abreast reads it: {error}; correct that entry", line) from None


def _find(source: Source) -> tuple[list[Document], InputError | None]:
    """Return the documents up to the first error, and that error."""
    if not source.has(_START):
        return [], None
    text = source.text()
    try:
        return [Document(1, msgspec.json.decode(text))], None
    except (msgspec.DecodeError, RecursionError):
        # The slower parser accepts the NaN that Python writes, and gives the line of an error.
        return _parse_among_text(source, text, _DECODER)


def _parse_among_text(source: Source, text: str, decoder: json.JSONDecoder) -> tuple[list[Document], InputError | None]:
    found: list[Document] = []
    position = counted_to = 0
    line = 1
    while start := _START.search(text, position):
        line += text.count("\n", counted_to, start.start())
        counted_to = start.start()
        before = text[max(0, start.start() - 200) : start.start()].rpartition("\n")[2]
        if before.strip(" \t[,"):
            # In the middle of a line, parse only that line: a JSONDecodeError takes time in proportion to its offset.
            end = text.find("\n", start.start())
            position = len(text) if end < 0 else end
            if text[start.start() : position].strip() not in ("{", "[", "[{"):
                with suppress(ValueError, RecursionError):
                    found.append(Document(line, decoder.raw_decode(text[start.start() : position])[0]))
                continue
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            return found, _fault(source, error)
        except (RecursionError, ValueError):
            return found, source.error("the JSON is nested past the limit, or has a number with too many digits", line)
        if before.strip().endswith(("[", ",")):
            return found, source.error("the JSON is damaged, or nested past the limit; write it again", line)
        found.append(Document(line, value))
    return found, None


def _fault(source: Source, error: json.JSONDecodeError) -> InputError:
    if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated") or "\n" not in error.doc[error.pos :]:
        return source.cut_off(error.lineno, "the JSON")
    detail = f"{error.msg}, column {error.colno}"
    return source.error(f"the JSON is cut off or not valid ({detail}); correct it", error.lineno)
