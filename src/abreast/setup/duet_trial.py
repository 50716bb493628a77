"""Trying whether benchmarks can run as duets, and writing the answer into the config."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from abreast.comparison import Progress, compare
from abreast.config.flags import Request
from abreast.config.settings import make_plan
from abreast.errors import AbreastError, InputError, Interrupted
from abreast.model.report import Report
from abreast.system.files import write_atomically

_SECONDS_FOR_A_FIRST_TRIAL = 180.0
_ROUNDS = 4  # The fewest that show a wait, and two rounds at a time.


def against_itself(request: Request, rounds: int, settings: Mapping[str, object], progress: Progress) -> Report:
    """The working tree on both sides, or the one revision that the request names."""
    here = "." if make_plan(request).repository else "./"
    twice = [*request.revisions, here][:1] * 2
    settings = {**request.settings, **settings}
    return compare(replace(request, revisions=twice, same=True, rounds=rounds, settings=settings, out=None), progress)


def adopt_duets(config: Path, names: list[str], progress: Progress) -> Iterator[str]:
    """For a config that has just been written. Whatever goes wrong leaves it valid."""
    request = Request(config.parent, config=config, only=names, settings={"deadline": _SECONDS_FOR_A_FIRST_TRIAL})
    try:
        trial = against_itself(request, _ROUNDS, {"measure": "duet"}, progress)
        if trial.sampling and (unread := trial.sampling.unread) and not trial.sampling.signal:
            _write_key(config, unread, "read", "auto")
            yield from (
                f'{name} prints figures of {harness}, and so is given read = "auto".'
                for name, harness in unread.items()
            )
            trial = against_itself(request, _ROUNDS, {"measure": "duet"}, progress)
    except AbreastError as error:
        yield f"The benchmarks could not be tried: {error}"
        return
    if trial.sampling and trial.sampling.signal:
        raise Interrupted(trial.sampling.signal)
    obstacles = obstacles_in(request, trial)
    if safe := [name for name, obstacle in obstacles.items() if not obstacle]:
        write_duet(config, safe)
        yield f'Safe as duets, which decide far sooner, and so given measure = "duet": {", ".join(safe)}.'
    broken = {failure.benchmark: failure.message for failure in trial.failures if not failure.flaky}
    for name, obstacle in obstacles.items():
        if name in broken:
            yield f"The benchmark {name} does not work ({broken[name]}). Mend it, then run `abreast doctor`."
        elif obstacle:
            yield f"No duet for {name}: {obstacle}."


def obstacles_in(request: Request, trial: Report) -> dict[str, str | None]:
    """By name, why each benchmark is not safe as a duet. It is safe, None, only if every case of it is."""
    found: dict[str, str | None] = {}
    pairs = {row.benchmark: row.pairs for row in trial.rows if not row.secondary and row.pairs}
    for case in make_plan(request).cases:
        found[case.name] = found.get(case.name) or _obstacle(trial, case.label, pairs.get(case.label, 0))
    return found


def _obstacle(trial: Report, label: str, pairs: int) -> str | None:
    failure = next((one for one in trial.failures if one.benchmark in (label, None)), None)
    if trial.sampling and label in trial.sampling.unfit_for_duet and (not failure or failure.in_duet):
        return trial.sampling.unfit_for_duet[label]
    if failure:
        return f"it failed: {failure.message}"
    if any("gpu" in run.context.machine for run in trial.runs):
        return "this machine has an accelerator, which the sides might share"
    return None if pairs >= _ROUNDS else "too few rounds of it ran to tell"


def write_duet(path: Path, names: Collection[str]) -> None:
    _write_key(path, names, "measure", "duet")


def _write_key(path: Path, names: Collection[str], key: str, value: str) -> None:
    """Sets it on these benchmarks, and keeps the rest of the file as it is."""
    written = path.read_bytes()
    mark, body = (written[:3], written[3:]) if written.startswith(b"\xef\xbb\xbf") else (b"", written)
    has_crlf = b"\r\n" in body
    try:
        document: Any = tomlkit.parse(body.decode().replace("\r\n", "\n"))
    except ValueError:
        raise InputError(
            f'{path} is not UTF-8, so it is left alone; set {key} = "{value}" on {", ".join(names)}'
        ) from None
    config = document["tool"]["abreast"] if "abreast" in document.get("tool", ()) else document
    for table in config.get("benchmark", ()):
        if table["name"] in names:
            table[key] = value
    text = tomlkit.dumps(document)
    write_atomically(path, mark + (text.replace("\n", "\r\n") if has_crlf else text).encode())
