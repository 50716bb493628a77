"""Every key of the schema, present or future, is base's in a pull request unless it is listed here."""

from dataclasses import fields, replace
from pathlib import Path, PurePosixPath

import pytest
from msgspec import structs

from abreast.config.base_config import ConfigChange
from abreast.config.flags import Flags
from abreast.config.places import ConfigFile
from abreast.config.schema import BenchmarkTable, Config
from abreast.config.shards import plan_of
from abreast.config.version import ConfigVersion

HEADS_OWN = {"durations", "slots"}
A_SHARDS_OWN = {"shard", "seed", "pin", "testbed", "device", "slots", "budget", "deadline", "max_runs", "durations"}
A_SHARDS_OWN |= {"config", "gate_from", "out", "quiet"}
TABLE = BenchmarkTable(name="a", run="true")
BASE = Config(benchmark=[TABLE])
ALTERED = "altered"


def change_to(config):
    base, head = (ConfigVersion(one, ConfigFile(Path("abreast.toml"), "\n"), PurePosixPath()) for one in (BASE, config))
    vars(head)["cases"] = [replace(case, table=config.benchmark[0]) for case in base.cases]  # It need not be valid.
    return ConfigChange(base, head, base, "base")


@pytest.mark.parametrize("key", sorted({*Config.__struct_fields__} - {"benchmark"}))
def test_a_key_is_bases_and_a_change_to_it_is_named(key):
    change = change_to(structs.replace(BASE, **{key: ALTERED}))
    assert (change.config == BASE) == (key not in HEADS_OWN)
    assert [f"({key})" in one.text for one in change.diagnostics] == ([] if key in HEADS_OWN else [True])


@pytest.mark.parametrize("key", sorted({*BenchmarkTable.__struct_fields__} - {"name"}))
def test_a_key_of_a_benchmark_is_bases(key):
    change = change_to(Config(benchmark=[structs.replace(TABLE, **{key: ALTERED})]))
    assert (change.config, [case.table for case in change.cases]) == (BASE, [TABLE])
    assert key in ("matrix", "exclude") or f"({key} of a)" in change.diagnostics[0].text


def test_every_key_and_flag_is_part_of_the_shards_plan():
    plans = {key: plan_of(structs.replace(BASE, **{key: ALTERED}), Flags()) for key in Config.__struct_fields__}
    assert {key for key, plan in plans.items() if plan == plan_of(BASE, Flags())} <= A_SHARDS_OWN
    plans = {one.name: plan_of(BASE, replace(Flags(), **{one.name: ALTERED})) for one in fields(Flags)}
    assert {key for key, plan in plans.items() if plan == plan_of(BASE, Flags())} <= A_SHARDS_OWN
