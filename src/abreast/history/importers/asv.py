"""asv's result files: one for each commit, machine and environment."""

from datetime import UTC, datetime

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import each_as, with_keys
from abreast.formats.harnesses import asv
from abreast.formats.read_options import ReadOptions
from abreast.formats.text import Source
from abreast.model.run import Run

detect = asv.detect


class _Circumstances(msgspec.Struct):
    date: float | None = None  # The commit's, in milliseconds.
    env_name: str = ""
    params: dict[str, object] = {}


def runs(source: Source, hints: ReadOptions) -> list[Run]:
    """Its testbed is asv's name for the machine, and its environment is a label."""
    asv.read(source, results := Collector(hints))
    run = results.run()
    facts = next(each_as(source, with_keys("commit_hash", "results"), _Circumstances, "a result of asv's"))
    try:
        run.context.time = None if facts.date is None else datetime.fromtimestamp(facts.date / 1000, UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        raise source.error("its date is no time in milliseconds; correct it", line=1) from None
    run.context.testbed = str(facts.params.get("machine") or "") or None
    run.context.labels = {"environment": facts.env_name} if facts.env_name else {}
    return [run]
