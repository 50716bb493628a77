"""What a change to the config itself means for the verdicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from abreast.model.report import Row, Side, Verdict
from abreast.model.run import ANY_METRIC, Series, label
from abreast.verdict.decide import blank_row
from abreast.verdict.policy import Policy


@dataclass(frozen=True)
class ConfigDiff:
    """Cases by label, against base's config."""

    changed: Collection[str] = ()  # The new ones too.
    new: Collection[str] = ()
    dropped: Sequence[tuple[str, dict[str, str]]] = ()
    dropping_fails: bool = False

    def amend(self, rows: list[Row], heads: Sequence[Side], policy: Policy, testbed: str | None) -> None:
        """Every side runs head's config, so a command that the change has broken fails on base too."""
        for row in rows:
            if row.verdict == Verdict.STILL_BROKEN and row.benchmark in self.changed:
                row.verdict = Verdict.BROKEN
                row.reason = f"{row.reason}; on base too, but this change adds or alters it in the config"
        for name, params in self.dropped if self.dropping_fails else ():
            series = Series(name=name, params=params, metric=ANY_METRIC, better="lower")
            for head in heads:
                row = blank_row(series, policy.terms(series, [name]), policy, head.name, label(name, params))
                row.verdict, row.reason, row.testbed = Verdict.REMOVED, "this change drops it from the config", testbed
                rows.append(row)

    def warnings(self, base: str) -> list[str]:
        names = [label(*case) for case in self.dropped]
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        return (
            [f"The config on {base} also has {listed}, which this one lacks."]
            if names and not self.dropping_fails
            else []
        )
