"""A small language of numbers, names, + - * / ^ and a few functions. It is parsed, and never run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

from abreast.errors import InputError

_LONGEST = 500
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., float]] = {
    ("abs", 1): abs,
    ("sqrt", 1): math.sqrt,
    ("log2", 1): math.log2,
    ("min", 2): min,
    ("max", 2): max,
}

Compiled = Callable[[Mapping[str, float]], float]


class Formula:
    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        if len(text) > _LONGEST:
            raise InputError(f"the formula is longer than the limit of {_LONGEST} characters; split it")
        # Every name becomes n0, n1 and so on, so that one in backticks may be anything, and `in` is no keyword.
        numbered = re.sub(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\()", self._numbered, text).replace("^", "**")
        try:
            self._compiled = self._compile(ast.parse(" ".join(numbered.split()), mode="eval").body)
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            raise InputError(
                f"{text!r} is not a formula; use numbers, names (in backticks if they have spaces), + - * / ^, "
                "brackets, abs, sqrt, log2, min and max"
            ) from None

    def __call__(self, values: Mapping[str, float]) -> float:
        """NaN where it has no value, as on division by zero."""
        try:
            return self._compiled(values)
        except (ArithmeticError, ValueError):
            return math.nan

    def _numbered(self, found: re.Match[str]) -> str:
        self.names.append(found[1] or found[2])
        return f"n{len(self.names) - 1}"

    def _compile(self, node: ast.expr) -> Compiled:
        match node:
            case ast.Constant(value=int() | float() as value):
                number = float(value)
                return lambda _: number
            case ast.Name(id=name) if name[1:].isdigit() and int(name[1:]) < len(self.names):
                return operator.itemgetter(self.names[int(name[1:])])
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                function, operands = _OPERATORS[type(op)], [node.left, node.right]
            case ast.UnaryOp(op=sign) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [node.operand]
            case ast.Call(func=ast.Name(id=name), keywords=[]) if (name, len(node.args)) in _FUNCTIONS:
                function, operands = _FUNCTIONS[name, len(node.args)], node.args
            case _:
                raise ValueError
        parts = [self._compile(operand) for operand in operands]
        return lambda values: function(*(part(values) for part in parts))
