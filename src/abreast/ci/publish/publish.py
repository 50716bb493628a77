"""`abreast publish`: send a report wherever it should go. One place that fails stops no other."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from abreast.ci.context import CiContext
from abreast.ci.forges.connect import NoToken
from abreast.ci.forges.forge import State
from abreast.ci.forges.github import GitHub
from abreast.ci.forges.http import Refused
from abreast.ci.publish.alerts import Alerts, has_listeners
from abreast.ci.publish.comments import Thread
from abreast.ci.publish.step_outputs import tell_runner, verdict_word
from abreast.ci.publish.subject import check_is_in, commit_for, job_of_finished_run
from abreast.config.flags import PublishOptions
from abreast.errors import EXIT_NOT_DONE, EXIT_PASSED, InputError, JobError
from abreast.model.report import Report
from abreast.report.comment import Links, comment
from abreast.report.escaping import is_plain_link
from abreast.report.junit import junit
from abreast.report.summary import headline
from abreast.system.streams import one_line

_STATES: dict[str, State] = {"passed": "success", "failed": "failure", "not-done": "error"}
_LONGEST_DESCRIPTION = 140


def publish(report: Report, context: CiContext, options: PublishOptions) -> int:
    if report.shard and report.shard.count > 1:
        raise InputError("the report is of one shard, which says nothing of the suite; join them with `abreast merge`")
    if not (context.job.service or context.job.pull_request) and report.origin and report.origin.pull_request:
        raise InputError(
            f"the report says that it is for a pull request; if so, pass --pull-request {report.origin.pull_request}"
        )
    if not (context.job.service or context.place or has_listeners(context)):
        if not options.dry_run:
            raise InputError(
                "there is nowhere to publish to. Outside CI, name the repository with --forge and --url, "
                "or set up [publish.mail] or ABREAST_WEBHOOK_URL; --dry-run shows what would be sent."
            )
        context.say("There is no mail or chat, and no forge (--forge, --url). A comment would be:\n")
        context.say(comment(report, context.links(None)))
    publisher = _Publisher(report, context, options)
    publisher.send()
    code = EXIT_PASSED if options.exit_zero else report.exit_code
    return code or (EXIT_NOT_DONE if publisher.has_failed else EXIT_PASSED)


def check_renders(report: Report, path: Path) -> None:
    """Figures that abreast would never write, such as a negative count, can pass the schema."""
    try:
        comment(report, Links(""))
        junit(report)
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{path} holds figures that make no sense ({error}); measure again") from None


def following(context: CiContext, claimed: int | None) -> CiContext | None:
    """In a job that follows another's end, the context of that other job. None if there is nothing to do for it."""
    if context.job.event != "finished-run" or context.job.pull_request:
        return context
    forge = context.forge
    job = job_of_finished_run(context.job, forge, claimed) if isinstance(forge, GitHub) else None
    if job is None:
        context.say("The run that has finished is not that of an open pull request from a fork; nothing to publish.")
    return replace(context, job=job) if job else None


def set_status(context: CiContext, commit: str, state: State, description: str) -> None:
    link = context.job.link if is_plain_link(context.job.link) else None
    context.forge.set_status(commit, context.status_name, state, _short(description), link)


def announce(context: CiContext, state: State, description: str) -> None:
    """A status that no verdict depends on, so that failing to set it stops nothing."""
    job = context.job
    if context.config.publish.status and context.place and (commit := job.head or job.commit):
        try:
            set_status(context, commit, state, description)
        except JobError as error:
            context.say(f"No status was set: {error}")


def _short(description: str) -> str:
    """GitHub refuses characters of four bytes here."""
    text = "".join(char if ord(char) < 0x10000 else "?" for char in one_line(description))
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[: _LONGEST_DESCRIPTION - 3]}..."


class _Publisher:
    def __init__(self, report: Report, context: CiContext, options: PublishOptions) -> None:
        self._report, self._context, self._options = report, context, options
        self._job, self._say = context.job, context.say
        self._commit = commit_for(report, context.job)
        self._links = _with_what_the_report_knows(context.links(self._commit), report, context)
        self._forge_is_closed = context.place is None
        self._is_superseded = False
        self.has_failed = False

    def send(self) -> None:
        settings = self._context.config.publish
        if not self._options.dry_run:
            with self._trying("job summary"):
                tell_runner(self._report, self._links)
        if (number := self._job.pull_request) and settings.comment != "off":
            with self._trying("comment"):
                self._comment(number)
        # A run of some benchmarks says nothing of the suite.
        if settings.status and self._commit and not (self._links.only or self._is_superseded):
            with self._trying("status"):
                self._status(self._commit)
        if self._alerts_apply():
            alerts = Alerts(self._report, self._context, self._links, self._options.store, self._options.dry_run)
            for name, send in alerts.channels(has_forge=not self._forge_is_closed):
                with self._trying(name):
                    send()

    def _comment(self, number: int) -> None:
        if self._options.dry_run:
            self._say(f"Would comment on pull request {number}:\n\n{comment(self._report, self._links)}")
            return
        if self._context.place is None and self._options.token_is_optional:
            self._say("No comment: the job does not say where the repository is; name it with --forge and --url.")
            return
        forge, links = self._context.forge, self._links
        head = forge.pull_request(number).head
        if (commit := self._commit) is None:
            raise InputError("the report names no commit, so it cannot be shown to be the pull request's")
        if self._job.head is None:
            check_is_in(forge, number, commit, head)
        if commit != head:
            links = replace(links, remark="**The pull request has had another push since.**")
        thread = Thread(forge, number, links.suite + (" (some benchmarks)" if links.only else ""))
        if thread.has_newer_than(commit, self._job.run, head):
            self._is_superseded = commit == head
            self._say(f"Pull request {number} has a newer report, which stays.")
            return
        in_place = self._context.config.publish.comment == "edit"
        done = thread.write(comment(self._report, links), commit, self._job.run, in_place=in_place)
        self._say(f"{done} on pull request {number}.")

    def _status(self, commit: str) -> None:
        state, description = _STATES[verdict_word(self._report)], headline(self._report, str)
        what = f"the status {self._context.status_name} of {commit[:12]} to {state}"
        if self._options.dry_run and not self._forge_is_closed:
            self._say(f"Would set {what}: {_short(description)}")
        elif not self._forge_is_closed:
            set_status(self._context, commit, state, description)
            self._say(f"Set {what}.")

    def _alerts_apply(self) -> bool:
        job, origin = self._job, self._report.origin
        if job.pull_request or (origin and origin.pull_request) or job.event == "merge-queue":
            return False
        if self._options.alert is not None:
            return self._options.alert
        default_branch = self._context.config.default_branch or job.default_branch
        return job.event == "schedule" or (job.event != "manual" and default_branch in (None, job.branch))

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Refused, NoToken) as error:
            on_forge = what in ("comment", "status", "issue")
            self._forge_is_closed |= isinstance(error, NoToken) or (what == "comment" and self._job.fork)
            self._say(f"No {what}: {error}. {self._why_refused() if on_forge else ''}".strip())
            # A pull request's token is often meant to be read-only.
            is_expected = self._job.event == "pull-request" and (self._job.fork or isinstance(error, Refused))
            self.has_failed |= not (is_expected or (isinstance(error, NoToken) and self._options.token_is_optional))
        except (JobError, OSError) as error:
            self._say(f"No {what}: {error}")
            self.has_failed = True

    def _why_refused(self) -> str:
        if self._job.fork and self._job.event == "pull-request":
            return "A fork's job cannot write; the report is in this job's summary and log. See Forks in docs/ci.md."
        return "The token needs to write to pull requests, statuses and issues."


def _with_what_the_report_knows(links: Links, report: Report, context: CiContext) -> Links:
    """A link from a pull request's report could lead anywhere, so only one into the repository's own pages is taken."""
    if (origin := report.origin) is None:
        return links
    home = context.place and context.place.url
    is_safe = (
        home and origin.link and origin.link.startswith(f"{home}/") and not {".", "%"} & set(origin.link[len(home) :])
    )
    run = links.run or (origin.link if is_safe or not (origin.pull_request or context.job.pull_request) else None)
    if context.job.service:
        return replace(links, run=run)
    return replace(links, run=run, requester=origin.requester, only=tuple(origin.only))
