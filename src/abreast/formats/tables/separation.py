"""Separating records that share their name and parameters, but are not repeats."""

from collections.abc import Collection, Hashable, Sequence

from abreast.formats.collector import param_text
from abreast.formats.identity import distinguishing
from abreast.formats.labels import labels_of
from abreast.formats.parameters import is_chosen, is_parameter
from abreast.formats.tables.fields import flattened, is_bookkeeping, is_named_like_a_result
from abreast.formats.tables.table import TITLE, Record, plain


def further_params(
    records: Sequence[Record], keys: Sequence[Hashable], taken: Collection[str]
) -> dict[int, dict[str, str]]:
    """Return, by place, the fields that separate records of one key. Those `taken` are not considered."""
    excluded = set(map(plain, taken))
    # A title is whatever line stands above a table, so it may be a log's, with a time or a count in it.
    written = list(dict.fromkeys(record.title for record in records))
    titles = dict(zip(written, labels_of(written), strict=True))
    is_candidate: dict[str, bool] = {}

    def facts(place: int) -> dict[str, str]:
        record = records[place]
        found = {TITLE: titles[record.title]} if TITLE not in excluded else {}
        for field, value in flattened(record.fields):
            if field not in is_candidate:
                is_taken = not excluded.isdisjoint([plain(field), plain(field.partition(".")[0])])
                is_result = is_named_like_a_result(field) and not is_chosen(field)
                is_candidate[field] = not (is_taken or is_result or is_bookkeeping(field))
            if is_candidate[field] and value is not None and (not isinstance(value, list) or _is_shape(value)):
                found[field] = param_text(value)
        return found

    def is_telling(field: str, values: list[str]) -> bool:
        return all(values) if field == TITLE else is_parameter(field, values)

    return distinguishing(keys, facts, is_telling)


def _is_shape(items: list[object]) -> bool:
    """Return whether a list may be a parameter. One with fractions holds measurements."""
    return not any(isinstance(item, float | dict) for item in items)
