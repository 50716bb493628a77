"""Reading a store's files. A damaged file is reported and skipped; one in a newer format stops the job."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Protocol, TypeVar

import msgspec

from abreast.errors import InputError
from abreast.history.store.layout import ACCEPTED, FORMAT, KINDS, MARKER, RunEntry, entry_of, one_of_each
from abreast.history.store.store import Store
from abreast.model.run import SCHEMA, Run
from abreast.system.secrets import masked_bytes

_MOST_NAMED = 5  # A judgement.


class StoredRun(Run, kw_only=True):
    failing: list[int] | None = None  # Which of its series failed the gate, if it was judged.
    gate_passed: bool | None = None  # A gate judged it, and passed it. Older files do not say.


class Acceptance(msgspec.Struct, kw_only=True):
    """From `commit` on, the series that match have a new level, which is intended."""

    schema: int = SCHEMA
    match: str
    metric: str = "*"
    testbed: str | None = None
    commit: str | None
    time: str
    reason: str
    up_to: float | None = None  # The largest loss that is intended. Otherwise the runs of `commit` show it.


class _Version(msgspec.Struct):
    schema: int = SCHEMA
    format: int = FORMAT


class _Versioned(Protocol):
    schema: int


T = TypeVar("T", bound=_Versioned)


class Documents:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._damaged: dict[str, str] = {}
        self._names = store.names()
        parsed = {name: entry_of(name) for name in self._names if name.partition("/")[0] in KINDS}
        unique = one_of_each(filter(parsed.get, parsed)).values()
        self.entries: list[RunEntry] = [entry for name in unique if (entry := parsed[name])]
        misnamed = [name for name, entry in parsed.items() if not entry]
        self._damaged |= dict.fromkeys(misnamed, "its name is not that of a run")
        for _ in self.each([MARKER, *misnamed[:_MOST_NAMED]], _Version):
            pass  # Reading them raises if the format is newer.

    def each(self, names: Sequence[str], shape: type[T]) -> Iterator[tuple[str, T]]:
        for name, content in self.store.read(names):
            try:
                document = msgspec.json.decode(masked_bytes(content.removeprefix(b"\xef\xbb\xbf")), type=shape)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                    self._refuse_if_newer(name, msgspec.json.decode(content, type=_Version))
                self._damaged.setdefault(name, str(error))
                continue
            self._refuse_if_newer(name, document)
            if getattr(document, "series", True):
                yield name, document
            else:
                self._damaged[name] = "it has no series"

    def acceptances(self) -> list[Acceptance]:
        """Return the acceptances, oldest first."""
        names = sorted(name for name in self._names if name.startswith(f"{ACCEPTED}/"))
        return [acceptance for _, acceptance in self.each(names, Acceptance)]

    def warnings(self) -> list[str]:
        named = [
            f"{name} in {self.store.where} is damaged ({fault}), and was skipped. Restore or remove it."
            for name, fault in self._damaged.items()
        ]
        more = len(named) - _MOST_NAMED
        return named[:_MOST_NAMED] + ([f"{more:,} more files there are damaged."] if more > 0 else [])

    def _refuse_if_newer(self, name: str, document: _Versioned) -> None:
        versions = [("format", getattr(document, "format", FORMAT), FORMAT), ("schema", document.schema, SCHEMA)]
        for word, found, known in versions:
            if found > known:
                raise InputError(
                    f"{name} in {self.store.where} has {word} {found}, which is newer than the {word} {known} that "
                    "this release reads; upgrade abreast"
                )
