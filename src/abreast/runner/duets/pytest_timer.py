"""Putting pytest-benchmark on the CPU clock, with a plugin that notes what that clock misses."""

import json
import os
from dataclasses import replace
from pathlib import Path

from abreast.runner.filters import with_pytest_options
from abreast.system.files import remove
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation

_MODULE = "abreast_pytest_hook"


def _install_plugin(runner: CaseRunner) -> None:
    """By an entry point, since `-p` would make pytest fail if the command sets a PYTHONPATH of its own."""
    folder, code = _plugin_folder(runner), Path(__file__).with_name("pytest_hook.py").read_bytes()
    if (module := folder / f"{_MODULE}.py").exists() and module.read_bytes() == code:
        return  # Another round may be reading it.
    (record := folder / f"{_MODULE}-1.dist-info").mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_MODULE}\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[pytest11]\n{_MODULE} = {_MODULE}\n")
    module.write_bytes(code)


def with_process_timer(step: Invocation, runner: CaseRunner) -> Invocation:
    _install_plugin(runner)
    remove(_notes(runner))
    earlier = step.env.get("PYTHONPATH", runner.environment.env.get("PYTHONPATH"))
    added = {
        "PYTHONPATH": os.pathsep.join(filter(None, [earlier, str(_plugin_folder(runner))])),
        "ABREAST_PYTEST_NOTES": str(_notes(runner)),
    }
    return with_pytest_options(replace(step, env={**step.env, **added}), runner, "--benchmark-timer=time.process_time")


def missed_by_timer(runner: CaseRunner) -> dict[str, float] | None:
    """The share of each test's time, in the run that has just ended. None if the plugin did not run."""
    try:
        return dict(map(json.loads, _notes(runner).read_bytes().splitlines()))
    except (OSError, ValueError):
        return None


def _plugin_folder(runner: CaseRunner) -> Path:
    return runner.scratch / "pytest"


def _notes(runner: CaseRunner) -> Path:
    return runner.output.with_suffix(".missed")
