"""Printing an answer that is no report."""

from collections.abc import Iterable

import msgspec

from abreast.cli.output import console
from abreast.render.terminal import inert
from abreast.system.streams import as_json, write_out


def show_lines(lines: Iterable[str], document: msgspec.Struct | None) -> None:
    """The first line is the headline. With a document for standard output, the lines go to standard error."""
    screen = console(stderr=document is not None)
    for place, line in enumerate(lines):
        text = inert(line) if screen.encoding.startswith("utf") else inert(line).replace("µ", "u").replace("×", "x")
        screen.print(
            text.encode(screen.encoding, "replace").decode(screen.encoding),
            style="" if place else "bold",
            soft_wrap=True,
        )
    if document is not None:
        write_out(f"{as_json(document)}\n")
