"""Mail, by SMTP over TLS."""

import os
import smtplib
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, getaddresses, make_msgid

from abreast.ci.forges import http
from abreast.ci.forges.http import ServiceError
from abreast.config.schema import MailTable
from abreast.errors import JobError
from abreast.model.report import Report
from abreast.report.comment import Links
from abreast.report.email import email_html, email_text
from abreast.report.html.page import report_html
from abreast.report.markdown import markdown
from abreast.report.summary import headline
from abreast.system.streams import one_line

# The first three are judgements.
_TRIES = 4
_TIMEOUT = 30.0
_LARGEST_ATTACHMENT = 5 * 2**20
_TLS_PORT = 465


def compose(report: Report, links: Links, branch: str | None, settings: MailTable) -> EmailMessage:
    recipients = [settings.to] if isinstance(settings.to, str) else settings.to
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    subject = f"[{links.suite}{f' on {branch}' if branch else ''}] {headline(report, str)}"
    # The mail library decodes =?...?= in a header, which could bring a line break back.
    message["Subject"] = one_line(subject).replace("=?", "= ?")[:250]
    domain = _addresses([settings.sender], "from")[0].rpartition("@")[2]
    _addresses(recipients, "to")
    message["From"], message["To"] = settings.sender, ", ".join(recipients)
    message["Date"], message["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(email_text(report, links))
    message.add_alternative(email_html(report, links), subtype="html")
    for name, kind, content in [
        ("report.html", "text/html", report_html(report)),
        ("report.md", "text/markdown", markdown(report, "all")),
        ("report.json", "application/json", report.to_json()),
    ]:
        if len(data := content.encode()) <= _LARGEST_ATTACHMENT:
            main, sub = kind.split("/")
            message.add_attachment(data, maintype=main, subtype=sub, filename=name, params={"charset": "utf-8"})
    return message


def _addresses(written: list[str], key: str) -> list[str]:
    found = [address for _, address in getaddresses(written)]
    if not found or any(one_line(one) != one for one in written) or not all("@" in one.strip("@") for one in found):
        raise JobError(f"{key} under [publish.mail] should hold addresses such as team@example.org, not {written!r}")
    return found


def send(message: EmailMessage, settings: MailTable) -> list[str]:
    """Send the message, and return the recipients that the server refused while accepting others."""
    tries = 0
    while True:
        server = None
        try:
            server = _log_in(settings)
            return sorted(server.send_message(message))
        except (OSError, UnicodeError) as error:
            tries += 1
            if tries == _TRIES or not _is_transient(error, is_sending=server is not None):
                raise ServiceError(f"{settings.host} did not accept the mail: {_reason(error)}") from None
        finally:
            if server:
                with suppress(OSError):
                    server.quit()
                server.close()
        http.pause(2.0**tries)


def _log_in(settings: MailTable) -> smtplib.SMTP:
    context = ssl.create_default_context()
    implicit_tls = settings.security == "tls" or (settings.security is None and settings.port == _TLS_PORT)
    port = settings.port or (_TLS_PORT if implicit_tls else 587)
    if implicit_tls:
        server: smtplib.SMTP = smtplib.SMTP_SSL(settings.host, port, "localhost", timeout=_TIMEOUT, context=context)
    else:
        server = smtplib.SMTP(settings.host, port, "localhost", timeout=_TIMEOUT)
    try:
        if not implicit_tls:
            server.starttls(context=context)
        if password := os.environ.get("ABREAST_SMTP_PASSWORD", "").strip("\r\n"):
            server.login(settings.user or _addresses([settings.sender], "from")[0], password)
    except BaseException:
        server.close()
        raise
    return server


def _is_transient(error: Exception, *, is_sending: bool) -> bool:
    """Return whether to retry. Not if the connection was lost while sending, as the mail may have been delivered."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code < 500 for code, _ in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return 400 <= error.smtp_code < 500
    return not is_sending and isinstance(error, ConnectionError | TimeoutError | smtplib.SMTPServerDisconnected)


def _reason(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return f"it refused the login ({error.smtp_code}); check user and ABREAST_SMTP_PASSWORD"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); name its authority in SSL_CERT_FILE"
    if isinstance(error, smtplib.SMTPResponseException):
        reply = error.smtp_error
        return f"{error.smtp_code} {reply.decode(errors='replace') if isinstance(reply, bytes) else reply}"
    return "the login is not ASCII" if isinstance(error, UnicodeError) else str(error)
