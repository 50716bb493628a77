"""YAML, with limits on depth and aliases. As in YAML 1.2, `N`, `no` and dates stay text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

import yaml
from yaml.constructor import ConstructorError

from abreast.errors import InputError
from abreast.formats.documents import Document
from abreast.formats.text import Source

# The limits are judgements.
DEEPEST = 100
MOST_NODES = 5_000_000
_LARGEST = 64 * 2**20
_PLAIN_SCALARS = {
    "null": r"|~|null",
    "bool": r"true|false",
    "int": r"[-+]?(?:0|[1-9]\d{0,30})",
    "float": r"[-+]?(?:(?:0|[1-9]\d{0,30})(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|\.nan|\.inf",
    "merge": "<<",
}


class _MappingWithLine(dict[str, Any]):
    line = 1


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}
    yaml_constructors: ClassVar[dict[Any, Any]] = {}

    def mapping(self, node: yaml.MappingNode) -> _MappingWithLine:
        keys = Counter(str(key.value) for key, _ in node.value if key.value != "<<")
        for key in (key for key, count in keys.items() if count > 1):
            raise ConstructorError(problem=f"the key {key!r:.60} is there twice", problem_mark=node.start_mark)
        mapping = _MappingWithLine((str(key), value) for key, value in self.construct_mapping(node, deep=True).items())
        mapping.line = node.start_mark.line + 1
        return mapping

    def untagged(self, _: str, node: Any) -> object:
        """Return a table, a list or text, whatever its tag says."""
        if node.id == "sequence":
            return self.construct_sequence(node, deep=True)
        return self.mapping(node) if node.id == "mapping" else node.value


_Loader.add_multi_constructor(None, _Loader.untagged)
for _tag, _pattern in _PLAIN_SCALARS.items():
    _tag = f"tag:yaml.org,2002:{_tag}"
    _Loader.add_constructor(_tag, yaml.SafeLoader.yaml_constructors.get(_tag, _Loader.construct_scalar))
    _Loader.add_implicit_resolver(_tag, re.compile(rf"(?i)(?:{_pattern})\Z"), None)


def yaml_documents(source: Source) -> list[Document]:
    text = source.text(_LARGEST)
    try:
        _require_within_limits(text, source)
        return [Document(1, value) for value in yaml.load_all(text, _Loader)]
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, LookupError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "an invalid character"
        line = mark.line + 1 if mark else 1
        raise source.error(f"the YAML is cut off or not valid ({problem}); correct it", line) from None


def _require_within_limits(text: str, source: Source) -> None:
    """Check the limits before loading, which recurses and can expand an alias to millions of values."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    nodes = 0
    events: Iterator[Any] = yaml.parse(text, _Loader)
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MOST_NODES  # Until it ends, an alias of it would be infinitely recursive.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else isinstance(event, yaml.NodeEvent)
        if len(opened) > DEEPEST or nodes > MOST_NODES:
            limit = f"{DEEPEST} levels or {MOST_NODES:,} values, aliases included"
            raise source.error(f"the YAML is past the limit of {limit}; simplify it", line)
