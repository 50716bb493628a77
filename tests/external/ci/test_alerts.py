"""A failure on a branch alerts once: by an issue, by mail through a real SMTP server, and in a chat."""

import email
import email.policy
import json
import socket
import ssl
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from ci_jobs import Shell, made_report, publisher
from github_server import GitHubServer
from msgspec.structs import replace
from projects import Project
from stage.events import actions_job
from stage.github import WRITE_TOKEN
from stage.loopback import Reply, Service

from abreast.ci.forges import http
from abreast.model.report import Verdict

COMMIT, PASSWORD = "a1" * 20, "correct horse"
FINE, SLOW, SLOWER = {"parse": 0.0, "dump": 0.0}, {"parse": 0.2, "dump": 0.0}, {"parse": 0.2, "dump": 0.3}
pytestmark = [
    pytest.mark.filterwarnings("ignore:Session.login_data is deprecated"),
    pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS"),
]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(http, "pause", lambda seconds: None)


@pytest.fixture
def publish(monkeypatch, capfd, project):
    return publisher(Shell(monkeypatch, capfd), project.root)


class Mailbox:
    def __init__(self):
        self.messages, self.logins, self.answers = [], [], []

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login.login.decode())
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.answers:
            return self.answers.pop(0)
        self.recipients = envelope.rcpt_tos
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server(project, tmp_path, security="starttls", more=""):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box = Mailbox()
    box.env = {"SSL_CERT_FILE": str(tmp_path / "authority.pem"), "ABREAST_SMTP_PASSWORD": PASSWORD}
    options = {
        "starttls": {"tls_context": context, "require_starttls": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
        "none": {"auth_require_tls": False},
    }[security]
    server = Controller(
        box,
        "127.0.0.1",
        port,
        server_hostname="localhost",
        ready_timeout=60,
        authenticator=box.authenticate,
        auth_required=True,
        **options,
    )
    table = f'to = ["a@example.org", "B <b@example.org>"]\nfrom = "ci@example.org"\nhost = "127.0.0.1"\nport = {port}\n'
    project.write({"abreast.toml": f"[publish.mail]\n{table}{more}"})
    server.start()
    try:
        yield box
    finally:
        server.stop()


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_arrives_over_tls_with_a_login(project, publish, tmp_path, security):
    name = "<b>é</b>\r\nBcc: c@example.org =?utf-8?q?=0D=0AX-Extra:_1?="
    with mail_server(project, tmp_path, security, f'security = "{security}"') as box:
        result = publish(made_report({name: 0.2}, COMMIT, branch="main"), box.env)
    (message,) = box.messages
    assert (result.code, box.logins, box.recipients) == (1, ["ci@example.org"], ["a@example.org", "b@example.org"])
    assert message["Subject"].startswith("[performance on main] Failed: <b>é</b>")
    assert (message["Bcc"], message["X-Extra"], "\n" in message["Subject"]) == (None, None, False)
    assert "20.0% slower" in message.get_body(["plain"]).get_content()
    assert "&lt;b&gt;é" in message.get_body(["html"]).get_content()
    assert "<b>é" not in message.get_body(["html"]).get_content()
    attached = {part.get_filename(): part.get_content() for part in message.iter_attachments()}
    assert attached.keys() == {"report.html", "report.md", "report.json"}
    assert json.loads(attached["report.json"])["rows"][0]["name"] == name
    assert PASSWORD not in result.out + result.err


@pytest.mark.parametrize(
    ("security", "changed", "complaint"),
    [
        ("none", {}, "STARTTLS"),
        ("starttls", {"SSL_CERT_FILE": "/dev/null"}, "not trusted"),
        ("starttls", {"ABREAST_SMTP_PASSWORD": "another one"}, "refused the login"),
    ],
)
def test_mail_is_never_sent_unprotected(project, publish, tmp_path, security, changed, complaint):
    with mail_server(project, tmp_path, security) as box:
        result = publish(made_report(SLOW, COMMIT), box.env | changed, "--exit-zero")
    assert (result.code, box.messages, bool(box.logins)) == (3, [], "login" in complaint)
    assert complaint in result.out


def test_mail_that_failed_is_tried_again_the_next_night(project, publish, tmp_path):
    with mail_server(project, tmp_path) as box:
        box.answers = ["554 No", "451 Later"]
        counts = [publish(made_report(SLOW, COMMIT), box.env) and len(box.messages) for _ in range(3)]
    assert counts == [0, 1, 1]


def test_every_run_can_be_mailed(project, publish, tmp_path):
    with mail_server(project, tmp_path, more="every_run = true") as box:
        for _ in range(2):
            assert publish(made_report(FINE, COMMIT), box.env).code == 0
    assert len(box.messages) == 2


def test_one_regression_alerts_once_though_each_night_has_a_fresh_clone(project, monkeypatch, capfd, tmp_path):
    project.commit({})
    unsure = made_report(SLOW, COMMIT)
    first, *others = unsure.rows
    unsure = replace(unsure, rows=[replace(first, verdict=Verdict.INCONCLUSIVE, fails=False), *others], passed=True)
    nights = [FINE, SLOW, SLOW, unsure, SLOW, SLOWER, SLOW, FINE, SLOW]
    alerted = []
    with Service() as chat:
        for night, report in enumerate(nights):
            project.git("clone", "-q", project.root, clone := tmp_path / f"night{night}")
            env = {"ABREAST_WEBHOOK_URL": f"{chat.url}/hook", "ABREAST_CACHE_DIR": str(clone / ".cache")}
            report = made_report(report, COMMIT) if isinstance(report, dict) else report
            assert publisher(Shell(monkeypatch, capfd), clone)(report, env, "--exit-zero").code == 0
            alerted += [night] * (len(chat.calls) - len(alerted))
    assert alerted == [1, 5, 8]
    assert Project(clone).git("status", "--porcelain", "--untracked-files=no") == ""


def test_a_chat_message_mentions_nobody_and_its_address_stays_secret(publish):
    with Service() as chat:
        env = {"ABREAST_WEBHOOK_URL": f"{chat.url}/services/T0/very-secret"}
        report = made_report({"<!channel> @everyone & `x`": 0.2} | {"n" * 900 + str(n): 0.2 for n in range(50)}, COMMIT)
        chat.fail("POST", "very-secret", Reply(500, "rollup_error"))
        failed = publish(report, env)
        assert len(chat.calls) == 1
        chat.fail("POST", "very-secret", Reply(429, "", {"Retry-After": 1}))
        sent = publish(report, env)
    text = chat.calls[-1].body["text"]
    assert len(chat.calls) == 3
    assert len(text) < 2000
    assert "&lt;!channel&gt;" in text
    assert "@everyone" not in text
    assert "very-secret" not in failed.out + failed.err + sent.out


def test_a_dry_run_prints_every_alert_and_records_none(project, publish, tmp_path):
    with mail_server(project, tmp_path) as box, Service() as chat:
        env = box.env | {"ABREAST_WEBHOOK_URL": chat.url} | actions_job(tmp_path, "schedule", {}, COMMIT)
        result = publish(made_report(SLOW, COMMIT), env, "--dry-run")
    assert all(words in result.out for words in ("Would open", "Subject: [performance on main]", '{"text": '))
    assert (box.messages, chat.calls, project.git("for-each-ref")) == ([], [], "")


def test_one_issue_is_opened_and_then_updated(project, publish, tmp_path):
    project.write({"abreast.toml": '[publish]\nissue_labels = ["slow"]\nclose_issue = true\n'})
    with GitHubServer() as github:

        def night(changes, event="schedule"):
            env = actions_job(tmp_path, event, {}, COMMIT, server=github.url) | {"GITHUB_TOKEN": WRITE_TOKEN}
            assert publish(made_report(changes, COMMIT), env, "--exit-zero").code == 0
            return [issue["state"] for issue in github.issues], len(github.comments)

        assert night(FINE) == night(SLOW, "workflow_dispatch") == ([], 0)
        github.fail("POST", "/issues", Reply(504), after_doing_it=True)
        assert night(SLOW) == night(SLOW) == (["open"], 0)
        assert night(SLOWER) == night(SLOWER) == (["open"], 1)
        issue = github.issues[0]
        assert (issue["title"], issue["labels"]) == ("Performance regression on main (performance)", ["slow"])
        assert "`dump`" in issue["body"].partition("<details>")[0]
        issue["state"] = "closed"
        assert night(SLOWER) == night(FINE) == (["closed"], 1)
        assert night(SLOW) == (["closed", "open"], 1)
        assert night(FINE) == night(FINE) == (["closed", "closed"], 2)


def test_a_bad_mail_address_stops_no_other_channel(project, publish):
    project.write({"abreast.toml": '[publish.mail]\nto = ["nobody"]\nfrom = "ci@example.org"\nhost = "127.0.0.1"\n'})
    with Service() as chat:
        result = publish(made_report(SLOW, COMMIT), {"ABREAST_WEBHOOK_URL": f"{chat.url}/hook"})
    assert "should hold addresses" in result.out + result.err
    assert len(chat.calls) == 1
