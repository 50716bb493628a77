"""Randomising a program's memory layout: drawn again for each round, and the same on all its sides.

A fixed layout could favour one side in every round. One that differed between the sides would add noise.
"""

import random
from collections.abc import Mapping
from typing import NamedTuple

_PAGE = 4096
_HASH_SEEDS = range(1, 2**32)  # Python takes 0 to mean no randomness.


class MemoryLayout(NamedTuple):
    padding: int
    seed: int
    shifts_heap: bool

    @classmethod
    def drawn(cls, generator: random.Random, *, shifts_heap: bool) -> "MemoryLayout":
        return cls(generator.randrange(_PAGE), generator.choice(_HASH_SEEDS), shifts_heap)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables to add to `env`."""
        # The variables sit on top of the stack, so their size moves everything on it.
        added = {"ABREAST_PADDING": "." * self.padding}
        if not env.get("PYTHONHASHSEED"):
            added["PYTHONHASHSEED"] = str(self.seed)
        if self.shifts_heap:
            added["ABREAST_HEAP_SEED"] = str(self.seed)  # For `python_hook`.
        return added
