"""The result of `abreast explain`."""

import msgspec

from abreast.model.explanation import Explanation, Function
from abreast.model.report import Side
from abreast.model.run import SCHEMA


class ExplainResult(msgspec.Struct, kw_only=True):
    schema: int = SCHEMA
    functions: list[Function]  # Those of all the explanations, largest growth first.
    sides: list[Side]
    explanations: list[Explanation]
    flame_graphs: list[str] = []  # The files that were written.
    warnings: list[str] = []

    @classmethod
    def of(cls, explanations: list[Explanation], sides: list[Side], warnings: list[str]) -> "ExplainResult":
        functions = [
            msgspec.structs.replace(function, benchmark=explanation.benchmark)
            for explanation in explanations
            for function in explanation.functions
        ]
        functions.sort(key=lambda function: -function.growth)
        return cls(functions=functions, sides=sides, explanations=explanations, warnings=warnings)
