"""How two versions of a config differ. Every key counts unless it is listed here, so a new key needs no code."""

from collections.abc import Collection, Iterator

from msgspec import Struct, structs

from abreast.config.cases import Case
from abreast.config.schema import TermsTable
from abreast.config.version import ConfigVersion

# These make the cases, which are compared in their place.
_CELL_KEYS = ("matrix", "exclude")
# These cannot make a command fail.
_PASSIVE_KEYS = (
    *("threshold", "budget", "deadline", "warmup", "measure", "seed", "durations", "default_branch", "testbed", "read"),
    *("rule", "gate", "slots", "history", "ci", "publish"),
)
_PASSIVE_CASE_KEYS = (*TermsTable.__struct_fields__, "warmup", "measure", "depends", "testbeds", "artifacts")


def altered_keys(old: ConfigVersion, new: ConfigVersion, ignored: Collection[str] = ()) -> list[str]:
    """Name what the new version alters or drops, as in `gate.alpha` or `run of parse`. Added cases are left out."""
    keys = list(_differing(old.config, new.config, ("benchmark", *ignored)))
    if old.home != new.home and old.file.text and new.file.text:
        keys.append("its folder")
    tables = {table.name: table for table in new.config.benchmark}
    for table in old.config.benchmark:
        keys += [f"{key} of {table.name}" for key in _differing(table, tables.get(table.name, table), _CELL_KEYS)]
    return keys + [f"{case.label} is dropped" for case in dropped_cases(old, new)]


def dropped_cases(old: ConfigVersion, new: ConfigVersion) -> list[Case]:
    kept = {case.label for case in new.cases}
    return [case for case in old.cases if case.label not in kept]


def added_cases(old: ConfigVersion, new: ConfigVersion) -> set[str]:
    return {case.label for case in dropped_cases(new, old)}


def altered_cases(old: ConfigVersion, new: ConfigVersion) -> set[str]:
    """Return the labels of the cases that both have, and that the new version builds or runs in another way."""
    earlier = {case.label: case for case in old.cases}
    all_differ = old.home != new.home or any(_differing(old.config, new.config, ("benchmark", *_PASSIVE_KEYS)))
    return {
        case.label
        for case in new.cases
        if (was := earlier.get(case.label))
        and (all_differ or any(_differing(was.table, case.table, (*_CELL_KEYS, *_PASSIVE_CASE_KEYS))))
    }


def _differing(old: Struct, new: Struct, ignored: Collection[str] = ()) -> Iterator[str]:
    """Yield the dotted name of each key whose values differ."""
    for field in structs.fields(old):
        before, after = getattr(old, field.name), getattr(new, field.name)
        if field.name in ignored or before == after:
            continue
        if isinstance(before, Struct) and isinstance(after, Struct):
            yield from (f"{field.encode_name}.{key}" for key in _differing(before, after))
        else:
            yield field.encode_name
