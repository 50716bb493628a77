"""llama-bench's JSON, JSON lines, CSV and Markdown. A test has no name: it is a model, a workload and settings."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from abreast.formats.collector import Collector, param_text
from abreast.formats.documents import documents, each_as, list_with_keys, with_keys
from abreast.formats.identity import distinguishing
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source

_KEYS = ("build_commit", "avg_ts")
_NOT_A_SETTING = re.compile(
    r"build_.*|test_time|(?:avg|stddev|samples)_(?:ns|ts)|[cg]pu_info|model_type|model_size|model_n_params|n_(?:prompt|gen|depth)"
)
_MARKDOWN = re.compile(r"^[ \t]*+\| *model *\|.*\| *t/s *\|", re.MULTILINE)
# The fields change between builds, so a setting is a parameter only if it is one of these, or varies within the file.
_ALWAYS_KEPT = {"n_threads", "n_batch", "n_gpu_layers"}


class _Test(msgspec.Struct):
    model_type: str
    n_prompt: int
    n_gen: int
    avg_ts: float
    avg_ns: float
    n_depth: int = 0
    samples_ts: list[float] = []
    samples_ns: list[float] = []


def _shaped(value: Any) -> bool:
    return with_keys(*_KEYS)(value) or list_with_keys(*_KEYS)(value)


def detect(source: Source) -> bool:
    return bool(documents(source, _shaped)) or has_headings(source, *_KEYS) or source.has(_MARKDOWN)


def read(source: Source, results: Collector) -> None:
    if not documents(source, _shaped) and source.has(_MARKDOWN):
        _read_markdown(source, results)
        return
    entries = list(_entries(source))
    settings = [{k: _setting(v) for k, v in entry.items() if not _NOT_A_SETTING.fullmatch(k)} for entry in entries]
    varying = {key for one in settings for key in one | settings[0] if one.get(key) != settings[0].get(key)}
    for entry, own in zip(entries, settings, strict=True):
        try:
            test = msgspec.convert(entry, _Test, strict=False)
        except msgspec.ValidationError as error:
            raise source.error(f"an entry is not as llama-bench writes it ({error}); correct it", line=1) from None
        results.machine(cpu=entry.get("cpu_info"), gpu=entry.get("gpu_info"))
        results.commit(entry.get("build_commit"))
        workload = "+".join(f"{kind}{count}" for kind, count in (("pp", test.n_prompt), ("tg", test.n_gen)) if count)
        params = {"test": workload + (f" @ d{test.n_depth}" if test.n_depth else "")}
        params |= {key: value for key, value in own.items() if key in varying or key in _ALWAYS_KEPT}
        results.add(test.model_type, test.samples_ts or [test.avg_ts], params=params, unit="t/s")
        results.add(test.model_type, test.samples_ns or [test.avg_ns], params=params, unit="ns", secondary=True)


def _setting(value: object) -> str:
    return param_text(int(value) if isinstance(value, bool) else value)


def _entries(source: Source) -> Iterator[dict[str, Any]]:
    if has_headings(source, *_KEYS):
        table = Table(source, "csv", _KEYS)
        for record in table.records:
            fields = {key.lower(): value for key, value in record.fields.items()}
            numeric = fields.keys() & {"avg_ts", "avg_ns", "n_prompt", "n_gen", "n_depth"}
            yield fields | {key: table.number(record, key) for key in numeric}
        return
    shape: Any = list[dict[str, Any]] | dict[str, Any]
    for found in each_as(source, _shaped, shape, "llama-bench's output"):
        yield from found if isinstance(found, list) else [found]


def _read_markdown(source: Source, results: Collector) -> None:
    table = Table(source, "table", ["model", "test", "t/s"])
    rows = [record.fields for record in table.records]
    settings = [{k: v for k, v in row.items() if k not in ("size", "params", "t/s")} for row in rows]
    # Two files can hold models of one type.
    added = distinguishing(list(map(ascii, settings)), lambda place: {"size": rows[place].get("size", "")})
    for place, (record, own) in enumerate(zip(table.records, settings, strict=True)):
        params = {key: value for key, value in own.items() if key != "model"} | added.get(place, {})
        params["test"] = re.sub(r"(pp|tg) ", r"\1", table.text(record, "test"))
        results.add(table.text(record, "model"), [table.number(record, "t/s")], params=params, unit="t/s")
