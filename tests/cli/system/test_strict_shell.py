"""A script fails when any of its commands does, and otherwise runs as it was written."""

import subprocess

import pytest

from abreast.config.templates import to_argv


@pytest.fixture(params=["sh", "bash"])
def shell(request):
    return request.param


def ran(script, shell):
    done = subprocess.run(to_argv([shell, "-c", script], {}, strict=True), capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    "script",
    [
        "(exit 7)\necho done",
        "(exit 7); echo done",
        "(exit 7) && echo next\necho done",
        "true && (exit 7) && echo 'a && b'  # A comment.\n\necho done",
        "(exit 7) | cat\necho done",
        "(exit 7) | head -n 1",
        "yes | head -n 0\n(exit 7) | cat\necho done",
        "true | cat\n(exit 7) && true",
        "f() { (exit 7) | cat; echo done; }; f",
        "for n in 1 2; do\n  (exit 7) && true\ndone\necho done",
    ],
)
def test_the_first_failure_ends_it(script, shell):
    assert ran(script, shell) == (7, "")


@pytest.mark.parametrize(
    "script",
    [
        "false || true\necho done",
        '[ -n "" ] && echo no\necho done',
        "false | cat || true\necho done",
        "echo $(yes done | head -n 1)",
        "false && echo no || true\necho done",
        "if false && true\nthen echo no\nfi\necho done",
        "true &&\n  true &&\\\n  true\necho done",
        "cat <<END | tail -n 1\na && b\ndone\nEND",
        "echo 'a && b\ndone' | tail -n 1",
        "yes done | head -n 1",
        "yes | grep -q y\necho done",
        "case b in a|b) true && echo done;; esac\ntrue",
        "true && {\n  echo done\n}\ntrue",
    ],
)
def test_a_script_that_works_is_left_alone(script, shell):
    assert ran(script, shell) == (0, "done\n")


def test_a_pipeline_keeps_the_echo_of_sh():
    assert ran(r"echo 'no\ndone' | tail -n 1", "sh") == (0, "done\n")
