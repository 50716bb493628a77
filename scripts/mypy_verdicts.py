"""A mypy plugin that lets one module alone set verdicts and the exit code.

The report's types are frozen, which rules out assignment. This rules out making one elsewhere, or copying one with
another verdict.
"""

from collections.abc import Callable

from mypy.plugin import FunctionContext, Plugin
from mypy.types import Instance, Type, get_proper_type

DECIDER = "abreast.verdict.decide"
TYPES = {f"abreast.model.report.{name}" for name in ("Report", "Row", "Geomean", "Testbed")}
FIELDS = {"verdict", "gates", "fails", "passed", "exit_code", None}  # None stands for **keywords.


def check(context: FunctionContext, *, is_copy: bool) -> Type:
    result = get_proper_type(context.default_return_type)
    is_ours = isinstance(result, Instance) and result.type.fullname in TYPES
    sets_verdict = not is_copy or not FIELDS.isdisjoint(context.arg_names[-1])
    if is_ours and sets_verdict and context.api.tree.fullname != DECIDER:  # type: ignore[attr-defined]
        context.api.fail(f"Only {DECIDER} may set a verdict or the exit code", context.context)
    return context.default_return_type


class Verdicts(Plugin):
    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        if fullname in TYPES or fullname == "msgspec.structs.replace":
            return lambda context: check(context, is_copy=fullname not in TYPES)
        return None


def plugin(version: str) -> type[Plugin]:
    return Verdicts
