"""A placeholder's value reaches a command as one word, in any quoting context."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abreast.config.templates import to_argv
from abreast.errors import InputError

SHOW = "printf '[%s]'"
# Each script prints the value in brackets.
SCRIPTS = [
    f"{SHOW} {{v}}",
    f'{SHOW} "{{v}}"',
    f"{SHOW} '{{v}}'",
    f": \"it's\" 'a \"quote' \\'; {SHOW} {{v}}",
    f'printf %s "$({SHOW} {{v}})"',
    f"printf %s \"$({SHOW} '{{v}}')\"",
    f'x=`{SHOW} {{v}}`; printf %s "$x"',
    f"# don't cache {{v}}\n{SHOW} {{v}}",
    f": $((1 << 2)) a#'b' $#; {SHOW} '{{v}}'",
    f'{SHOW} "${{unset:-{{v}}}}"',
    f"(case x in x) {SHOW} {{v}};; esac)",
    'x=$(cat <<EOF\n[{v}]\nEOF\n); printf %s "$x"',
    "x=$(cat <<'THE END'\n[{v}]\nTHE END\n); printf %s \"$x\"",
    'x=$(cat <<-EOF # it\'s indented\n\t[{v}]\n\tEOF\n); printf %s "$x"',
    f": <<'A' <<B\nit's $(exit\nA\n\"\nB\n{SHOW} {{v}}",
    "sh -c 'printf \"[%s]\" {v}'",
    "env -i /bin/sh -ec \"printf '[%s]' '{v}'\"",
    'bash -o pipefail -c "printf [%s] {v}"',
]
HOSTILE = "a b; exit 9 $(exit 9) `exit 9` 'q\" \\ * $HOME\nEOF\nabreast_end\n{v}"


def printed(command, value, shell="sh"):
    argv = to_argv(command, {"v": value})
    return subprocess.run([shell, *argv[1:]], capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_value_is_one_word(script, shell):
    for value in (HOSTILE, "", "plain"):
        assert printed(script, value, shell) == f"[{value}]"


@settings(max_examples=150)
@given(st.text(st.sampled_from("a '\"\\$`(){}#\n;*é<"), max_size=10), st.sampled_from(SCRIPTS))
def test_any_value_is_one_word(value, script):
    assert printed(script, value) == f"[{value}]"


def test_a_script_in_a_list_is_filled_as_a_script():
    assert printed(["sh", "-c", f"{SHOW} {{v}}"], HOSTILE) == f"[{HOSTILE}]"
    assert to_argv(["./x", "-c", "{v}"], {"v": "a b"}) == ["./x", "-c", "a b"]


def test_the_rest_of_the_script_keeps_its_meaning():
    script = "v=kept; printf '%s|' {v} ${v} '{other}'; cat <<'EOF'\n$v `x` \\\nEOF"
    assert printed(script, "a b") == "a b|kept|{other}|$v `x` \\\n"


def test_arithmetic_takes_numbers_only():
    assert printed("echo $(( ({v} + 1) * 2 ))", "20") == "42\n"
    with pytest.raises(InputError, match="not a number"):
        to_argv("echo $(({v}))", {"v": "a[$(exit 9)]"})
