"""Choosing between base's config and head's, so that a change cannot alter the gate that judges it.

The config that judges is taken whole. Only `OWN_KEYS` and added cases come from head, so a new key needs no code here.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from abreast.config.cases import Case
from abreast.config.differences import altered_keys
from abreast.config.schema import Config
from abreast.config.version import ConfigVersion
from abreast.errors import AbreastError
from abreast.model.diagnostics import Diagnostic, warning
from abreast.model.numbers import some_of

# Head's own, as they bear only on what a job costs.
OWN_KEYS = ("durations", "slots")
# These stay base's when a label accepts head's config, as they say which label does that and who is told.
_NEVER_ACCEPTED = ("ci", "publish")
_MOST_KEYS_NAMED = 12  # A judgement.


@dataclass(frozen=True)
class ConfigChange:
    """The config before and after a change, and the one that judges it."""

    base: ConfigVersion
    head: ConfigVersion
    judge: ConfigVersion  # Base's, head's or a revision's.
    source: str  # "base", "head" or that revision.
    commit: str | None = None  # Where the gate's other files are read. None for the working tree.
    how_to_accept: str = ""
    accepted_by: str | None = None  # The label.
    base_fault: str | None = None  # Why base's config does not load.

    @property
    def is_heads_own(self) -> bool:
        return self.judge is self.head

    @property
    def config(self) -> Config:
        """The config that applies."""
        own, theirs = self.head.config, self.judge.config
        if self.is_heads_own:
            kept = _NEVER_ACCEPTED if self.accepted_by else ()
            return replace(own, **{key: getattr(self.base.config, key) for key in kept})
        names = {table.name for table in theirs.benchmark}
        tables = [*theirs.benchmark, *(table for table in own.benchmark if table.name not in names)]
        return replace(theirs, benchmark=tables, **{key: getattr(own, key) for key in OWN_KEYS})

    @property
    def cases(self) -> list[Case]:
        """The judge's cases, and those that head adds. One that head drops is not run, as it is reported removed."""
        own = {case.label: case for case in self.head.cases}
        dropped = {case.label for case in self.base.cases} - own.keys()
        theirs = {case.label: case for case in self.judge.cases if case.label not in dropped}
        return list((own | theirs).values())

    @property
    def diagnostics(self) -> list[Diagnostic]:
        if self.base_fault:
            text = f"This change is judged by its own config, as base's does not load: {self.base_fault}"
            return [warning("base-config", text)]
        keys = altered_keys(self.base, self.head, ignored=OWN_KEYS)
        return [self.warning_about(f"the config ({some_of(keys, _MOST_KEYS_NAMED)})")] if keys else []

    def warning_about(self, what: str) -> Diagnostic:
        """Return the warning that the change alters a part of the gate, which says whose version applies."""
        if self.accepted_by:
            whose = f"Its own version applies, as it has the label {self.accepted_by}"
        elif self.source == "head":
            whose = "Its own version applies"
        else:
            whose = f"The version on {self.source} applies. To accept this change's own, {self.how_to_accept}"
        return warning("gate-altered", f"This change alters {what}. {whose}.")


@contextmanager
def explaining_errors(change: ConfigChange | None) -> Iterator[None]:
    """Add to an error that head's config was set aside, which may be its cause."""
    try:
        yield
    except AbreastError as error:
        found: Sequence[Diagnostic] = change.diagnostics if change and not change.is_heads_own else ()
        error.args = ("\n".join([str(error), *(one.text for one in found if one.text not in str(error))]),)
        raise
