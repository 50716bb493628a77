"""Reading the sections of 64-bit little-endian ELF programs, libraries and objects."""

import hashlib
import os
import re
import struct
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

# From the System V ABI.
_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<16xH22xQ12xHH")
_SECTION = struct.Struct("<II8xQQQ8xQ8x")
_SYMBOL = struct.Struct("<IBxHQ8x")
_DYNAMIC_ENTRY = struct.Struct("<qQ")
_OBJECT, _PROGRAM_OR_LIBRARY = (1,), (2, 3)
_ARCHIVE_MAGIC = b"!<arch>\n"
_MEMBER = struct.Struct("16s32x10s2x")
_NO_BITS = 8
_VARIABLE = 1  # The type of a symbol, in the low four bits of its second field.
NEEDED, SONAME, RPATH, RUNPATH = 1, 14, 15, 29

# Stripping, or an edit of the library search path, rewrites or removes these.
_REWRITTEN = re.compile(
    r"|\.(?:z?debug_.*|gdb_index|gnu_debug.*|comment|note\..*|gnu\.build\.attributes.*|(?:sh)?strtab|symtab.*"
    r"|dynamic|dynstr|dynsym|interp)"
)


class _Section(NamedTuple):
    offset: int
    size: int
    alignment: int = 1


class Elf:
    """Raises ValueError for any other kind of file. `base` is where it starts within an archive."""

    def __init__(self, path: Path, base: int = 0, kinds: Collection[int] = _PROGRAM_OR_LIBRARY) -> None:
        self.path, self._base = path, base
        header = self._read(_Section(0, _HEADER.size))
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise ValueError(path)
        kind, start, count, names_at = _HEADER.unpack(header)
        size, end = path.stat().st_size - base, start + count * _SECTION.size
        if kind not in kinds or names_at >= count or end > size:
            raise ValueError(path)
        table = list(_SECTION.iter_unpack(self._read(_Section(start, end - start))))
        stored = [(name, _Section(*place)) for name, kind, _, *place in table if kind != _NO_BITS]
        last = max([end, *(one.offset + one.size for _, one in stored)])
        if last > size:
            raise ValueError(path)
        names = self._read(_Section(*table[names_at][3:]))
        self._sections = {_string(names, name): section for name, section in stored}
        self.sizes = {_string(names, name): size for name, *_, size, _ in table}  # Also of those with no bytes.
        self._starts = [(_string(names, name), at) for name, _, at, *_ in table]
        self.appended_bytes = size - last

    @property
    def code_size(self) -> int:
        return self._sections.get(".text", _Section(0, 0)).size

    def section(self, name: str) -> bytes:
        return self._read(self._sections[name]) if name in self._sections else b""

    def alignment(self, name: str) -> int:
        return self._sections.get(name, _Section(0, 0)).alignment

    def variables(self) -> dict[str, list[tuple[int, str]]]:
        """Return, by section, the offset and name of each variable and named constant. A stripped file has none."""
        found: dict[str, list[tuple[int, str]]] = {name: [] for name in self.sizes}
        table, strings = self.section(".symtab"), self.section(".strtab")
        for symbol, kind, number, address in _SYMBOL.iter_unpack(table[: len(table) - len(table) % _SYMBOL.size]):
            if kind % 16 == _VARIABLE and number < len(self._starts):
                section, start = self._starts[number]
                found[section].append((address - start, _string(strings, symbol)))
        return {name: sorted(own) for name, own in found.items()}

    def code_hash(self) -> str:
        """Return a hash by which a link's output is known after it was copied, stripped or patched."""
        return self._hash([".text", ".rodata"])

    def content_hash(self) -> str:
        """Return a hash of all code and data, without symbols, debugging information and `loading`."""
        return self._hash(sorted(name for name in self._sections if not _REWRITTEN.fullmatch(name)))

    def loading(self) -> dict[int, list[str]]:
        """Return the names and search paths that the dynamic loader goes by, by their tags, and its own under 0."""
        strings, entries = self.section(".dynstr"), self.section(".dynamic")
        found = {0: [_string(self.section(".interp"), 0)]}
        for tag, value in _DYNAMIC_ENTRY.iter_unpack(entries[: len(entries) - len(entries) % _DYNAMIC_ENTRY.size]):
            if tag in (NEEDED, SONAME, RPATH, RUNPATH) and (text := _string(strings, value)):
                found.setdefault(tag, []).append(text)
        return found

    def _hash(self, names: Iterable[str]) -> str:
        total = hashlib.sha256()
        for name in names:
            total.update(self.section(name))
        return total.hexdigest()

    def _read(self, section: _Section) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self._base + section.offset)
            return file.read(section.size)


def read_elf(path: Path) -> Elf | None:
    try:
        return Elf(path)
    except (OSError, ValueError):
        return None


def read_object(path: Path, member: str | None) -> Elf | None:
    """Read an object file, or that member of an archive."""
    try:
        return Elf(path, _start_of(member, path) if member else 0, _OBJECT)
    except (OSError, ValueError, struct.error):
        return None


def _start_of(member: str, archive: Path) -> int:
    with archive.open("rb") as file:
        if file.read(len(_ARCHIVE_MAGIC)) != _ARCHIVE_MAGIC:
            raise ValueError(archive)
        long_names = b""
        while True:
            name, size = _MEMBER.unpack(file.read(_MEMBER.size))
            name, size, start = name.rstrip(), int(size), file.tell()
            if name == b"//":
                long_names = file.read(size)
            elif name.startswith(b"/") and name[1:].isdigit():
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            if name == os.fsencode(f"{member}/"):
                return start
            file.seek(start + abs(size) + size % 2)


def _string(table: bytes, start: int) -> str:
    return os.fsdecode(table[start : max(table.find(b"\0", start), start)])
