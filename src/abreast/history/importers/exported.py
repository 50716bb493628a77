"""What `abreast history --json` prints."""

import msgspec

from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.harnesses.abreast import refuse_newer
from abreast.formats.read_options import ReadOptions
from abreast.formats.text import Source
from abreast.model.run import Run

_SHAPE = with_keys("schema", "runs", "steps")


class _File(msgspec.Struct):
    runs: list[Run]


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE))


def runs(source: Source, hints: ReadOptions) -> list[Run]:
    refuse_newer(source)
    return [run for file in each_as(source, _SHAPE, _File, "a history of abreast's") for run in file.runs]
