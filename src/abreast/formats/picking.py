"""The part of a command's output that is wanted: some of its series, and lines to show beside them."""

from itertools import islice

from abreast.formats.read_options import ReadOptions, listed
from abreast.formats.text import Source
from abreast.model.patterns import matches, users_regex
from abreast.model.run import ANY_METRIC, Series, label
from abreast.model.spelling import did_you_mean

_MOST_SHOWN, _LONGEST_SHOWN = 10, 300


def wanted_series(every: list[Series], hints: ReadOptions, source: Source) -> list[Series]:
    """A case that failed before it named a metric may have been any."""
    names, metrics = listed(hints.only), listed(hints.only_metrics)
    if not (names or metrics):
        return every
    named = [
        one for one in every if not names or any(matches(name, one.name, label(one.name, one.params)) for name in names)
    ]
    if not named:
        known = dict.fromkeys(one.name for one in every)
        raise source.error(f"has no series that `only` names; {did_you_mean(names[0], known)}")
    kept = [
        one for one in named if not metrics or one.metric == ANY_METRIC or any(matches(m, one.metric) for m in metrics)
    ]
    if not kept:
        known = dict.fromkeys(one.metric for one in named)
        raise source.error(f"has no metric that `only_metrics` names; {did_you_mean(metrics[0], known)}")
    return kept


def shown_lines(hints: ReadOptions, source: Source) -> list[str]:
    if not hints.show:
        return []
    pattern = users_regex(hints.show)
    found = (line.strip()[:_LONGEST_SHOWN] for _, line in source.lines() if pattern.search(line))
    return list(islice(found, _MOST_SHOWN))
