"""Comparing head's config with base's, so that a change cannot loosen the gate or alter a case unnoticed."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from abreast.config.cases import cases_in
from abreast.config.places import ConfigFile
from abreast.config.schema import BenchmarkTable, Config, TermsTable
from abreast.formats.read_options import ReadOptions
from abreast.model.diagnostics import Diagnostic, warning
from abreast.verdict.samples import ConfigDiff

_GATE_KEYS = ("threshold", "budget", "measure", "rule", "gate", "history", "ci")
_SIDE_KEYS = ("build", "python", "env", "launcher")
_MEASURING_KEYS = (*_SIDE_KEYS, "side", "files", "read", "isolate", "seed", "deadline", "device", "pin")
_TERMS = (*TermsTable.__struct_fields__, "measure", "depends", "reports_cpu_time", "testbeds")
# The keys of a benchmark that affect how it runs.
_CASE_KEYS = ("run", "env", "dir", "build", "setup", "check", "same_output", "read", "timeout")


class BaseConfig(NamedTuple):
    source: str  # Whose gate applies: "base", "head" or a revision.
    config: Config | None  # That revision's, or else base's.
    fault: str | None = None  # Why base's does not load.


def with_applicable_gate(config: Config, base: BaseConfig | None, path: Path) -> tuple[Config, list[Diagnostic]]:
    """Return the config with the gate that applies, and warnings about what the change alters."""
    if base and base.fault and base.source == "base":
        text = f"The gate's settings are this change's own, as base's config does not load: {base.fault}"
        return config, [warning("base-config", text)]
    if not (base and base.config):
        return config, []
    found, with_base_gate = [], _with_gate_of(config, base.config)
    limits = [own.name for own, gated in zip(config.benchmark, with_base_gate.benchmark, strict=True) if own != gated]
    altered = _differing(config, base.config, _GATE_KEYS) + [f"the limits of {name}" for name in limits]
    if altered:
        text = f"This change alters the gate's settings ({', '.join(altered)}). {gate_source_text(base.source)}."
        found.append(warning("gate-altered", text))
    theirs = {table.name: table for table in base.config.benchmark}
    benchmarks = [table.name for table in with_base_gate.benchmark if table != theirs.get(table.name, table)]
    altered = _differing(config, base.config, _MEASURING_KEYS) + [f"the benchmark {name}" for name in benchmarks]
    if altered:
        text = f"This change alters what is measured, on both sides: see {', '.join(altered)} in {path.name}."
        found.append(warning("config-altered", text))
    return config if base.source == "head" else with_base_gate, found


def gate_source_text(source: str) -> str:
    return "Its own were used" if source == "head" else f"Those of {source} were used"


def case_differences(config: Config, earlier: Config, file: ConfigFile, home: PurePosixPath) -> ConfigDiff:
    old, new = ({case.label: case for case in cases_in(one.benchmark, file, home)} for one in (earlier, config))
    all_differ = bool(_differing(earlier, config, (*_SIDE_KEYS, "timeout")))
    same = {name for name in old.keys() & new.keys() if not _differing(old[name].table, new[name].table, _CASE_KEYS)}
    dropped = [(case.name, case.params) for name, case in old.items() if name not in new]
    return ConfigDiff(new.keys() if all_differ else new.keys() - same, new.keys() - old.keys(), dropped)


def _with_gate_of(config: Config, other: Config) -> Config:
    """Return the config with the gate of another. A benchmark that the other lacks keeps its own terms."""
    theirs = {table.name: table for table in other.benchmark}
    tables = [_with_terms_of(table, theirs.get(table.name, table)) for table in config.benchmark]
    return replace(config, benchmark=tables, **{key: getattr(other, key) for key in _GATE_KEYS})


def _differing(first: object, second: object, keys: Sequence[str]) -> list[str]:
    return [key for key in keys if getattr(first, key) != getattr(second, key)]


def _with_terms_of(table: BenchmarkTable, other: BenchmarkTable) -> BenchmarkTable:
    """Return the table with the terms of another, the direction under `read` included."""
    read, better = table.read, other.read.better if isinstance(other.read, ReadOptions) else None
    if isinstance(read, ReadOptions):
        read = replace(read, better=better)
    elif read and better:
        read = ReadOptions(format=read, better=better)
    return replace(table, read=read, **{key: getattr(other, key) for key in _TERMS})
