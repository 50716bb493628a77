"""Each promise in the README has tests that hold it."""

import re
import shutil

from paths import ROOT
from projects import PRINT_COST

HELD_BY = {
    "Noise": [
        "test_at_most_one_harmless_suite_in_a_hundred_fails",
        "test_three_pairs_on_a_machine_with_two_speeds_pass",
    ],
    "A pass": [
        "test_a_slowdown_of_half_seldom_passes_however_few_the_pairs",
        "test_a_pass_says_how_much_could_hide_and_a_key_tightens_that",
    ],
    "A change": [
        "test_a_head_that_fails_on_three_runs_in_ten_fails_the_gate",
        "test_one_wrong_answer_is_not_forgiven",
        "test_a_benchmark_that_only_head_skips_fails",
    ],
    "Each side": ["test_a_fixed_path_into_the_working_tree_stops_the_run", "test_a_warm_cache_gives_the_cold_verdict"],
    "A pull request": ["test_no_edit_of_the_config_hides_a_slowdown"],
    "`compare` only": ["test_compare_only_reads_the_repository"],
}


def test_every_promise_has_its_tests():
    section = (ROOT / "README.md").read_text().partition("## What it promises\n\n")[2].partition("\n\n")[0]
    promises = re.findall(r"^- (.*)", section, re.MULTILINE)
    assert [promise[: len(start)] for promise, start in zip(promises, HELD_BY, strict=True)] == list(HELD_BY)
    tests = {name for path in ROOT.glob("tests/**/test_*.py") for name in re.findall(r"def (\w+)", path.read_text())}
    assert {name for names in HELD_BY.values() for name in names} <= tests


def test_compare_only_reads_the_repository(project, tmp_path):
    def contents(root):
        return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    project.change({"cost": "100", "staged": "1"}, {"cost": "200"})
    project.write({"staged": "2", "untracked": "3"})
    project.git("add", "staged")
    project.write({"staged": "4"})
    before = shutil.copytree(project.root, tmp_path / "before")
    assert project.compare("main", "--merge", "--build", "touch product", *PRINT_COST).code == 1
    assert contents(project.root) == contents(before)
