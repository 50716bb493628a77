"""The JSON in a file: all of it, or whatever stands among log text."""

import json
import re
from collections.abc import Callable, Iterator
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


class _Found(NamedTuple):
    documents: list[Document]
    fault: InputError | None


def documents(source: Source, shaped: Callable[[Any], object] = lambda _: True) -> list[Document]:
    return [document for document in source.once(_find).documents if shaped(document.value)]


def fault_in_json(source: Source) -> InputError | None:
    return source.once(_find).fault


def with_keys(*keys: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(key in value for key in keys)


def list_with_keys(*keys: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and bool(value) and with_keys(*keys)(value[0])


def each_as(source: Source, shaped: Callable[[Any], object], shape: type[T], what: str) -> Iterator[T]:
    """Every document of that shape, as that type. Numbers may be in quotes."""
    if fault := fault_in_json(source):
        raise fault
    if not (found := documents(source, shaped)):
        raise source.error(f"this is not {what}; check that it is the right file", line=1)
    for line, value in found:
        try:
            yield msgspec.convert(value, shape, strict=False)
        except (msgspec.ValidationError, RecursionError, OverflowError, UnicodeError) as error:
            raise source.error(f"this is not {what} as abreast knows it: {error}; correct that entry", line) from None


def _find(source: Source) -> _Found:
    if not source.has(_START):
        return _Found([], None)
    text = source.text()
    try:
        return _Found([Document(1, msgspec.json.decode(text))], None)
    except (msgspec.DecodeError, RecursionError):
        pass  # The slow way takes the NaN that Python writes, and says on which line a fault is.
    found: list[Document] = []
    position = counted_to = 0
    line = 1
    while start := _START.search(text, position):
        line += text.count("\n", counted_to, start.start())
        counted_to = start.start()
        before = text[max(0, start.start() - 200) : start.start()].rpartition("\n")[2]
        if before.strip(" \t[,"):
            # In the middle of a line only a short look is taken, since an error costs time by its position.
            end = text.find("\n", start.start())
            position = len(text) if end < 0 else end
            if text[start.start() : position].strip() not in ("{", "[", "[{"):
                found += _if_whole(text[start.start() : position], line)
                continue
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            return _Found(found, _fault(source, error))
        except (RecursionError, ValueError):
            return _Found(found, source.error("the JSON is nested past the limit, or has an endless number", line))
        if before.strip().endswith(("[", ",")):
            return _Found(found, source.error("the JSON is damaged, or nested past the limit; write it again", line))
        found.append(Document(line, value))
    return _Found(found, None)


def _if_whole(text: str, line: int) -> list[Document]:
    try:
        return [Document(line, _DECODER.raw_decode(text)[0])]
    except (ValueError, RecursionError):
        return []


def _fault(source: Source, error: json.JSONDecodeError) -> InputError:
    if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated") or "\n" not in error.doc[error.pos :]:
        return source.cut_off(error.lineno, "the JSON")
    return source.error(
        f"the JSON is cut off or not valid ({error.msg}, column {error.colno}); correct it", error.lineno
    )
