"""Repeating a recorded link, with the code and data in other places."""

import os
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from abreast.system.files import stamp
from abreast.system.process import run
from abreast.system.tree import process_groups_only
from abreast.workspace.layouts.elf import RPATH, RUNPATH, Elf, read_elf
from abreast.workspace.layouts.linker_hook import GO_IMPORTS
from abreast.workspace.layouts.placement import Section, Treatment, data_keys, data_script, linker_script, sections_in
from abreast.workspace.layouts.records import Link

# Options whose value is a file to write, which would be the build's own.
_OUTPUTS = ("-o", "-Map", "--Map", "--dependency-file", "--out-implib", "--why-extract", "--reproduce")
_RESOLUTIONS = "-plugin-opt=-fresolution="  # Another, which GCC's link-time optimisation needs.
_WITHOUT_INSERT = re.compile(r"(^-fuse-ld=|(?:^|[/-])ld\.)(?:gold|mold)$")  # These cannot add to their own script.


class Relinker(ABC):
    """Makes other layouts of `built`, which came from `link`. It writes only in the folder `work`."""

    def __init__(self, link: Link, records: Path, built: Elf, work: Path, deadline: float | None) -> None:
        self.link = link
        self.sections: Sequence[Section] = ()  # Those that it places, known once it is proved.
        self.treatment = Treatment()
        self._records, self._built, self._work, self._deadline = records, built, work, deadline
        self._output = work / "output" / link.output

    def prove(self) -> bool:
        """Return whether repeating the link gives the code and data that were built. Call this before `make`."""
        self._output.parent.mkdir(parents=True, exist_ok=True)
        made = self._repeat()
        return bool(made and not self._built.appended_bytes and made.content_hash() == self._built.content_hash())

    def make(self, seed: int, number: int, path: Path) -> bool:
        made = self._rearrange(seed, number)
        if not made or made.loading() != self._built.loading():
            return False
        made.path.replace(path)
        return True

    @abstractmethod
    def _repeat(self) -> Elf | None: ...

    @abstractmethod
    def _rearrange(self, seed: int, number: int) -> Elf | None: ...

    def _run(self, command: Sequence[str]) -> Elf | None:
        folder = Path(self.link.folder) if Path(self.link.folder).is_dir() else self._work
        env = self.link.variables | {"TMPDIR": str(self._work)}
        with process_groups_only():  # Other links, and benchmarks, are running.
            finished = run(command, cwd=folder, env=env, deadline=self._deadline)
        return read_elf(self._output) if finished.ok else None

    def _substitutes(self) -> dict[str, str]:
        """Return the kept file for each input that is gone or has changed.

        The others are read where they were, which a thin archive and a library with no soname need.
        """
        found = {}
        for written, name in self.link.inputs.items():
            path, kept = Path(self.link.folder, written), self._records / name
            if stamp(path) != stamp(kept) and not read_elf(path):  # A library may only be in another layout.
                found[written] = str(kept)
        return found


class NativeRelinker(Relinker):
    """For the links of GCC and Clang, and so of Rust."""

    _search_path: Sequence[str] = ()  # Options, if the path was edited after the link.
    _data_keys: Mapping[str, str]  # Known once it is proved.

    def _repeat(self) -> Elf | None:
        made = self._link([f"-Map={self._work}/map"])
        if made and made.loading() != (wanted := self._built.loading()):  # CMake and Meson edit it when they install.
            tags = "--disable-new-dtags" if RPATH in wanted else "--enable-new-dtags"
            self._search_path = [tags, *(f"-rpath={path}" for tag in (RPATH, RUNPATH) for path in wanted.get(tag, ()))]
        return made

    def prove(self) -> bool:
        if not super().prove():
            return False
        self._data_keys = data_keys(Elf(self._output))  # The built file may have been stripped.
        link_map, command = self._work / "map", [self.link.linker, *self.link.words]
        if any(map(_WITHOUT_INSERT.search, command)):
            linker, *words = (_WITHOUT_INSERT.sub(r"\1bfd", word) for word in command)
            self.link = structs.replace(self.link, linker=linker, words=words)
            if not self._link([f"-Map={link_map}"]):
                return False
        self.sections = sections_in(os.fsdecode(link_map.read_bytes()), Path(self.link.folder))
        return True

    def _rearrange(self, seed: int, number: int) -> Elf | None:
        code = linker_script(self.sections, self.treatment, seed, number)
        (script := self._work / "script").write_text(code + data_script(self._data_keys, seed, number))
        return self._link(["-T", str(script), *self._search_path])

    def _link(self, added: list[str]) -> Elf | None:
        # Debugging information is most of the time and size of a link, and is not loaded.
        words = [*self._words(), *added, "--strip-debug", "-o", str(self._output)]
        quoted = (re.sub(r"""([\s'"\\])""", r"\\\1", word) or '""' for word in words)
        (options := self._work / "options").write_bytes(os.fsencode("\n".join(quoted)))
        return self._run([self.link.linker, f"@{options}"])

    def _words(self) -> Iterator[str]:
        """Yield the recorded words without their outputs, and with the kept inputs for those that are gone."""
        dropped = (*_OUTPUTS, *(("-rpath", "--rpath", "-R") if self._search_path else ()))
        gone, words = self._substitutes(), iter(self.link.words)
        for word in words:
            option, _, value = word.partition("=")
            if word in dropped:
                next(words, None)
            elif word.startswith(_RESOLUTIONS):
                yield f"{_RESOLUTIONS}{self._work}/resolutions"
            elif word.startswith("-L"):
                folder = word[2:] or next(words, "")
                yield from (f"-L{Path(gone[path]).parent}" for path in gone if path.rpartition("/")[0] == folder)
                yield f"-L{folder}"
            elif word.startswith("-") and value in gone:
                yield f"{option}={gone[value]}"
            elif option not in dropped:
                yield gone.get(word, word)


class GoRelinker(Relinker):
    """From Go 1.23, the linker can shuffle a program's functions. The sides' orders are then unrelated."""

    def _repeat(self) -> Elf | None:
        return self._link([])

    def _rearrange(self, seed: int, number: int) -> Elf | None:
        return self._link([f"-randlayout={random.Random(f'{seed} {number}').randrange(1, 2**31)}"])

    def _link(self, added: list[str]) -> Elf | None:
        gone, imports = self._substitutes(), self._work / "imports"
        recorded = dict(pairwise(self.link.words))[GO_IMPORTS]
        lines = os.fsdecode(Path(self.link.folder, gone.get(recorded, recorded)).read_bytes()).split("\n")
        parts = (line.partition("=") for line in lines)
        imports.write_bytes(os.fsencode("\n".join(name + sign + gone.get(path, path) for name, sign, path in parts)))
        *options, main = (gone.get(word, word) for word in self.link.words)
        # The last of each option counts. -w leaves out the debugging information.
        return self._run(
            [self.link.linker, *options, *added, "-w", GO_IMPORTS, str(imports), "-o", str(self._output), main]
        )
