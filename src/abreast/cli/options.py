"""Flags that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from abreast.errors import InputError
from abreast.model.amounts import parse_duration, parse_fraction

if TYPE_CHECKING:
    from abreast.formats.read_options import ReadOptions

F = TypeVar("F", bound=Callable[..., Any])


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise InputError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


# click shows the message of a ValueError, which an InputError is.
TIME: dict[str, Any] = {"type": parse_duration, "metavar": "TIME"}
PERCENT: dict[str, Any] = {"type": parse_fraction, "metavar": "PERCENT"}
VARIABLE: dict[str, Any] = {"type": _variable, "metavar": "NAME=VALUE", "multiple": True}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else.")
all_option = click.option(
    "--all", "everything", is_flag=True, help="List every row, also the unchanged and inconclusive."
)
threshold_option = click.option("--threshold", **PERCENT, help="The smallest change that counts.  [default: 3%]")
report_only_option = click.option("--report-only", is_flag=True, help="Report, but let no row fail the gate.")
config_option = click.option(
    "--config", type=click.Path(path_type=Path), help="The config file.  [default: the nearest]"
)
out_option = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="Write the report in each format here, and any logs."
)


def reading_options(command: F) -> F:
    regex = click.option(
        "--regex", multiple=True, help=r"Read numbers by a regex, such as '(?P<value>\S+) (?P<unit>ms)'."
    )
    unit = click.option("--unit", help="The unit of numbers that are read without one.")
    better = click.option("--better", type=click.Choice(["lower", "higher"]), help="Their direction.")
    return regex(unit(better(command)))


def file_options(command: F) -> F:
    """For commands that are given result files."""
    form = click.option(
        "--format", "--read", "form", metavar="FORMAT", help="The files' format.  [default: by content]"
    )
    benchmark = click.option("--benchmark", metavar="NAME", help="Read the files as this [[benchmark]] is read.")
    return form(benchmark(reading_options(config_option(command))))


def read_options_from(flags: Mapping[str, Any], form: str | None, file: str | None = None) -> "ReadOptions | None":
    from abreast.formats.read_options import ReadOptions

    hints = ReadOptions(
        format=form, file=file, regex=list(flags["regex"]), unit=flags["unit"] or "", better=flags["better"]
    )
    return None if hints == ReadOptions() else hints
