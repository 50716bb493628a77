"""What a job that builds and runs benchmarks is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from abreast.config.schema import RecipeTable
from abreast.formats.read_options import ReadOptions
from abreast.verdict.policy import Rule


@dataclass(frozen=True)
class Request:
    """`settings` replace keys at the top of the config, and `recipe` those of every side."""

    folder: Path
    revisions: Sequence[str] = ()
    command: Sequence[str] = ()
    config: Path | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    recipe: RecipeTable | None = None
    base_env: Mapping[str, str] = field(default_factory=dict)
    head_env: Mapping[str, str] = field(default_factory=dict)
    read: ReadOptions | None = None
    only: Sequence[str] = ()
    head_files: Sequence[str] = ()
    merge: bool = False
    same: bool = False
    report_only: bool = False
    max_runs: int | None = None
    out: Path | None = None
    cache: Path | None = None
    alone: bool = False  # There is no base: one checkout is measured.
    rounds: int | None = None  # So many for every benchmark, in place of sampling until the answer is known.
    rules: Sequence[Rule] = ()  # After the config's.
    gate_from: str | None = None
    shard: tuple[int, int] | None = None  # Which, counted from 1, and of how many.
    durations: Path | None = None
