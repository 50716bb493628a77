"""Logs of begin and end rows, as tt-metal's device profiler writes: each zone's duration, and spans across cores."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from abreast.formats.collector import Collector
from abreast.formats.identity import distinguishing
from abreast.formats.read_options import Events
from abreast.formats.tables.grids import csv_rows
from abreast.formats.tables.table import has_headings, plain
from abreast.formats.text import Source
from abreast.model.patterns import matches
from abreast.model.spelling import did_you_mean

_TT_TIME = "time[cycles since reset]"
_TT_SPANS = {"kernel span": "*-KERNEL", "firmware span": "*-FW"}
_PARAM_NAMES = {"pcie slot": "slot", "risc processor type": "risc"}
_IS_END = dict.fromkeys(["begin", "start", "zone_start", "b"], False) | dict.fromkeys(["end", "zone_end", "e"], True)
_MOST_ZONES = 100_000  # A judgement.


@dataclass
class _Columns:
    width: int
    headings: list[str]
    zone: int
    phase: int
    time: int
    chip: list[int]
    thread: list[int]
    launch: list[int]
    file: list[int]


def detect(source: Source) -> bool:
    return has_headings(source, _TT_TIME, "zone name")


def read(source: Source, results: Collector) -> None:
    from abreast.formats.events.zones import Unpaired, Zone, report_zones

    spec = results.options.events or Events()
    rows = csv_rows(source)
    title, columns = _find_columns(source, rows, spec)
    if arch := re.search(r"ARCH: *(\w+)", title):
        results.machine(gpu=arch[1])
    rate = re.search(r"MHz\]?\s*[:=]\s*(\d+(?:\.\d+)?)", title)
    mhz = spec.mhz or (float(rate[1]) if rate else None)
    if not mhz and not results.options.unit:
        raise source.error("the log gives no clock rate; set mhz under read.events, or the unit of its times", line=1)

    zones = []
    places = [*columns.chip, *columns.thread]
    gathered = _gather(source, rows, columns)
    keys = list(gathered)
    # Zones in different source files can share a name. Folders and line numbers change from build to build.
    files = distinguishing([key[: 2 + len(places)] for key in keys], lambda n: {"file": keys[n][-1].rpartition("/")[2]})
    for number, (key, (times, launches)) in enumerate(gathered.items()):
        params = {_PARAM_NAMES.get(columns.headings[c], columns.headings[c]): key[n + 2] for n, c in enumerate(places)}
        params |= files.get(number, {})
        zones.append(Zone(key[0], params, dict(list(params.items())[: len(columns.chip)]), times, launches))
    if not zones:
        raise source.no_results("the log has no begin or end row; check that the profiler was on")
    for pattern in (spec.spans or {}).values():
        if not any(matches(pattern, zone.name) for zone in zones):
            results.warnings.append(f"No zone matches the span {pattern!r}.")
    try:
        report_zones(zones, _TT_SPANS if spec.spans is None else spec.spans, mhz, results)
    except Unpaired as fault:
        line = _line_of(source, spec, fault.zone.name, list(fault.zone.params.values())[: len(places)], fault.time)
        where = ", ".join(f"{key} {value}" for key, value in fault.zone.params.items()) or "only thread"
        remedy = "run the program again, to its end"
        raise source.error(f"the zone {fault.zone.name} ({where}) {fault}; {remedy}", line) from None


def _find_columns(source: Source, rows: Iterator[tuple[int, list[str]]], spec: Events) -> tuple[str, _Columns]:
    """Return the text above the headings, and the columns."""

    def find(given: Sequence[str] | str | None, *usual: str) -> list[int]:
        names = [plain(name) for name in ([given] if isinstance(given, str) else given or ())]
        for name in names:
            if name not in headings:
                raise source.error(f"no column is headed {name!r}; {did_you_mean(name, headings)}", line)
        return [headings.index(name) for name in (usual if given is None else names) if name in headings]

    title = ""
    for line, cells in rows:  # noqa: B007 (`find` uses it)
        headings = [plain(cell) for cell in cells]
        if plain(spec.zone or "zone name") in headings:
            break
        title = f"{title} {','.join(cells)}"[-10_000:]
    else:
        raise source.no_results(f"no column is headed {spec.zone or 'zone name'!r}; set zone under read.events")
    phase = find(spec.phase, "zone phase", "type") or find("phase")
    time = find(spec.time, _TT_TIME) or find("time")
    thread = find(spec.thread, "core_x", "core_y", "risc processor type")
    launch = find(spec.launch, "run id", "run host id", "trace id", "trace id counter")
    width = max(place for place, heading in enumerate(headings) if heading) + 1
    zone = find(spec.zone, "zone name")[0]
    chip, file = find(spec.chip, "pcie slot"), find(None, "source file")
    return title, _Columns(width, headings, zone, phase[0], time[0], chip, thread, launch, file)


def _gather(
    source: Source, rows: Iterator[tuple[int, list[str]]], columns: _Columns
) -> dict[tuple[str, ...], tuple["array[int]", "array[int]"]]:
    """Return two arrays for each zone and thread: each row's time, doubled and plus one for an end, and its launch."""
    # One column is taken twice, so that there is a tuple even with no other.
    key_of = itemgetter(columns.zone, *[columns.zone, *columns.chip, *columns.thread, *columns.file])
    launch_of = itemgetter(columns.launch[0], *columns.launch) if columns.launch else None
    zones: dict[tuple[str, ...], tuple[array[int], array[int]]] = {}
    as_written: dict[tuple[str, ...], tuple[array[int], array[int]]] = {}
    launches: dict[str, int] = {}
    phases: dict[str, bool | None] = {}
    last_launch, launch = None, 0
    for line, cells in rows:
        if len(cells) < columns.width:
            if len(cells) > 3 or (cells and cells[0].strip().isdigit()):
                raise source.cut_off(line, "the row")
            continue
        if (phase := cells[columns.phase]) not in phases:
            phases[phase] = _IS_END.get(plain(phase))
        if (is_end := phases[phase]) is None:
            continue
        if (zone := as_written.get(key := key_of(cells))) is None:
            if len(as_written) > _MOST_ZONES:
                raise source.error(f"there are more than {_MOST_ZONES:,} zones and threads, which is the limit", line)
            zone = as_written[key] = zones.setdefault(tuple(part.strip() for part in key), (array("q"), array("i")))
        if launch_of and (written := launch_of(cells)) != last_launch:
            last_launch = written
            launch = launches.setdefault(",".join(written).replace(" ", ""), len(launches))
        try:
            zone[0].append(2 * int(cells[columns.time]) + is_end)
        except (ValueError, OverflowError):
            fault = f"the time {cells[columns.time][:40]!r} is not a whole number; use the log as it was written"
            raise source.error(fault, line) from None
        zone[1].append(launch)
    return zones


def _line_of(source: Source, spec: Events, zone: str, place: list[str], time: int) -> int:
    rows = csv_rows(source)
    _, columns = _find_columns(source, rows, spec)
    for line, cells in rows:
        wanted = (columns.zone, *columns.chip, *columns.thread, columns.time)
        if [cells[c].strip() for c in wanted if c < len(cells)] == [zone, *place, str(time)]:
            return line
    return 1
