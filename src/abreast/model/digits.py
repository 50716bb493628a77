"""How finely a number was given: by its printed digits, or by the timer's tick."""

from collections.abc import Sequence
from decimal import Decimal

from abreast.model.units import Unit, is_speed

_NUMBERS_LOOKED_AT = 8  # A judgement: it is rare that so many end in a zero.
_SIGNIFICANT = 9  # Enough to drop the error of subtracting two readings of a clock.
_NEGLIGIBLE = 1e-4  # A smaller tick, relative to the value, matters to no threshold.


class Figure(float):
    """A number, and the text that it was read from."""

    __slots__ = ("text",)

    def __new__(cls, text: str) -> "Figure":
        figure = super().__new__(cls, text)
        figure.text = text
        return figure

    text: str

    @property
    def tick(self) -> float:
        """The value of its last digit, or zero if that is negligible."""
        exponent = Decimal(self.text.strip()).as_tuple().exponent
        tick = 10.0 ** min(exponent, 300) if isinstance(exponent, int) else 0.0
        return tick if tick > _NEGLIGIBLE * abs(self) else 0.0


def as_figure(number: float, *, exact_from: int = 10) -> float:
    """Return a number that came without its text, as a figure if its digits show that it was rounded.

    Trailing zeros are lost, so a whole number is taken as exact from `exact_from` on.
    """
    if number.is_integer() and not 0 < abs(number) < exact_from:
        return number
    figure = Figure(repr(number))
    figure.text = f"{number:.{_SIGNIFICANT}g}"
    return figure


def tick_of(numbers: Sequence[float], unit: Unit) -> float:
    """Return the step in which the numbers come, in the base unit, or zero. Whole counts and bytes are exact."""
    tick = min(number.tick if isinstance(number, Figure) else 0.0 for number in numbers[:_NUMBERS_LOOKED_AT])
    return unit.to_base(tick) if is_speed(unit.base) or (unit.base == "B" and unit.factor > 1) else 0.0
