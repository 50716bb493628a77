"""From an address in a program to its function, file and line, and to the functions that were inlined there."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from abreast.explain.profile import Frame, Places, plain_name
from abreast.system.process import run

_PAGE = 4096


class Address(NamedTuple):
    program: str
    symbol: str | None
    offset: int  # From the symbol.
    pointer: int  # In the file or in memory, depending on perf's version. The two agree within a page.


class Spot(NamedTuple):
    frame: Frame
    line: int | None = None


class Symbols:
    """Only the project's own programs are looked into. Without binutils, there are names and no more."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._spots: dict[Address, list[Spot]] = {}
        self._starts: dict[str, dict[str, list[int]]] = {}

    @staticmethod
    def can_demangle() -> bool:
        return bool(shutil.which("c++filt"))

    def at(self, address: Address) -> list[Spot]:
        """The outermost function first."""
        return self._spots[address]

    def look_up(self, addresses: Iterable[Address]) -> None:
        new = [address for address in set(addresses) if address not in self._spots]
        symbols = list({address.symbol for address in new if address.symbol})
        names = dict(zip(symbols, _lines_from(["c++filt"], symbols) or symbols, strict=False))
        by_program = defaultdict(list)
        for address in new:
            is_own = address.program.startswith("/") and self._places.is_own(address.program)
            program = Path(address.program).name.strip("[]")
            if address.symbol is None:
                self._spots[address] = [Spot(Frame(f"[{program}]"))]
                continue
            name = plain_name(names.get(address.symbol, address.symbol))
            self._spots[address] = [Spot(Frame(name, None if is_own else program))]
            if is_own:
                by_program[address.program].append(address)
        for program, inside in by_program.items():
            self._add_lines(program, inside)

    def _add_lines(self, program: str, addresses: Sequence[Address]) -> None:
        wanted = {address: place for address in addresses if (place := self._place_of(address)) is not None}
        answer = _lines_from(["addr2line", "-a", "-f", "-i", "-C", "-e", program], [hex(at) for at in wanted.values()])
        for address, block in zip(wanted, re.split(r"(?m)^0x[0-9a-f]+\n", "\n".join(answer))[1:], strict=False):
            lines = block.strip("\n").split("\n")
            spots: list[Spot] = []
            for name, place in reversed(list(zip(lines[::2], lines[1::2], strict=False))):
                found = re.match(r"(.+):(\d+|\?)", place)
                if not found or found[1] == "??" or not (found[2].isdigit() or found[1].startswith("/")):
                    continue
                # What was inlined from a library's headers is part of the project's function.
                if not spots or self._places.is_own(found[1]):
                    name = plain_name(name) if spots else self._spots[address][0].frame.name
                    line = int(found[2]) if found[2].isdigit() else None
                    spots.append(Spot(Frame(name, self._places.name(found[1])), line))
            self._spots[address] = spots or self._spots[address]

    def _place_of(self, address: Address) -> int | None:
        if address.program not in self._starts:
            starts = self._starts[address.program] = defaultdict(list)
            for line in _lines_from(["nm", "--defined-only", address.program], []):
                if found := re.fullmatch(r"([0-9a-f]+) [tTwW] (.+)", line):
                    starts[found[2]].append(int(found[1], 16))
        # Static functions of several files may share a name.
        places = (start + address.offset for start in self._starts[address.program].get(address.symbol or "", ()))
        return next((place for place in places if (place - address.pointer) % _PAGE == 0), None)


def _lines_from(argv: Sequence[str], lines: Sequence[str]) -> list[str]:
    output = bytearray()
    finished = run(argv, stdin="".join(f"{line}\n" for line in lines).encode(), stdout=output.extend)
    return output.decode(errors="replace").splitlines() if finished.ok else []
