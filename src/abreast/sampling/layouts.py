"""Which code layout each round of a benchmark gets. See docs/layouts.md."""

from functools import partial

from abreast.sampling.executor import LAYOUTS_IN_BLOCK, CodeLayouts, Round

# These are judgements.
_FEWEST, _MOST = LAYOUTS_IN_BLOCK, 32
_FEWEST_FOR_BLOCKS = 16  # A series that looks changed then has twelve blocks, one for each pair of its proof.
_SECONDS_TO_LINK = 6.0  # For one benchmark. Linking is part of building, and is not charged to the budget.
_MORE_IF_CHANGED = 3
AS_BUILT_ROUNDS = 3
_ROUNDS_BEFORE_AS_BUILT = 10


class LayoutPlan:
    """Cycles through as many layouts as can be linked quickly, and through more once a series looks changed."""

    def __init__(self, layouts: CodeLayouts) -> None:
        self.made = self._rounds_as_built = 0
        self.has_failed = False
        self._layouts = layouts
        self._rounds = self._latest = self._end_of_block = 0

    @property
    def is_varying(self) -> bool:
        """Whether the layouts differ in more than their copies of the files."""
        return self.made > 0 and self._layouts.seconds > 0

    @property
    def needs_rounds_as_built(self) -> bool:
        return self.is_varying and not self.has_failed and self._rounds_as_built < AS_BUILT_ROUNDS

    def lay_out(self, round_: Round, *, as_built: bool, looks_changed: bool) -> None:
        """Put the round's layout in place, and note on the round which kind it is."""
        self._rounds += 1
        is_due = self._rounds > _ROUNDS_BEFORE_AS_BUILT and self._rounds % 2 and self.needs_rounds_as_built
        if not (self.has_failed or (self.is_varying and (as_built or is_due))):
            size = self._size(_MORE_IF_CHANGED if looks_changed else 1)
            self._latest = self._latest % size + 1
            if self._use(self._latest) and self._add_block(round_, size):
                round_.is_relinked = self.is_varying
                return
        self._layouts.use(0)
        self._rounds_as_built += 1
        round_.is_as_built = not self.has_failed

    def _add_block(self, round_: Round, size: int) -> bool:
        """Give the round the next block, if that helps. Return False if a layout cannot be made."""
        is_wanted = round_.benchmark.takes_layout_blocks and self._layouts.moves_changed_code
        if not is_wanted or self._affordable() < _FEWEST_FOR_BLOCKS:
            return True
        first = self._end_of_block % (size - size % LAYOUTS_IN_BLOCK) + 1
        numbers = range(first, first + LAYOUTS_IN_BLOCK)
        # They are linked now, since a round's own time is charged to the budget.
        if (new := [one for one in numbers if one > self.made]) and not all(map(self._use, [*new, self._latest])):
            return False
        self._end_of_block, round_.block = numbers[-1], [partial(self._use, one) for one in numbers]
        return True

    def _use(self, number: int) -> bool:
        if self._layouts.use(number):
            self.made = max(number, self.made)
        else:
            self.has_failed = True
        return not self.has_failed

    def _size(self, factor: int) -> int:
        return max(factor * self._affordable(), self.made)

    def _affordable(self) -> int:
        count = int(_SECONDS_TO_LINK / max(self._layouts.seconds, 1e-3)) // _FEWEST * _FEWEST
        return min(max(count, _FEWEST), _MOST)
