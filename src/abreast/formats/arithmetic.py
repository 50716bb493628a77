"""A small language of numbers, names, + - * / ^ and a few functions. It is parsed, and never run as code."""

import ast
import math
import re
from collections.abc import Mapping

from simpleeval import DEFAULT_OPERATORS, InvalidExpression, SimpleEval

from abreast.errors import InputError

_LONGEST = 500
_OPERATORS = {kind: DEFAULT_OPERATORS[kind] for kind in (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub, ast.UAdd)}
_FUNCTIONS = {"abs": abs, "sqrt": math.sqrt, "log2": math.log2, "min": min, "max": max}
_NODES = (ast.Expr, ast.Constant, ast.Name, ast.BinOp, ast.UnaryOp, ast.Call)


class Formula:
    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        if len(text) > _LONGEST:
            raise InputError(f"the formula is longer than the limit of {_LONGEST} characters; split it")
        # Every name becomes n0, n1 and so on, so that one in backticks may be anything, and `in` is no keyword.
        numbered = re.sub(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\()", self._numbered, text).replace("^", "**")
        self._evaluator = SimpleEval(_OPERATORS | {ast.Pow: math.pow}, _FUNCTIONS)
        self._evaluator.nodes = {kind: self._evaluator.nodes[kind] for kind in _NODES}
        try:
            self._tree = ast.parse(" ".join(numbered.split()), mode="eval").body
            self(dict.fromkeys(self.names, math.nan))
        except (InvalidExpression, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            raise InputError(
                f"{text!r} is not a formula; use numbers, names (in backticks if they have spaces), + - * / ^, "
                "brackets, abs, sqrt, log2, min and max"
            ) from None

    def __call__(self, values: Mapping[str, float]) -> float:
        """Return the value, or NaN where there is none, as on division by zero."""
        self._evaluator.names = {f"n{place}": values[name] for place, name in enumerate(self.names)}
        try:
            return math.fsum([self._evaluator.eval(self.text, self._tree)])
        except (ArithmeticError, ValueError):
            return math.nan

    def _numbered(self, found: re.Match[str]) -> str:
        self.names.append(found[1] or found[2])
        return f"n{len(self.names) - 1}"
