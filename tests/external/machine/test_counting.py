"""Instruction counts, pinning, and what else the machine was doing."""

import shutil

import pytest

needs_valgrind = pytest.mark.skipif(
    not (shutil.which("valgrind") and shutil.which("cc")), reason="needs Valgrind and cc"
)
LOOP = "int main(void) { for (volatile int i = 0; i < %d; i++); }"


@needs_valgrind
def test_one_percent_more_instructions_is_caught_in_a_child_process(project):
    project.change({"a.c": LOOP % 5_000_000}, {"a.c": LOOP % 5_050_000})
    result = project.compare(
        "--measure", "instructions", "--threshold", "0.5%", "--build", "cc a.c", "--", "./a.out; true"
    )
    row = result.row
    assert (result.code, row["metric"], row["unit"], row["evidence"], row["pairs"]) == (
        1,
        "instructions",
        "count",
        "exact",
        5,
    )
    assert row["change"] == pytest.approx(0.01, rel=0.1)
