"""A script fails when any of its commands does, and otherwise runs as it was written."""

import subprocess

import pytest

from abreast.system.strict_shell import strict_argv


def ran(script):
    done = subprocess.run(strict_argv(script), capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    "script",
    [
        "(exit 7)\necho done",
        "(exit 7); echo done",
        "(exit 7) && echo next\necho done",
        "true && (exit 7) && echo 'a && b'  # A comment.\n\necho done",
        "(exit 7) | cat\necho done",
        "for n in 1 2; do\n  (exit 7) && true\ndone\necho done",
    ],
)
def test_the_first_failure_ends_it(script):
    assert ran(script) == (7, "")


@pytest.mark.parametrize(
    "script",
    [
        "false || true\necho done",
        "false && echo no || true\necho done",
        "if false && true\nthen echo no\nfi\necho done",
        "true &&\n  true &&\\\n  true\necho done",
        "cat <<END | tail -n 1\na && b\ndone\nEND",
        "echo 'a && b\ndone' | tail -n 1",
        "yes done | head -n 1",
        "yes | grep -q y\necho done",
        "case b in a|b) true && echo done;; esac\ntrue",
        r"echo 'no\ndone' | tail -n 1",
        "true && {\n  echo done\n}\ntrue",
    ],
)
def test_a_script_that_works_is_left_alone(script):
    assert ran(script) == (0, "done\n")
