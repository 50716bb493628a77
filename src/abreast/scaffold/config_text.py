"""The text of a first abreast.toml."""

from collections import Counter

import tomlkit

from abreast.scaffold.harnesses import Findings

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
    seen: Counter[str] = Counter()
    for found in findings.benchmarks:
        seen[found.name] += 1
        name = found.name + (f"-{seen[found.name]}" if seen[found.name] > 1 else "")
        lines += ["", "[[benchmark]]", f"name = {_string(name)}", f"run = {_string(found.run)}"]
        lines += [f'read = "auto"  # The figures of {found.harness}.'] if found.harness else []
    return "\n".join(lines) + "\n" + ("" if findings.benchmarks else f"\n{_EXAMPLE}")


def _string(text: str) -> str:
    return tomlkit.string(text.encode(errors="replace").decode()).as_string()
