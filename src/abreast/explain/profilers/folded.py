"""Folded stacks: on each line a stack with `;` between its frames, then a count."""

import math
import re
from functools import lru_cache

from abreast.explain.profile import Frame, Profile, SidePaths, undecorated
from abreast.formats.text import Source

_COUNT = re.compile(r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
# Ids differ from run to run, and py-spy's command lines may hold a `;`.
_PROCESSES = re.compile(r'^process \d+:".*"(?:;|$)')
_THREAD = re.compile(r"thread \((?:0x)?[0-9A-Fa-f]+\).*|P\d+|T\d+(?::\d+)?|\[[^\]]{0,200}tid=\d+\]")
_WITH_IDS = re.compile(r"(.+)-(?:\d+|\?)/\d+")
_LONGEST_FRAME = 1000  # Characters of a frame that the patterns are tried on. A judgement.
_WITH_LOCATION = [
    re.compile(r"(?P<name>.+?) \((?P<file><[^<>]+>|[^()]+\.\w{1,5})(?::(?P<line>\d{1,9}))?\)"),  # py-spy
    re.compile(r"(?P<name>.+?) - (?P<file>[^:]+)(?::(?P<line>\d{1,9}))?"),  # rbspy
    re.compile(r"(?P<file><[^<>]+>|[^:]+\.py):(?P<name>[^:]+):(?P<line>\d{1,9})"),  # Austin
]


def read(source: Source) -> Profile:
    profile = Profile("samples")
    for number, line in source.lines():
        if not (text := line.strip()) or text.startswith("#"):
            continue
        *stack, count = text.rsplit(None, 1)
        if not (_COUNT.fullmatch(count) and math.isfinite(float(count))):
            if not profile.stacks:
                raise source.no_results(
                    "this is no profile that abreast reads. Give folded stacks (`main;parse 12`), Callgrind's output, "
                    "or kernel times from `nsys stats --format csv` or rocprof",
                    number,
                )
            raise source.error("the stack has no count at its end, so it may be cut off; write the file again", number)
        # py-spy leaves the stack out of a sample that it could not read.
        if frames := _frames(stack[0] if stack else ""):
            profile.add([frame for frame, _ in frames], float(count), frames[-1][1])
    return profile


def _frames(stack: str) -> list[tuple[Frame, int | None]]:
    texts = [text for part in _PROCESSES.sub("", stack).split(";") if (text := part.strip())]
    if texts and (found := _WITH_IDS.fullmatch(texts[0][:_LONGEST_FRAME])):
        texts[0] = found[1]
    return [frame for text in texts if (frame := _frame(text))]


@lru_cache(maxsize=2**16)
def _frame(text: str) -> tuple[Frame, int | None] | None:
    if _THREAD.fullmatch(text):
        return None
    for pattern in _WITH_LOCATION if len(text) < _LONGEST_FRAME else ():
        if found := pattern.fullmatch(text):
            return Frame(undecorated(found["name"]), SidePaths().name(found["file"])), int(found["line"] or 0) or None
    return Frame(undecorated(text)), None
