"""A badge for a README."""

from abreast.history.dashboard.testbed import Record
from abreast.model.numbers import counted
from abreast.report.html.assets import render

_RED, _AMBER, _GREEN, _GREY = "#be2a2a", "#9a6700", "#1a7f45", "#6b7480"
_LABEL = "benchmarks"


def badge(overview: Record, silent: int) -> str:
    """`silent` counts the testbeds that have stopped reporting."""
    failing, worse, gone = (overview[part]["series"] for part in ("failing", "worse", "gone"))
    worse += overview["red"]["series"] + overview["drifting"]["series"]
    counts = {"failing": failing, "worse": worse, "gone": gone}
    troubles = [f"{count:,} {word}" for word, count in counts.items() if count]
    troubles += [f"{counted(silent, 'testbed')} silent"] if silent else []
    if troubles:
        message, colour = ", ".join(troubles), _RED if failing or worse else _AMBER
    else:
        message, colour = ("no regression", _GREEN) if overview["judged"] else ("too few runs", _GREY)
    return render(
        __package__, "badge.svg", label=_LABEL, message=message, colour=colour, widths=(_width(_LABEL), _width(message))
    )


def _width(text: str) -> int:
    """A guess, to which the text is then fitted."""
    return sum(4 if letter in " ,filrt1" else 7 for letter in text)
