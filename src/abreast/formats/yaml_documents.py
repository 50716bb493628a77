"""YAML, built from the parser's events so that depth and aliases have limits, and so that `N` and `no` stay text."""

import re
from collections import Counter
from typing import Any

import yaml

from abreast.formats.documents import Document
from abreast.formats.text import Source

DEEPEST = 100
MOST_NODES = 5_000_000
_LARGEST = 64 * 2**20

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": float("nan"), ".inf": float("inf")}
_PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,30})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")


class Mapping(dict[str, Any]):
    line = 1


def yaml_documents(source: Source) -> list[Document]:
    text = source.text(_LARGEST)
    builder = _Builder(source)
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.take(event)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "a stray character"
        raise source.error(
            f"the YAML is cut off or not valid ({problem}); correct it", mark.line + 1 if mark else 1
        ) from None
    return [Document(1, value) for value in builder.top]


class _Builder:
    def __init__(self, source: Source) -> None:
        self.top: list[Any] = []
        self._source = source
        self._open: list[tuple[Any, list[Any], int]] = []  # The opening event, its children, and the count so far.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            self._nodes += 1
            self._add(_scalar(event.value) if event.implicit[0] else event.value, event.anchor, 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._source.error(f"the alias *{event.anchor} has no anchor before it; correct it", line)
            value, size = self._anchors[event.anchor]
            self._nodes += size
            self._add(value, None, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._open.append((event, [], self._nodes))
            self._nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            start, children, before = self._open.pop()
            keys = (
                [str(key) for key in children[::2] if key != "<<"] if isinstance(start, yaml.MappingStartEvent) else []
            )
            if len(set(keys)) < len(keys):
                twice = Counter(keys).most_common(1)[0][0]
                raise self._source.error(f"the key {twice!r} is there twice; remove one", start.start_mark.line + 1)
            value = children if isinstance(start, yaml.SequenceStartEvent) else _mapping(children, start)
            self._add(value, start.anchor, self._nodes - before)
        if len(self._open) > DEEPEST or self._nodes > MOST_NODES:
            limit = f"{DEEPEST} levels or {MOST_NODES:,} values, aliases included"
            raise self._source.error(f"the YAML is past the limit of {limit}; simplify it", line)

    def _add(self, value: Any, anchor: str | None, size: int) -> None:
        if anchor:
            self._anchors[anchor] = (value, size)
        (self._open[-1][1] if self._open else self.top).append(value)


def _mapping(children: list[Any], start: Any) -> Mapping:
    mapping = Mapping()
    mapping.line = start.start_mark.line + 1
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                mapping.update({**merged, **mapping} if isinstance(merged, dict) else {})
        else:
            mapping[str(key)] = value
    return mapping


def _scalar(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _PLAIN_NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)
