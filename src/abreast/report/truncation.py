"""Fitting Markdown into a size limit by leaving out whole rows and paragraphs, the least important first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

_ROOM_FOR_THE_NOTE = 1200  # A judgement. The note can hold a link of 500 characters.


@dataclass
class Block:
    """Items between an opening and a closing. If no item fits, those two are left out as well."""

    items: Sequence[str]
    priority: int  # Lower numbers are kept first.
    opening: str = ""
    closing: str = ""
    are_rows: bool = False

    def text(self, count: int) -> str:
        return self.opening + ("\n" if self.are_rows else "\n\n").join(self.items[:count]) + self.closing


def fit(blocks: Sequence[Block], room: int | None, note: Callable[[int, int], str]) -> str:
    """Join the blocks within `room` bytes. `note(rows, others)` says what was left out, before the last block."""
    blocks = [block for block in blocks if block.items]
    whole = _joined([block.text(len(block.items)) for block in blocks])
    if room is None or _size(whole) <= room:
        return whole
    room -= _ROOM_FOR_THE_NOTE
    counts = [0] * len(blocks)
    for place, block in sorted(enumerate(blocks), key=lambda entry: entry[1].priority):
        cost = _size(block.opening + block.closing)
        for item in block.items:
            cost += _size(item) + 2
            if cost > room:
                break
            room, cost = room - cost, 0
            counts[place] += 1
    missing = [(len(block.items) - count, block.are_rows) for block, count in zip(blocks, counts, strict=True)]
    texts = [block.text(count) for block, count in zip(blocks, counts, strict=True) if count]
    rows, others = (sum(count for count, are_rows in missing if are_rows == wanted) for wanted in (True, False))
    return _joined([*texts[:-1], note(rows, others), *texts[-1:]])


def _joined(texts: Sequence[str]) -> str:
    return "\n\n".join(texts) + "\n"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
