"""One issue for a suite that fails on a branch."""

from collections.abc import Set
from itertools import islice

from abreast.ci.forges.forge import Forge, Post
from abreast.ci.publish.alarms import alarms_of, is_of_one_push, still_standing
from abreast.ci.publish.marker import is_among, marked, own
from abreast.config.schema import PublishTable
from abreast.model.report import Report
from abreast.report.comment import LARGEST_COMMENT, Links, comment
from abreast.system.streams import one_line

_CLOSED_TO_SEARCH = 200
_MOST_KEYS = 4000
_KEY_BYTES = 9


def issue_title(report: Report, links: Links, branch: str | None) -> str:
    """No benchmark's name is in it, as a title cannot be escaped."""
    failed = any(row.fails for row in report.rows) or any(mean.fails for mean in report.geomeans)
    title = "Performance regression" if failed else "Performance could not be measured"
    return one_line(f"{title}{f' on {branch}' if branch else ''} ({links.suite})").replace("@", "@\u2060")[:250]


def keep_issue(
    forge: Forge, report: Report, links: Links, scope: str, title: str, settings: PublishTable
) -> str | None:
    """Returns what was done. Edits notify nobody, so only news is said in a comment."""
    found = own(forge.issues(is_open=True), forge.author(), scope) or own(
        islice(forge.issues(is_open=False), _CLOSED_TO_SEARCH), forge.author(), scope
    )
    last = found[-1] if found else None
    known = set(last.facts.get("alarms", "").split(",")) - {""} if last else set()
    alarms, standing = _kept(alarms_of(report)), _kept(still_standing(known, report))
    text = comment(report, links, LARGEST_COMMENT - _KEY_BYTES * len(standing))
    body = marked(text, scope=scope, alarms=",".join(sorted(standing)))
    if last is None or not last.post.is_open:
        if alarms - known:
            forge.add_issue(title, body, settings.issue_labels, lambda: is_among(body, forge.issues(is_open=True)))
            return "Opened an issue"
        if last and standing != known:
            forge.edit_issue(last.post, marked(last.text, scope=scope, alarms=",".join(sorted(standing))))
        return f"Issue {last.post.id} was closed, and nothing new has failed" if last and alarms else None
    if not alarms and (standing or not known or is_of_one_push(report)):
        return None
    if alarms - known or not alarms:
        _say_on(forge, last.post, comment(report, links), scope)
    close = settings.close_issue and not alarms
    forge.edit_issue(
        last.post, body if alarms else marked(last.text, scope=scope), title=(alarms and title) or None, close=close
    )
    return f"{'Closed' if close else 'Updated'} issue {last.post.id}"


def _kept(keys: Set[str]) -> set[str]:
    """As many as leave room for the report."""
    return set(sorted(keys)[:_MOST_KEYS])


def _say_on(forge: Forge, issue: Post, text: str, scope: str) -> None:
    body = marked(text, scope=scope)
    forge.comment_on_issue(issue, body, lambda: is_among(body, forge.issue_comments(issue)))
