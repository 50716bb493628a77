"""Reporting a failure on a branch once: by an issue, by mail and in a chat."""

import json
import os
from collections.abc import Callable, Iterator, Set
from functools import cached_property

from abreast.ci.context import CiContext
from abreast.ci.forges.http import Api
from abreast.ci.publish import chat, mail
from abreast.ci.publish.failures import AlertLog, compares_one_push, failure_keys, unresolved_keys
from abreast.ci.publish.issue import issue_title, update_issue
from abreast.config.schema import MailTable
from abreast.errors import AbreastError, JobError
from abreast.model.report import Report
from abreast.report.comment import Links, comment
from abreast.report.email import email_text


def has_mail_or_chat(context: CiContext) -> bool:
    return bool(context.config.publish.mail or os.environ.get(chat.VARIABLE))


class Alerts:
    def __init__(self, report: Report, context: CiContext, links: Links, store: str | None, dry_run: bool) -> None:
        self._report, self._context, self._links = report, context, links
        self._store, self._dry_run, self._say = store, dry_run, context.say
        self._branch = context.job.branch or (report.origin and report.origin.branch) or None
        suffix = " by push" if compares_one_push(report) else ""
        self._scope = f"{links.suite} on {self._branch or 'any branch'}{suffix}"
        self._reported: dict[str, Set[str]] = {}
        self._log_error: AbreastError | OSError | None = None

    def channels(self, *, has_forge: bool) -> Iterator[tuple[str, Callable[[], None]]]:
        settings = self._context.config.publish
        if has_forge and settings.issue:
            yield "issue", self._issue
        if table := settings.mail:
            yield "mail", lambda: self._once("mail", lambda: self._mail(table), always=table.every_run)
        if url := os.environ.get(chat.VARIABLE, "").strip():
            yield "chat message", lambda: self._once("chat", lambda: self._chat(url))
        if self._reported and not self._dry_run:
            yield "record of the alert", self._save_log

    def _issue(self) -> None:
        title = issue_title(self._report, self._links, self._branch)
        settings = self._context.config.publish
        if not self._dry_run:
            if done := update_issue(self._context.forge, self._report, self._links, self._scope, title, settings):
                self._say(f"{done}.")
        elif failure_keys(self._report):
            self._say(f"Would open or update the issue {title!r}:\n\n{comment(self._report, self._links)}")

    def _once(self, channel: str, send: Callable[[], None], *, always: bool = False) -> None:
        """Send if there is a new failure. If sending fails, nothing is recorded, so the next run tries again."""
        if always:
            send()
            return
        known = self._log.reported.get(channel, set()) if self._log else set()
        if (failures := failure_keys(self._report)) - known:
            send()
        else:
            self._say(f"No {channel}: {'this failure was reported before' if failures else 'it passed'}.")
        self._reported[channel] = unresolved_keys(known, self._report)

    def _mail(self, settings: MailTable) -> None:
        message = mail.compose(self._report, self._links, self._branch, settings)
        if self._dry_run:
            attached = ", ".join(str(part.get_filename()) for part in message.iter_attachments())
            headers = "\n".join(f"{name}: {message[name]}" for name in ("From", "To", "Subject"))
            text = email_text(self._report, self._links)
            self._say(f"Would mail, through {settings.host}:\n\n{headers}\nAttached: {attached}\n\n{text}")
            return
        refused = mail.send(message, settings)
        self._say(f"Mailed {message['To']}." + (f" The server refused {', '.join(refused)}." if refused else ""))

    def _chat(self, url: str) -> None:
        message = chat.chat_message(self._report, self._links, self._branch)
        if self._dry_run:
            self._say(f"Would send to the chat webhook:\n\n{json.dumps(message, ensure_ascii=False)}")
        else:
            Api("the chat webhook", url, {}, self._say).create("", message, has_arrived=None)
            self._say("Sent the chat message.")

    @cached_property
    def _log(self) -> AlertLog | None:
        """The log of earlier alerts, or None if it cannot be read: alerting twice is better than not alerting."""
        try:
            return AlertLog(self._context.archive(self._store).stores[0], self._scope)
        except (AbreastError, OSError) as error:
            self._log_error = error
            return None

    def _save_log(self) -> None:
        if self._log:
            self._log.save(self._reported)
        elif any(self._reported.values()):
            raise JobError(f"the next run will alert again, as the store cannot be read: {self._log_error}")
