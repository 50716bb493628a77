"""What counts as a secret, and how text is masked and escaped."""

import base64
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.system.secrets import LineMasker, masked
from abreast.system.streams import as_json, escape_ci_commands

TOKEN = "ghp_madeUp7kQ2xZ9rT4vB8nW1yC6dF3hJ5"
KEY = "-----BEGIN MADE-UP KEY-----\nbWFkZSB1cCBrZXkgbGluZSBvbmU\nc2Vjb25kIGxpbmU=\n-----END MADE-UP KEY-----"


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "npm_token", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "SECRET_KEY_BASE", "DB_PASS", "HF_TOKEN_2"],
)
def test_names_of_secrets(monkeypatch, name):
    monkeypatch.setenv(name, "swordfish")
    assert masked("it is swordfish.") == "it is ***."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("EOS_TOKEN", "128009"),
        ("TOKENIZERS_PARALLELISM", "disabled"),
        ("PASSWORD_FILE", "secrets.txt"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/dev/null"),
        ("A_TOKEN", "short"),
    ],
)
def test_settings_that_only_look_like_secrets(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert masked(f"{value}/insert") == f"{value}/insert"


def test_a_secret_that_is_cut_wrapped_or_encoded(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    assert masked(f"got '{TOKEN[:14]}...{TOKEN[-13:]}'") == "got '***...***'"
    assert masked(textwrap.fill(TOKEN, 18)) == "***\n***"
    assert masked(base64.b64encode(TOKEN.encode()).decode()) == "***"


def test_a_secret_of_several_lines(monkeypatch):
    monkeypatch.setenv("SSH_PRIVATE_KEY", KEY)
    assert masked(KEY) == masked(json.dumps(KEY))[1:-1] == "***"
    assert masked(textwrap.indent(KEY.replace("\n", "\r\n"), "> ")) == "\r\n".join(["> ***"] * 4)


def test_of_an_address_only_the_secret_part_is_masked(monkeypatch):
    monkeypatch.setenv("CI_REPOSITORY_URL", "https://gitlab-ci-token:j0bT0kenValue@git.example/group/project.git")
    monkeypatch.setenv("ABREAST_WEBHOOK_URL", "https://chat.example/services/T1/x9Kq2LmZ7pW4vB8n")
    assert (
        masked("https://git.example/group/project/-/jobs/1 j0bT0kenValue")
        == "https://git.example/group/project/-/jobs/1 ***"
    )
    assert masked("POST /services/T1/x9Kq2LmZ7pW4vB8n to chat.example") == "POST /services/T1/*** to chat.example"
    assert masked("postgres://bench:unlisted@db/x") == "postgres://bench:***@db/x"


def test_numbers_are_not_damaged(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "123456")
    monkeypatch.setenv("A_TOKEN", "key-0123456789012345")
    assert masked("0.123456 1234567 0.0123456789012345 pin 123456.") == "0.123456 1234567 0.0123456789012345 pin ***."


@given(st.integers(1, len(TOKEN) - 1), st.sampled_from('\n\t\r"\\'))
def test_json_stays_valid(cut, separator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEPLOY_TOKEN", TOKEN)
        text = json.loads(masked(json.dumps(TOKEN[:cut] + separator + TOKEN[cut:])))
    assert "***" in text


@pytest.mark.parametrize("size", [1, 4, 7])
def test_a_secret_that_comes_in_chunks(monkeypatch, size):
    monkeypatch.setenv("ABREAST_TOKEN", "hunter2hunter")
    masker, text = LineMasker(), b"a hunter2hunter\n\xff hunter2hunter"
    parts = [masker.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert b"".join(parts) + masker.flush() == b"a ***\n\xff ***"


@given(st.lists(st.sampled_from([":", "::", "#", "##", "[", "vso", " ", "\n", "\r", "x"])).map("".join))
def test_no_workflow_command_is_left(text):
    for safe in (escape_ci_commands(text), as_json([text])):
        assert not any(
            line.lstrip().startswith("::") or "##[" in line or "##vso[" in line for line in safe.splitlines()
        )
    assert json.loads(as_json([text])) == [text]
