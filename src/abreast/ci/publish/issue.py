"""One issue for a suite that fails on a branch."""

from itertools import islice

from abreast.ci.forges.forge import Forge
from abreast.ci.publish.failures import compares_one_push, failure_keys, unresolved_keys
from abreast.ci.publish.marker import marked, own_posts
from abreast.config.schema import PublishTable
from abreast.model.report import Report
from abreast.report.comment import LARGEST_COMMENT, Links, comment
from abreast.system.streams import one_line

_CLOSED_TO_SEARCH = 200  # A judgement.
_MOST_KEYS = 4000  # A judgement. The keys must leave room for the report in the issue's body.
_KEY_BYTES = 9  # With its comma.


def issue_title(report: Report, links: Links, branch: str | None) -> str:
    """Return the title. It has no benchmark names, as a title cannot be escaped."""
    failed = any(row.fails for row in report.rows) or any(mean.fails for mean in report.geomeans)
    title = "Performance regression" if failed else "Performance could not be measured"
    return one_line(f"{title}{f' on {branch}' if branch else ''} ({links.suite})").replace("@", "@\u2060")[:250]


def update_issue(
    forge: Forge, report: Report, links: Links, scope: str, title: str, settings: PublishTable
) -> str | None:
    """Open, update or close the issue, and return what was done. Edits notify nobody, so changes get a comment too."""
    found = own_posts(forge.issues(is_open=True), forge.author(), scope)
    found = found or own_posts(islice(forge.issues(is_open=False), _CLOSED_TO_SEARCH), forge.author(), scope)
    last = found[-1] if found else None
    known = set(last.facts.get("alarms", "").split(",")) - {""} if last else set()
    alarms = set(sorted(failure_keys(report))[:_MOST_KEYS])
    unresolved = set(sorted(unresolved_keys(known, report))[:_MOST_KEYS])
    text = comment(report, links, LARGEST_COMMENT - _KEY_BYTES * len(unresolved))
    body = marked(text, scope=scope, alarms=",".join(sorted(unresolved)))
    if last is None or not last.post.is_open:
        if alarms - known:
            forge.add_issue(title, body, settings.issue_labels)
            return "Opened an issue"
        if last and unresolved != known:
            forge.edit_issue(last.post, marked(last.text, scope=scope, alarms=",".join(sorted(unresolved))))
        return f"Issue {last.post.id} was closed, and nothing new has failed" if last and alarms else None
    if not alarms and (unresolved or not known or compares_one_push(report)):
        return None
    if alarms - known or not alarms:
        forge.comment_on_issue(last.post, marked(comment(report, links), scope=scope))
    close = settings.close_issue and not alarms
    body = body if alarms else marked(last.text, scope=scope)
    forge.edit_issue(last.post, body, title=title if alarms else None, close=close)
    return f"{'Closed' if close else 'Updated'} issue {last.post.id}"
