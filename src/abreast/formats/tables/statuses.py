"""The failure or the skip that a record reports of itself, in a field such as `status`."""

import re
from collections.abc import Collection, Mapping

from abreast.formats.collector import param_text
from abreast.model.run import Outcome

_WORDS = {
    Outcome.SKIPPED: re.compile(r"skip\w*\b"),
    Outcome.TIMEOUT: re.compile(r"timed?[ _-]?out\b"),
    Outcome.ERROR: re.compile(r"(?:error|errored|fail|failed|failure|crash|crashed|killed|aborted|oom)\b"),
}
_STATUSES = ("status", "outcome", "result", "state")
_SUCCESSES = ("ok", "success", "succeeded", "passed")
_NO_ERROR = re.compile(r"none|null|nil|nan?|n/a|no|no errors?|false|ok|success")
_FIELDS = frozenset([*_STATUSES, *_SUCCESSES, "error", "failed", "skipped"])


def outcome_in(text: str) -> Outcome | None:
    """Return the outcome that a text starts by naming, such as `FAILED: too slow`."""
    return next((outcome for outcome, words in _WORDS.items() if words.match(text.lower())), None)


def reported_failure(fields: Mapping[str, object], taken: Collection[str] = ()) -> tuple[Outcome, str] | None:
    """Return the outcome and the reason, unless the record is of a success. The fields `taken` have other roles."""
    for field, value in fields.items():
        if (name := str(field).lower()) not in _FIELDS or name in taken:
            continue
        text = param_text(value).lower()
        outcome = None
        if name in _STATUSES:
            outcome = outcome_in(text)
        elif name in _SUCCESSES:
            outcome = Outcome.ERROR if text in ("false", "no") else None
        elif text[:1].isalpha() and not _NO_ERROR.fullmatch(text):  # A number under `error` is a margin.
            outcome = Outcome.SKIPPED if name == "skipped" else Outcome.ERROR
        if outcome:
            return outcome, f"{field} is {param_text(value)}"
    return None
