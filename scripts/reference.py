"""Writes docs/commands.md from the commands, and the config's JSON Schema from its types and docs/config.md."""

import inspect
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from abreast.cli.main import abreast
from abreast.config.schema import Bytes, Config, Fraction, Seconds

ROOT = Path(__file__).parents[1]
MARK = "<!-- scripts/reference.py writes the rest. -->\n"
SHARED_FROM = 4
SECTIONS = {
    "Top level": "Config",
    "`[side.NAME]`": "SideTable",
    "`[[benchmark]]`": "BenchmarkTable",
    "`read`": "ReadOptions",
    "`read.events`": "Events",
    "`[[rule]]`": "RuleTable",
    "`[gate]`": "GateTable",
    "`[[files]]`": "FilesTable",
    "`[slots]`": "SlotsTable",
    "`[device]`": "DeviceTable",
    "`[history]`": "HistoryTable",
    "`[ci]`": "CiTable",
    "`[publish]`": "PublishTable",
    "`[publish.mail]`": "MailTable",
}
AMOUNTS = {Seconds: ["20s", "1h30m"], Fraction: ["3%"], Bytes: ["20GB"]}


def commands(group: click.Group, path: str) -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.commands or group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def flag_rows(command: click.Command) -> dict[str, str]:
    rows = {}
    for option in (param for param in command.params if isinstance(param, click.Option)):
        spelling, meaning = option.get_help_record(click.Context(command)) or ("", "")
        meaning = re.sub(r"\s*\[default: (.*?)\]", r" Default: \1.", meaning)
        meaning = re.sub(
            r"\s+\[(?:required|[^]]*[<>]=?[^]]*)\]$", lambda found: " Required." * ("req" in found[0]), meaning
        )
        meaning = re.sub(r"(?<![\w-])--[a-z-]+|'\(.*\)'|'\S*\*\S*'", lambda found: f"`{found[0]}`", meaning.strip())
        rows[max(option.opts, key=len)] = "| `{}` | {} |".format(
            *(text.replace("|", r"\|") for text in (spelling, meaning))
        )
    return rows


def table(rows: list[str]) -> str:
    return "\n".join(["| Flag | Meaning |", "|---|---|", *rows]) if rows else ""


def commands_page(page: str) -> str:
    every = dict(commands(abreast, "abreast"))
    uses = Counter(row for command in every.values() for row in flag_rows(command).values())
    shared = [row for row, count in uses.items() if count >= SHARED_FROM]
    parts = []
    for path, command in every.items():
        rows = flag_rows(command)
        arguments = " ".join(command.collect_usage_pieces(click.Context(command))).replace("[OPTIONS]", "").strip()
        words = [one for one in inspect.cleandoc(command.help or "").split("\n\n") if "\b" not in one]
        common = ", ".join(f"`{flag}`" for flag, row in rows.items() if row in shared)
        parts += [f"## `{path}`", arguments and f"`{path} {arguments}`", *words]
        parts += [table([row for row in rows.values() if row not in shared])]
        parts += [common and f"[Shared flags](#shared-flags): {common}."]
    return (
        page.partition(MARK)[0]
        + "\n\n".join(filter(None, [MARK.strip(), *parts, "## Shared flags", table(shared)]))
        + "\n"
    )


def meanings(page: str) -> Iterator[tuple[str, dict[str, str]]]:
    for heading, text in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", page, re.MULTILINE):
        found = {}
        for keys, *others in (row.split(" | ") for row in re.findall(r"^\| (`.*) \|$", text, re.MULTILINE)):
            default = f" Default: {others[0]}." if others[1:] and others[0] not in ("", "None", "Required") else ""
            meaning = re.sub(r"\[([^][]*)\]\([^)]*\)", r"\1", f"{others[-1].removeprefix('| ')}.{default}")
            found |= dict.fromkeys(re.findall(r"`(\w+)`", keys), meaning)
        yield SECTIONS[heading], found


def without_null(shape: Any) -> Any:
    """TOML has none."""
    if isinstance(shape, list):
        return [without_null(one) for one in shape if one != {"type": "null"}]
    if not isinstance(shape, dict):
        return shape
    shape = {key: without_null(one) for key, one in shape.items() if one is not None}
    if len(shape.get("anyOf", ())) == 1:
        shape.update(shape.pop("anyOf")[0])
    return shape


def config_schema(page: str) -> str:
    schema = msgspec.json.schema(
        Config,
        schema_hook=lambda kind: {"type": ["string", "number"], "pattern": r"^\s*[0-9.]", "examples": AMOUNTS[kind]},
    )
    tables, documented = without_null(schema["$defs"]), dict(meanings(page))
    for name, shape in tables.items():
        if strays := shape["properties"].keys() ^ documented[name].keys():
            sys.exit(f"docs/config.md and {name} differ in {', '.join(sorted(strays))}.")
        shape.pop("title")
        shape.pop("description", None)
        for key, own in shape["properties"].items():
            shape["properties"][key] = own | {"description": documented[name][key]}
    top = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "abreast.toml"}
    return json.dumps(top | tables.pop("Config") | {"$defs": tables}, indent=1) + "\n"


def files() -> dict[Path, str]:
    page = ROOT / "docs/commands.md"
    return {
        page: commands_page(page.read_text()),
        ROOT / "src/abreast/config/schema.json": config_schema((ROOT / "docs/config.md").read_text()),
    }


if __name__ == "__main__":
    for file, text in files().items():
        file.write_text(text)
