"""Keeping one visible comment for each suite on a pull request."""

from collections.abc import Sequence

from abreast.ci.forges.forge import Forge
from abreast.ci.forges.http import ServiceError
from abreast.ci.publish.marker import MarkedPost, marked, own_posts
from abreast.model.job import as_number


class CommentThread:
    """A suite's comments on one pull request."""

    def __init__(self, forge: Forge, number: int, scope: str) -> None:
        self._forge, self._number, self._scope = forge, number, scope
        found = own_posts(forge.comments(number), forge.author(), scope)
        self._visible: Sequence[MarkedPost] = [one for one in found if "outdated" not in one.facts]

    def has_newer_than(self, commit: str, run: int | None, head: str) -> bool:
        """Return whether the visible comment is for a later commit or run. `head` is the latest commit pushed."""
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
            self._forge.add_comment(self._number, body)
        # Even when editing in place there can be older comments, left by two concurrent first runs.
        for older in self._visible[:-1] if in_place else self._visible:
            self._mark_outdated(older)
        return "Edited the comment" if edited else "Commented"

    def _edit(self, comment: MarkedPost, body: str) -> bool:
        """Edit a comment. Return False if it has just been deleted."""
        try:
            self._forge.edit_comment(self._number, comment.post, body)
        except ServiceError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _mark_outdated(self, comment: MarkedPost) -> None:
        text = comment.text
        if not self._forge.hide_comment(comment.post):
            text = f"<details><summary>Outdated: there is a newer report below</summary>\n\n{text}\n\n</details>"
        self._edit(comment, marked(text, **{**comment.facts, "outdated": 1}))
