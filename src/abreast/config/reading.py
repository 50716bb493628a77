"""A `read` setting, checked."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from abreast.config.load import find_config, load_config
from abreast.config.places import ConfigFile
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.formats.arithmetic import Formula
from abreast.formats.files import read_files
from abreast.formats.read_options import ReadOptions, listed
from abreast.formats.regex import compile_regex
from abreast.formats.registry import AUTO, format_named
from abreast.model.patterns import users_regex
from abreast.model.run import Run
from abreast.model.spelling import did_you_mean


def checked_read_options(read: str | ReadOptions | None, flags: ReadOptions | None = None) -> ReadOptions | None:
    """With the flags laid over it. Flags that name another way of reading replace it."""
    hints = ReadOptions(format=read) if isinstance(read, str) else read
    if flags:
        hints = _overlaid(hints, flags) if hints else flags
    if hints is None:
        return None
    for pattern in listed(hints.regex):
        compile_regex(pattern)
    for pattern in [*hints.passes.values(), *filter(None, [hints.show])]:
        users_regex(pattern)
    for formula in hints.derive.values():
        Formula(formula)
    if hints.events and hints.events.mhz is not None and not 0 < hints.events.mhz < 1e9:
        raise InputError(f"{hints.events.mhz} is no clock rate; give one in MHz")
    chosen = format_named(hints.format or AUTO)
    if chosen != AUTO and (chosen == "regex") != bool(hints.regex):
        raise InputError(
            r"the format 'regex' and a regex go together; give just the regex, such as '(?P<value>\S+) ms'"
        )
    return msgspec.structs.replace(hints, format=chosen)


def _overlaid(hints: ReadOptions, flags: ReadOptions) -> ReadOptions:
    if flags.regex or (hints.regex and flags.format not in (None, AUTO, "regex")):
        return flags
    unset = ReadOptions()
    given = {key: value for key, value in msgspec.structs.asdict(flags).items() if value != getattr(unset, key)}
    return msgspec.structs.replace(hints, **given)


def read(*paths: str | os.PathLike[str], **how: Any) -> Run:
    """Turn result files, or folders of them, into a run.

    The format is told by content. The keywords are the keys of the config's `read` table, such as `format`, `regex`,
    `values` and `unit`. No config is looked for.
    """
    if not paths:
        raise InputError("there is nothing to read; pass a file or a folder")
    for key in how.keys() - ReadOptions.__struct_fields__:
        raise InputError(f"read takes no {key!r}; {did_you_mean(key, ReadOptions.__struct_fields__)}")
    try:
        hints = checked_read_options(msgspec.convert(how, ReadOptions))
    except msgspec.ValidationError as error:
        raise InputError(f"read cannot take that: {error}") from None
    return read_files([Path(path) for path in paths], hints or ReadOptions())


@dataclass(frozen=True)
class Reader:
    config: Config
    file: ConfigFile
    hints: ReadOptions
    benchmark: str | None

    def read(self, paths: Sequence[Path]) -> Run:
        return read_files(paths, self.hints, self.benchmark or "benchmark")


def config_here(config_path: Path | None) -> tuple[Config, ConfigFile]:
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    config, found = load_config(config_path) if config_path else find_config(here, top)
    return config, found or ConfigFile(top / "abreast.toml", "")


def reader_for(config_path: Path | None, benchmark: str | None, flags: ReadOptions | None) -> Reader:
    config, file = config_here(config_path)
    key: tuple[str | int, ...] = ("read",)
    setting = config.read
    if benchmark is not None:
        names = [table.name for table in config.benchmark]
        if benchmark not in names:
            raise file.error((), f"there is no benchmark {benchmark!r}; {did_you_mean(benchmark, names)}")
        key, setting = ("benchmark", names.index(benchmark), "read"), config.benchmark[names.index(benchmark)].read
    with file.at(*key):
        checked_read_options(setting)
    return Reader(config, file, checked_read_options(setting, flags) or ReadOptions(), benchmark)
