"""The text of a first abreast.toml."""

import tomlkit

from abreast.setup.harnesses import Findings

_GUESS = "# Only its name suggests that this is a benchmark. Read it before you run it."
_EXAMPLE = """# No benchmark was found. Name a command here, and the gate times it:
# [[benchmark]]
# name = "parse"
# run = "./parse big.json"
# read = "auto"  # Only if it prints figures of its own, as Google Benchmark does.
"""


def config_text(findings: Findings, default_branch: str | None) -> str:
    top = {
        "default_branch": default_branch,
        "build": " && ".join(findings.builds),
        "python": " ".join(findings.python),
    }
    lines = ["# Try it with `abreast compare --same HEAD HEAD`. Every key is in abreast's docs/config.md."]
    lines += [f"{key} = {_string(value)}" for key, value in top.items() if value]
    lines += ['threshold = "3%"  # The smallest change that counts.', 'budget = "10m"  # The most time for measuring.']
    for found in findings.benchmarks:
        table = ["[[benchmark]]", f"name = {_string(found.name)}", f"run = {_string(found.run)}"]
        table += [f'read = "auto"  # The figures of {found.harness}.'] if found.harness else []
        lines += ["", _GUESS] if found.is_guess else [""]
        lines += table if found.is_enabled else [f"# {line}" for line in table]
    return "\n".join(lines) + "\n" + ("" if findings.benchmarks else f"\n{_EXAMPLE}")


def _string(text: str) -> str:
    return tomlkit.string(text.encode(errors="replace").decode()).as_string()
