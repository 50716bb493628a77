"""The settings that decide what fails, which a change should not be able to loosen unseen."""

from msgspec.structs import replace

from abreast.config.schema import BenchmarkTable, Config, TermsTable
from abreast.formats.read_options import ReadOptions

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


def with_gate_of(config: Config, other: Config) -> Config:
    """A benchmark that `other` lacks keeps its own terms."""
    theirs = {table.name: table for table in other.benchmark}
    tables = [_with_terms_of(table, theirs.get(table.name, table)) for table in config.benchmark]
    return replace(config, benchmark=tables, **{key: getattr(other, key) for key in _DECIDING})


def gate_differences(config: Config, other: Config) -> list[str]:
    theirs = {table.name: table for table in other.benchmark}
    keys = [key for key in _DECIDING if getattr(config, key) != getattr(other, key)]
    changed = [
        table.name for table in config.benchmark if table != _with_terms_of(table, theirs.get(table.name, table))
    ]
    return keys + [f"the limits of {name}" for name in changed]


def measuring_differences(config: Config, other: Config) -> list[str]:
    """Those that remain once the gate is the same."""
    theirs = {table.name: table for table in other.benchmark}
    keys = [key for key in _MEASURING if getattr(config, key) != getattr(other, key)]
    tables = with_gate_of(config, other).benchmark
    return keys + [f"the benchmark {table.name}" for table in tables if table != theirs.get(table.name, table)]


def _with_terms_of(table: BenchmarkTable, other: BenchmarkTable) -> BenchmarkTable:
    """The direction can also be given under `read`."""
    read, better = table.read, other.read.better if isinstance(other.read, ReadOptions) else None
    if isinstance(read, ReadOptions):
        read = replace(read, better=better)
    elif read and better:
        read = ReadOptions(format=read, better=better)
    return replace(table, read=read, **{key: getattr(other, key) for key in _TERMS})
