"""The layouts of one job: which files have them, making each once, and putting one in place on every side."""

import random
import re
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from abreast.workspace.environment import SideEnvironment
from abreast.workspace.layouts import linker_hook, records, swapping
from abreast.workspace.layouts.elf import Elf
from abreast.workspace.layouts.placement import Treatment, changed_in, to_loosen
from abreast.workspace.layouts.records import Product, products_in, read_link
from abreast.workspace.layouts.relink import GoRelinker, NativeRelinker, Relinker
from abreast.workspace.layouts.swapping import LARGEST_COPY, SwappedFile

_MOST_BYTES = 2 * 10**9  # Of made layouts. Past that the oldest are removed, and made again if needed. A judgement.
_VERSION_OR_HASH = re.compile(r"-[0-9a-f]{16}\b|(?<=\.so)[.\d]+$")


class _File:
    """A program or library of one side."""

    def __init__(self, environment: SideEnvironment, product: Product) -> None:
        slot, folder = environment.slot, environment.slot / records.FOLDER
        self.swapped = SwappedFile(slot, product)
        self.built = Elf(self.swapped.original)
        self._work = slot / swapping.FOLDER / str(self.swapped.original.stat().st_ino)
        self.relinker: Relinker | None = None
        if product.link and (link := read_link(folder / product.link)):
            kind = GoRelinker if linker_hook.GO_IMPORTS in link.words else NativeRelinker
            self.relinker = kind(link, folder, self.built, self._work, environment.deadline)

    def path_of(self, number: int) -> Path:
        return self._work / f"layout-{number}" if number else self.swapped.original


class _Counterparts:
    """One program or library, on every side. It is relinked on all or on none, since padding has a cost of its own."""

    def __init__(self, files: Sequence[_File], seed: int, made: dict[Path, int]) -> None:
        self._files, self._seed, self._made = files, seed, made
        self._relinkers = {file: file.relinker for file in files if file.relinker}
        self._is_proved = self.has_changed_code = False
        self.is_moved = False  # Another layout than 0 is in place.
        # The same code is laid out alike already.
        self.is_identical = len(files) > 1 and len({file.built.content_hash() for file in files}) == 1
        self.is_relinked = not self.is_identical and len(self._relinkers) == len(files)
        self.seconds = max((one.link.seconds for one in self._relinkers.values()), default=0.0)

    def use(self, number: int) -> None:
        files = [file for file in self._files if file.swapped.is_ours()]
        self.is_relinked &= len(files) == len(self._files)
        if number and self.is_relinked:
            self.is_relinked = self._make(number)
        number *= self.is_relinked
        self.is_moved |= bool(number)
        # The kernel hands out the pages that it freed last. So no old copy goes until all the new ones are made,
        # and those in random order, or a side would get its own pages back.
        random.shuffle(files)
        copies = [file.swapped.copy_of(file.path_of(number)) for file in files]
        for file, copy in zip(files, copies, strict=True):
            file.swapped.put(copy)
        self.is_moved = bool(number)

    def _make(self, number: int) -> bool:
        paths = [file.path_of(number) for file in self._relinkers]
        if all(path in self._made for path in paths):
            return True
        while sum(self._made.values()) > _MOST_BYTES:
            self._made.pop(oldest := next(iter(self._made)))
            oldest.unlink()
        relinkers = self._relinkers.values()
        with ThreadPoolExecutor(len(relinkers)) as pool:
            if not self._is_proved:
                if not all(pool.map(lambda one: one.prove(), relinkers)):
                    return False
                changed = changed_in([one.sections for one in relinkers])
                loosened, self.has_changed_code = to_loosen(changed), bool(changed)
                for side, one in enumerate(relinkers):
                    one.treatment = Treatment(side, changed, loosened)
            self._is_proved, started = True, time.monotonic()
            if not all(pool.map(lambda one, path: one.make(self._seed, number, path), relinkers, paths)):
                return False
        self.seconds = time.monotonic() - started
        self._made |= {path: path.stat().st_size for path in paths}
        return True


class BenchmarkLayouts:
    """The `CodeLayouts` of the files that one benchmark runs."""

    def __init__(self, programs: Sequence[_Counterparts]) -> None:
        self._programs = programs

    @property
    def seconds(self) -> float:
        return sum(program.seconds for program in self._programs if program.is_relinked)

    @property
    def moves_changed_code(self) -> bool:
        return any(program.has_changed_code for program in self._programs if program.is_relinked)

    def use(self, number: int) -> bool:
        """Put the layout in place. Return False if the sides' code differs and none of it can be moved.

        A file that is not relinked still gets a new copy.
        """
        for program in self._programs:
            try:
                program.use(number)
            except OSError:  # Such as a full disk.
                program.is_relinked = False
                with suppress(OSError):
                    program.use(0)
        differing = [program for program in self._programs if not program.is_identical]
        return not number or not differing or any(program.is_relinked for program in differing)


class Layouts:
    def __init__(self, environments: Sequence[SideEnvironment], seed: int | None) -> None:
        self._environments = environments
        self._seed = random.Random(seed).getrandbits(64)
        self._programs: dict[str, _Counterparts | None] = {}
        self._made: dict[Path, int] = {}  # The size of each made layout, oldest first.

    def of(self, used: Sequence[Collection[Path]] | None) -> BenchmarkLayouts | None:
        """Return the layouts of the files that each side used, or of all that were linked for None."""
        linked, others = [], []
        for name, products in self._products.items():
            if used is None or any(self._is_used(side, product, used[side]) for side, product in products):
                if any(product.link for _, product in products):
                    linked.append(name)
                elif used and len({product.inode for _, product in products}) > 1:  # uv shares its cache's files.
                    others.append((max(product.size for _, product in products), name))
        # Files with no record cannot be relinked, but each side has its own pages of them.
        totals = accumulate(size for size, _ in sorted(others))
        copied = [name for (_, name), total in zip(sorted(others), totals, strict=True) if total <= LARGEST_COPY]
        programs = [program for name in linked + copied if (program := self._program(name))]
        return BenchmarkLayouts(programs) if programs else None

    def reset(self) -> None:
        """Put layout 0 back wherever another is in place."""
        BenchmarkLayouts([program for program in self._programs.values() if program and program.is_moved]).use(0)

    @cached_property
    def _products(self) -> dict[str, list[tuple[int, Product]]]:
        """The sides' products, by a path that is the same on every side."""
        found = defaultdict(list)
        for side, environment in enumerate(self._environments):
            for product in products_in(environment.slot):
                found[_VERSION_OR_HASH.sub("", product.paths[0])].append((side, product))
        return found

    def _is_used(self, side: int, product: Product, used: Collection[Path]) -> bool:
        return any(self._environments[side].slot / path in used for path in product.paths)

    def _program(self, name: str) -> _Counterparts | None:
        if name not in self._programs:
            self._programs[name] = None
            with suppress(OSError, ValueError):
                files = [_File(self._environments[side], product) for side, product in self._products[name]]
                self._programs[name] = _Counterparts(files, self._seed, self._made)
        return self._programs[name]
