"""Reading profiles that another tool has written."""

import re
from functools import reduce
from pathlib import Path

from abreast.errors import InputError
from abreast.explain.profile import Profile
from abreast.explain.profilers import callgrind, folded, kernels
from abreast.formats.files import opened
from abreast.formats.tables.grids import LARGEST_TABLE
from abreast.formats.text import NoResults, Source

_LARGEST_TEXT = 4 * LARGEST_TABLE
_TO_EXPORT = {
    ".nsys-rep": "nsys export --type sqlite",
    ".qdrep": "nsys export --type sqlite",
    ".data": "perf script | stackcollapse-perf.pl",
}


def read_profile(path: Path) -> Profile:
    if path.suffix in _TO_EXPORT and path.is_file():
        raise InputError(f"{path} is in the profiler's own format; export it first, with `{_TO_EXPORT[path.suffix]}`")
    with opened(path) as source:
        profile = _read(source)
    if not profile.total:
        raise NoResults(f"{source.name} holds no samples and no kernels; check that the profiler ran")
    if profile.total > 1e30:
        raise source.error("has costs too large to be real; write it again")
    return profile


def _read(source: Source) -> Profile:
    if kernels.is_database(source):
        return kernels.read_database(source)
    is_table = kernels.is_table(source)
    if source.size > (limit := LARGEST_TABLE if is_table else _LARGEST_TEXT):
        raise source.error(f"is larger than the limit of {limit // 2**20} MiB; export a summary, or a database")
    if callgrind.is_callgrind(source):
        return callgrind.read(source)
    return kernels.read_table(source) if is_table else folded.read(source)


def read_folder(folder: Path) -> Profile:
    """Read and add up the files of one format. Profilers write a file per process, and in several formats."""

    def name_pattern(path: Path) -> str:
        return re.sub(r"\d+", "", str(path.relative_to(folder)))

    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in _TO_EXPORT]
    paths.sort(key=lambda path: ("kern" not in path.name, not path.name.endswith(".stats.csv"), name_pattern(path)))
    errors = []
    for wanted in dict.fromkeys(map(name_pattern, paths)):
        try:
            return reduce(Profile.merge, [read_profile(path) for path in paths if name_pattern(path) == wanted])
        except NoResults as error:
            errors.append(error)
    raise errors[0] if errors else NoResults(f"{folder} has no file that abreast reads; check what the profiler wrote")
