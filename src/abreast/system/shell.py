"""Filling placeholders in a shell script, so that a value is data and never code.

A value with special characters is not pasted into the script. It is assigned to a variable at the start, and its
placeholder becomes a reference. The script is scanned only to spell that reference for the quoting around it, so a
mistake in scanning can give a wrong word, but cannot run anything.
"""

import re
import shlex
from collections.abc import Callable, Mapping

from abreast.errors import InputError

PLACEHOLDER = r"(?<!\$)\{([A-Za-z_][\w-]*)\}"
STARTS_SCRIPT = re.compile(r"(?<![\w.-])(?:ba|da|k|z)?sh(?: +(?:-[\w-]+|pipefail))* +-[a-z]*c +\Z")

_HEREDOC = r"""<<(?!<)(?P<tabs>-?)[ \t]*(?P<end>(?:'[^'\n]*'|"[^"\n]*"|\\?[\w.-])+)"""
_TOKEN = re.compile(rf"{PLACEHOLDER}|\\[^{{]|\$\(\(?|<<<|{_HEREDOC}|.", re.DOTALL)
_END = "abreast_end"
_STRING = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "$(": ")", "(": ")", "$((": ")", "#": "\n"}
# What opens a new context, within each context. "<<" is the body of a here-document, and anything else is code.
_OPENERS = {"'": (), "#": (), '"': ("$(", "$((", "`"), "<<": ("$(", "$((", "`"), "$((": ("(", "$(", "`")}


def fill_script(script: str, values: Mapping[str, str]) -> str:
    """Return the script with each known placeholder filled in as one word."""
    if all(_is_plain(values[name]) for name in re.findall(PLACEHOLDER, script) if name in values):
        return fill(script, values)
    filler = _Filler(values, str)
    body = filler.fill(script)
    return filler.assignments() + body


def fill(text: str, values: Mapping[str, str]) -> str:
    """Fill in a text that no shell reads. Braces around other names stay, as shells, awk and Python need them."""
    return re.sub(PLACEHOLDER, lambda found: values.get(found[1], found[0]), text)


def _is_plain(value: str) -> bool:
    return shlex.quote(value) == value


class _Filler:
    """Fills one script. If it is a string within another script, `escape` protects references from the outer shell."""

    def __init__(self, values: Mapping[str, str], escape: Callable[[str], str]) -> None:
        self._values = values
        self._escape = escape
        self._variables: dict[str, str] = {}  # By value.

    def assignments(self) -> str:
        return "".join(f"{name}={shlex.quote(value)}; " for value, name in self._variables.items())

    def fill(self, script: str, context: str = "") -> str:
        contexts, parts, position = [context], [], 0
        heredocs: list[re.Match[str]] = []
        while token := _TOKEN.match(script, position):
            text, context, before, position = token[0], contexts[-1], script[:position], token.end()
            is_code = context not in _OPENERS
            if context in ("'", "#") and not token[1]:  # Nothing is an escape there.
                text, position = text[0], token.start() + 1
            if token[1] in self._values and context != "#":
                text = self._word(self._values[token[1]], contexts)
            elif text == _CLOSERS.get(context):
                if contexts.pop() == "#":  # The line break is scanned again, as a here-document may follow.
                    text, position = "", token.start()
            elif is_code and STARTS_SCRIPT.search(before[-200:]) and (inner := _STRING.match(script, token.start())):
                text, position = self._nested(inner[0]), inner.end()
            elif is_code and token["end"]:
                heredocs.append(token)
                text = f"<<{token['tabs']}{_END}"
            elif is_code and text == "\n" and heredocs:
                body, position = self._bodies(script, position, heredocs)
                text += body
            elif text in _OPENERS.get(context, _CLOSERS) and (text != "#" or before[-1:] in " \t\n;&|("):
                contexts += [text] * (2 if text == "$((" else 1)
            parts.append(text)
        return "".join(parts)

    def _word(self, value: str, contexts: list[str]) -> str:
        if _is_plain(value):
            return value
        if "$((" in contexts:  # The shell would evaluate the variable's text.
            raise InputError(f"{value!r:.60} is not a number, but is used in a shell's $(( )); correct the value")
        name = self._variables.setdefault(value, f"abreast_value{len(self._variables)}")
        # This is one word both inside double quotes and outside.
        reference = f"${{{name}}}" if contexts[-1] == "<<" else f'${{{name}+"${name}"}}'
        return self._escape(f"'{reference}'" if contexts[-1] == "'" else reference)

    def _nested(self, string: str) -> str:
        """Fill the quoted script of `sh -c`, which gets assignments of its own."""
        quote = string[0]
        special = r'[\\"$`]' if quote == '"' else "(?!)"
        inner = _Filler(self._values, lambda text: self._escape(re.sub(special, r"\\\g<0>", text)))
        body = f"{quote}{inner.fill(string[1:-1])}{quote}"
        return (self._word(inner.assignments(), [""]) if inner._variables else "") + body

    def _bodies(self, script: str, position: int, heredocs: list[re.Match[str]]) -> tuple[str, int]:
        """Fill the here-documents that start at `position`. One with a quoted delimiter becomes one without."""
        parts = []
        while heredocs:
            opening = heredocs.pop(0)
            indent = r"\t*" if opening["tabs"] else ""
            ending = re.compile(rf"^{indent}{re.escape(''.join(shlex.split(opening['end'])))}$\n?|\Z", re.MULTILINE)
            end = ending.search(script, position)
            assert end
            body = script[position : end.start()]
            is_quoted = re.search(r"""['"\\]""", opening["end"])
            parts += [self.fill(re.sub(r"[\\$`]", r"\\\g<0>", body) if is_quoted else body, "<<"), f"{_END}\n"]
            position = end.end()
        return "".join(parts), position


def split_words(text: str) -> list[str]:
    """Split a text as a shell would, without running one."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"{text!r} cannot be split into words ({str(error).lower()}); check its quotes") from None
