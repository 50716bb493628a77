"""Keeping one visible comment for each suite on a pull request."""

from collections.abc import Sequence

from abreast.ci.forges.forge import Forge
from abreast.ci.forges.http import ServiceError
from abreast.ci.publish.marker import Marked, is_among, marked, own
from abreast.model.job import as_number


class Thread:
    """A suite's comments on one pull request."""

    def __init__(self, forge: Forge, number: int, scope: str) -> None:
        self._forge, self._number, self._scope = forge, number, scope
        found = own(forge.comments(number), forge.author(), scope)
        self._visible: Sequence[Marked] = [one for one in found if "outdated" not in one.facts]

    def has_newer_than(self, commit: str, run: int | None, head: str) -> bool:
        """`head` is where the pull request is now."""
        if not self._visible:
            return False
        facts = self._visible[-1].facts
        if (reported := facts.get("commit", "")) == commit:
            return run is not None and (as_number(facts.get("run")) or 0) > run
        if head in (commit, reported):
            return head == reported
        order = self._forge.commits(self._number)
        return not (reported in order and commit in order and order.index(reported) < order.index(commit))

    def write(self, text: str, commit: str, run: int | None, *, in_place: bool) -> str:
        body = marked(text, scope=self._scope, commit=commit, run=run)
        edited = in_place and bool(self._visible) and self._edit(self._visible[-1], body)
        if not edited:
            self._forge.add_comment(self._number, body, lambda: is_among(body, self._forge.comments(self._number)))
        # Also in place there can be older ones, from two first runs at one moment.
        for older in self._visible[:-1] if in_place else self._visible:
            self._retire(older)
        return "Edited the comment" if edited else "Commented"

    def _edit(self, comment: Marked, body: str) -> bool:
        """False if someone has just deleted it."""
        try:
            self._forge.edit_comment(self._number, comment.post, body)
        except ServiceError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _retire(self, comment: Marked) -> None:
        text = comment.text
        if not self._forge.hide_comment(comment.post):
            text = f"<details><summary>Outdated: there is a newer report below</summary>\n\n{text}\n\n</details>"
        self._edit(comment, marked(text, **{**comment.facts, "outdated": 1}))
