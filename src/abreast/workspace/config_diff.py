"""How the config that is in use differs from base's."""

from abreast.config.cases import Case, cases_in
from abreast.config.load import parse_config
from abreast.config.settings import Plan
from abreast.errors import InputError
from abreast.verdict.adjustments import ConfigDiff
from abreast.workspace.project import config_at

_OF_A_RUN = ("run", "env", "dir", "build", "setup", "check", "same_output", "read", "timeout")
_OF_EVERY_RUN = ("build", "python", "env", "launcher", "timeout")


def alterations_since(base: str | None, plan: Plan) -> ConfigDiff:
    """None are known where base has no config, or one that does not load."""
    request = plan.request
    if not (base and plan.repository and plan.file.text) or request.command or request.same:
        return ConfigDiff()
    try:
        # Read afresh, since the flags are no part of the change.
        loaded, earlier = parse_config(plan.file.text, plan.file.path), config_at(plan.repository, base, plan.file.path)
        if not (loaded and earlier):
            return ConfigDiff()
        old, new = (
            {one.label: one for one in cases_in(config.benchmark, plan.file, plan.home)}
            for config in (earlier, loaded.config)
        )
    except InputError:
        return ConfigDiff()
    all_differ = any(getattr(earlier, key) != getattr(loaded.config, key) for key in _OF_EVERY_RUN)
    is_whole = not request.only and (request.shard is None or request.shard[0] == 1)
    return ConfigDiff(
        changed={label for label, case in new.items() if all_differ or _differs(case, old.get(label))},
        new=new.keys() - old.keys(),
        dropped=[(case.name, case.params) for label, case in old.items() if is_whole and label not in new],
        dropping_fails=(request.gate_from or plan.config.ci.gate_from or "head") != "head",
    )


def _differs(case: Case, earlier: Case | None) -> bool:
    return earlier is None or any(getattr(case.table, key) != getattr(earlier.table, key) for key in _OF_A_RUN)
