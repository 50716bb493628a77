"""Drawing where each section of code or data starts, and writing that as a linker script.

A section's offset depends only on its name and the layout's number, so code that did not change is placed alike on
every side, and most of the layout's effect cancels within a pair. Changed code is placed independently on each side,
and averaged over the layouts. With one draw for both, its ratios could be +3%, +3%, +3% and -9%, which seems a change.
"""

import hashlib
import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abreast.sampling.executor import LAYOUTS_IN_BLOCK
from abreast.workspace.layouts.elf import Elf, read_object

_STEP, _LINE, _PAGE = 16, 64, 4096  # Bytes: the usual alignment of a function, a cache line and a page.
# A linker tries each rule on each input section. This many added about 0.3 s to a Rust program's link.
_MOST_RULES = 1000

# A line of GNU ld's map, and one of lld's.
_GNU_ENTRY = re.compile(r"^ (?P<name>\.text\S*)\s+0x[0-9a-f]+ +0x(?P<size>[0-9a-f]+) (?P<file>.+)$", re.MULTILINE)
_LLD_ENTRY = re.compile(
    r"^ *[0-9a-f]+ +[0-9a-f]+ +(?P<size>[0-9a-f]+) +\d+ +(?P<file>.+):\((?P<name>\.text\S*)\)$", re.MULTILINE
)
_OF_WHOLE_OBJECT = re.compile(r"\.text(?:\.(?:startup|exit|hot|unlikely|split)\.?)?")
_NEEDS_QUOTES = re.compile(r"[^\w.$+/:-]", re.ASCII)
# Parts of names that differ between builds: GCC's and Clang's temporary objects, and Rust's and LLVM's hashes.
_UNSTABLE = re.compile(r"^cc\w{6}(?=\.)|-[0-9a-f]{6,}|17h[0-9a-f]{16}E|\.llvm\.\d+|(?<=Cs)[0-9A-Za-z]{9,11}_")


class Section(NamedTuple):
    name: str
    file: Path
    member: str | None  # If the file is an archive.
    size: int
    key: str  # The same on every side.
    pattern: str | None  # Selects it in a linker script. Without one, it moves with the rest, as one block.


def sections_in(link_map: str, folder: Path) -> list[Section]:
    """Return the sections in the linker's order. If there are too many to place, own objects' and large ones win."""
    kept = link_map.rpartition("Linker script and memory map")[2]  # GNU ld first lists what it discarded.
    found: list[Section] = []
    seen, patterns = Counter[str](), set[str]()
    for entry in [*_GNU_ENTRY.finditer(kept), *_LLD_ENTRY.finditer(kept)]:
        name, size, archived = entry["name"], int(entry["size"], 16), re.fullmatch(r"(.*)\((.*)\)", entry["file"])
        file, member = archived.groups() if archived else (entry["file"], None)
        key, pattern, can_name = name, f"*({name})", not _NEEDS_QUOTES.search(name)
        if _OF_WHOLE_OBJECT.fullmatch(name):
            written = f"{Path(file).name}:{member}" if member else file
            key, pattern = f"{Path(written).name} {name}", f"*{_NEEDS_QUOTES.split(written)[-1]}({name})"
            can_name = (folder / file).exists()  # What is generated at link time has a new name in each link.
        seen[key := _UNSTABLE.sub("", key)] += 1  # Temporary objects are told apart by their order.
        if size and pattern not in patterns:
            patterns.add(pattern)
            found.append(
                Section(name, folder / file, member, size, f"{key} {seen[key]}", pattern if can_name else None)
            )
    movable = [one for one in found if one.pattern][1:]  # lld cannot insert before an empty .text.
    chosen = set(sorted(movable, key=lambda one: (one.member is not None, -one.size))[:_MOST_RULES])
    return [one if one in chosen else one._replace(pattern=None) for one in found]


def changed_in(sides: Sequence[Sequence[Section]]) -> set[Section]:
    """Return the sections that some side lacks, has in another size, or has with its code in other places."""
    alike, read = defaultdict(list), cache(read_object)
    for one in chain(*sides):
        alike[one.key, one.size].append(one)

    def is_unchanged(same: Sequence[Section]) -> bool:
        if len(same) < len(sides):
            return False
        codes = [found.section(one.name) for one in same if (found := read(one.file, one.member))]
        if len(codes) < len(same) and _OF_WHOLE_OBJECT.fullmatch(same[0].name):
            return False  # It was generated at link time, and its functions may have moved.
        return not any(_has_moved(codes[0], code) for code in codes[1:])

    return {one for same in alike.values() if not is_unchanged(same) for one in same}


def _has_moved(old: bytes, new: bytes) -> bool:
    """Return whether more differs than constants do, such as line numbers: most of any 16 bytes."""
    if old == new or len(old) != len(new):
        return old != new
    differs = np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)
    return bool(np.add.reduceat(differs, range(0, len(old), _STEP), dtype=int).max() > _STEP // 2)


def to_loosen(changed: Collection[Section]) -> set[Section]:
    """Return those of the changed sections to align less than they ask for.

    One function aligned to 32 bytes aligns its whole object so. If an edit has moved the others by 16, no layout would
    then give them the offsets that they have on the other side. Assembly is left out: it may keep data in its code.
    """
    alignments = {
        one: found.alignment(one.name)
        for one in changed
        if _OF_WHOLE_OBJECT.fullmatch(one.name) and (found := read_object(one.file, one.member))
        if re.search(rb"GCC|clang|rustc", found.section(".comment"))
    }
    keys = {one.key for one, alignment in alignments.items() if alignment > _STEP}
    return {one for one, alignment in alignments.items() if one.key in keys and alignment >= _STEP}


class Treatment(NamedTuple):
    """What sets one side's sections apart."""

    side: int = 0
    changed: Collection[Section] = ()
    loosened: Collection[Section] = ()


def linker_script(sections: Sequence[Section], treatment: Treatment, seed: int, number: int) -> str:
    """Return a script that adds to the linker's own. The code that it does not name moves as one block.

    Changed code goes last, so that all other code has the same addresses on every side. Matching only the offsets in
    a page is not enough, since a processor's branch predictor goes by higher bits too.
    """

    def rule(key: str, size: int, pattern: str | None = None) -> str:
        # Padding is kept below twice the section's size, or small functions would each take a page.
        modulus = min(max(1 << size.bit_length(), _LINE), _PAGE)
        short = -offset(key, seed, number) % modulus
        return f"  . = ALIGN(. + {short}, {modulus}) - {short}; {pattern or ''}\n"

    def block(name: str, rules: str, how: str = "") -> str:
        return f".text.{name} : ALIGN({_PAGE}) {how} {{\n{rules}}}\n"

    placed = [one for one in sections if one.pattern]
    same = "".join(rule(one.key, one.size, one.pattern) for one in placed if one not in treatment.changed)
    changed = groupby((one for one in placed if one in treatment.changed), lambda one: one in treatment.loosened)
    rest = "rest" if all(one.pattern for one in treatment.changed) else f"rest {treatment.side}"
    last = "".join(
        block(
            f"changed{place}",
            "".join(rule(f"{one.key} {treatment.side}", one.size, one.pattern) for one in run),
            f"SUBALIGN({_STEP})" * is_loose,
        )
        for place, (is_loose, run) in enumerate(changed)
    )
    first = block("same", same) * bool(same) + block("rest", rule(rest, _PAGE))
    return f"SECTIONS {{\n{first}}} INSERT BEFORE .text;\n" + f"SECTIONS {{\n{last}}} INSERT AFTER .text;\n" * bool(
        last
    )


def data_keys(linked: Elf) -> dict[str, str]:
    """Return a key for each section that `data_script` needs, which changes with its size and its variables' places."""
    variables = linked.variables()

    def key(name: str) -> str:
        # GCC numbers a function's static variables, and any edit before them changes the numbers.
        places = [(at, re.sub(r"\.\d+$", "", _UNSTABLE.sub("", one))) for at, one in variables[name]]
        return f"{name} {linked.sizes[name]} {hashlib.sha256(ascii(places).encode()).hexdigest()}"

    return {name: key(name) for name in (".rodata", ".data", ".bss", ".eh_frame") if linked.sizes.get(name)}


def data_script(keys: Mapping[str, str], seed: int, number: int) -> str:
    """Return a script that moves the constants as one block, and the variables as another.

    A block whose sections have the same `data_keys` on every side gets the same offset.
    """

    def gap(*names: str) -> str:
        drawn = offset(" ".join(keys.get(name, "") for name in names), seed, number)
        return f"BYTE(0); . += {(drawn - 1) % _PAGE};"

    blocks = {
        # GNU ld starts .rodata on a new page, which would undo a gap before it.
        ".eh_frame": f".rodata.moved : ALIGN({_PAGE}) {{ {gap('.rodata')} *(.rodata .rodata.*) }}",
        ".data": f".data.gap : ALIGN({_PAGE}) {{ {gap('.data', '.bss')} }}",
    }
    # lld cannot insert before a section that the file lacks.
    return "".join(f"SECTIONS {{ {block} }} INSERT BEFORE {at};\n" for at, block in blocks.items() if at in keys)


def offset(key: str, seed: int, number: int) -> int:
    """Return an offset in a page. Once aligned, each four layouts from the first give each quarter of a line once."""
    count = LAYOUTS_IN_BLOCK
    quarters = random.Random(f"{seed} {key} {(number - 1) // count}").sample(range(0, _LINE, _STEP), count)
    own = random.Random(f"{seed} {key} {number}")
    # Aligning rounds up, which undoes the last term. It moves code that is not aligned, as with -Os.
    return (own.randrange(0, _PAGE, _LINE) + quarters[number % count] - own.randrange(_STEP)) % _PAGE
