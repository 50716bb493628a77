"""What moves a program's memory about: drawn afresh for each round, and the same on all its sides.

A layout that never changed could favour one side all through. One that differed between the sides would be noise.
"""

import random
from collections.abc import Mapping
from typing import NamedTuple

_PAGE = 4096
_HASH_SEEDS = range(1, 2**32)  # Python takes 0 to mean no randomness.


class Layout(NamedTuple):
    padding: int
    seed: int
    shifts_heap: bool

    @classmethod
    def drawn(cls, generator: random.Random, *, shifts_heap: bool) -> "Layout":
        return cls(generator.randrange(_PAGE), generator.choice(_HASH_SEEDS), shifts_heap)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Those to add to `env`."""
        # The variables sit on top of the stack, so their size moves everything on it.
        added = {"ABREAST_PADDING": "." * self.padding}
        if not env.get("PYTHONHASHSEED"):
            added["PYTHONHASHSEED"] = str(self.seed)
        if self.shifts_heap:
            added["ABREAST_HEAP_SEED"] = str(self.seed)  # For `python_hook`.
        return added
