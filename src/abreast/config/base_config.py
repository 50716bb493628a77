"""How a change alters the config: the gate, which it should not be able to loosen unseen, and the cases."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from abreast.config.cases import cases_in
from abreast.config.places import ConfigFile
from abreast.config.schema import BenchmarkTable, Config, TermsTable
from abreast.formats.read_options import ReadOptions
from abreast.model.diagnostics import Diagnostic, warning
from abreast.verdict.samples import ConfigDiff

_DECIDING = ("threshold", "budget", "measure", "rule", "gate", "history", "ci")
_MEASURING = (
    "build",
    "python",
    "env",
    "launcher",
    "side",
    "files",
    "read",
    "isolate",
    "seed",
    "deadline",
    "device",
    "pin",
)
_TERMS = (*TermsTable.__struct_fields__, "measure", "depends", "reports_cpu_time", "testbeds")


_OF_A_RUN = ("run", "env", "dir", "build", "setup", "check", "same_output", "read", "timeout")
_OF_EVERY_RUN = ("build", "python", "env", "launcher", "timeout")


class BaseConfig(NamedTuple):
    source: str  # Whose gate counts: "base", "head" or a revision.
    config: Config | None  # That revision's, or else base's.
    fault: str | None = None  # Why base's does not load.


def guarded(config: Config, base: BaseConfig | None, path: Path) -> tuple[Config, list[Diagnostic]]:
    """Return the config with the gate that counts, and warnings of what the change alters."""
    if base and base.fault and base.source == "base":
        text = f"The gate's settings are this change's own, as base's config does not load: {base.fault}"
        return config, [warning("base-config", text)]
    if not (base and base.config):
        return config, []
    found = []
    if differences := ", ".join(_gate_differences(config, base.config)):
        found.append(
            warning("gate-altered", f"This change alters the gate's settings ({differences}). {whose(base.source)}.")
        )
    if differences := ", ".join(_measuring_differences(config, base.config)):
        text = f"This change alters what is measured, on both sides: see {differences} in {path.name}."
        found.append(warning("config-altered", text))
    return config if base.source == "head" else _with_gate_of(config, base.config), found


def whose(source: str) -> str:
    return "Its own were used" if source == "head" else f"Those of {source} were used"


def case_differences(config: Config, earlier: Config, file: ConfigFile, home: PurePosixPath) -> ConfigDiff:
    old, new = ({case.label: case for case in cases_in(one.benchmark, file, home)} for one in (earlier, config))
    all_differ = any(getattr(earlier, key) != getattr(config, key) for key in _OF_EVERY_RUN)
    same = {
        name
        for name in old.keys() & new.keys()
        if all(getattr(old[name].table, key) == getattr(new[name].table, key) for key in _OF_A_RUN)
    }
    dropped = [(case.name, case.params) for name, case in old.items() if name not in new]
    return ConfigDiff(new.keys() if all_differ else new.keys() - same, new.keys() - old.keys(), dropped)


def _with_gate_of(config: Config, other: Config) -> Config:
    """Return the config with the gate of another. A benchmark that the other lacks keeps its own terms."""
    theirs = {table.name: table for table in other.benchmark}
    tables = [_with_terms_of(table, theirs.get(table.name, table)) for table in config.benchmark]
    return replace(config, benchmark=tables, **{key: getattr(other, key) for key in _DECIDING})


def _gate_differences(config: Config, other: Config) -> list[str]:
    theirs = {table.name: table for table in other.benchmark}
    keys = [key for key in _DECIDING if getattr(config, key) != getattr(other, key)]
    changed = [
        table.name for table in config.benchmark if table != _with_terms_of(table, theirs.get(table.name, table))
    ]
    return keys + [f"the limits of {name}" for name in changed]


def _measuring_differences(config: Config, other: Config) -> list[str]:
    """Return the differences that remain once the gate is the same."""
    theirs = {table.name: table for table in other.benchmark}
    keys = [key for key in _MEASURING if getattr(config, key) != getattr(other, key)]
    tables = _with_gate_of(config, other).benchmark
    return keys + [f"the benchmark {table.name}" for table in tables if table != theirs.get(table.name, table)]


def _with_terms_of(table: BenchmarkTable, other: BenchmarkTable) -> BenchmarkTable:
    """Return the table with the terms of another, the direction under `read` included."""
    read, better = table.read, other.read.better if isinstance(other.read, ReadOptions) else None
    if isinstance(read, ReadOptions):
        read = replace(read, better=better)
    elif read and better:
        read = ReadOptions(format=read, better=better)
    return replace(table, read=read, **{key: getattr(other, key) for key in _TERMS})
