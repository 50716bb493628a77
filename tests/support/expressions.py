"""The `${{ }}` language of GitHub Actions, as far as abreast's workflows use it."""

import json
import re

_TOKEN = re.compile(r"\s*('(?:[^']|'')*'|&&|\|\||[!=]=|[!(),]|[\w.-]+)")
_PLACE = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_OPERATORS = {"&&": "and", "||": "or", "!": "not", "true": "True", "false": "False", "null": "None"}


def evaluate(expression, contexts, *, failed=False):
    def look_up(path):
        top, *rest = path.split(".")
        value = contexts[top]
        for key in rest:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    functions = {
        "always": lambda: True,
        "cancelled": lambda: False,
        "success": lambda: not failed,
        "format": lambda form, *values: form.format(*map(as_text, values)),
        "toJSON": json.dumps,
        "fromJSON": json.loads,
    }
    words = []
    for token in _TOKEN.findall(expression):
        if token.startswith("'"):
            words.append(repr(token[1:-1].replace("''", "'")))
        elif token[0].isalpha() and token not in (*functions, *_OPERATORS):
            words.append(f"look_up({token!r})")
        else:
            words.append(_OPERATORS.get(token, token))
    return eval(" ".join(words), {"look_up": look_up, **functions})


def holds(condition, contexts, *, failed):
    """Without a function that asks for the status, a condition also needs all to have gone well."""
    condition = _PLACE.sub(r"\1", str(condition))
    is_about_status = re.search(r"(always|cancelled)\(\)", condition)
    return bool((is_about_status or not failed) and evaluate(condition, contexts, failed=failed))


def filled(value, contexts):
    if isinstance(value, dict):
        return {key: filled(item, contexts) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if (whole := _PLACE.match(value)) and whole.end() == len(value):
        return evaluate(whole[1], contexts)
    return _PLACE.sub(lambda found: as_text(evaluate(found[1], contexts)), value)


def as_text(value):
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)
