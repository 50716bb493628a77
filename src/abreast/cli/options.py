"""Kinds of argument that several commands share."""

from typing import Any

import click

from abreast.errors import InputError
from abreast.model.amounts import parse_duration, parse_fraction


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise InputError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


# click shows the message of a ValueError, which an InputError is.
TIME: dict[str, Any] = {"type": parse_duration, "metavar": "TIME"}
PERCENT: dict[str, Any] = {"type": parse_fraction, "metavar": "PERCENT"}
VARIABLE: dict[str, Any] = {"type": _variable, "metavar": "NAME=VALUE", "multiple": True}

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, and nothing else.")
all_option = click.option(
    "--all", "everything", is_flag=True, help="List every row, also the unchanged and inconclusive."
)
