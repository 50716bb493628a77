"""Explaining from existing profiles, and writing explanations to files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from abreast.errors import InputError
from abreast.explain.changes import SourceDiff, between_commits
from abreast.explain.profile_diff import ProfileDiff
from abreast.explain.profilers.files import read_folder, read_profile
from abreast.explain.result import ExplainResult
from abreast.model.explanation import Explanation
from abreast.model.report import Side
from abreast.report.flames import flame_graph
from abreast.system.git import Git
from abreast.system.outputs import clear_outputs, is_ours, require_ours, write_output
from abreast.system.repository import Repository
from abreast.system.streams import as_json
from abreast.workspace.slots import cache_folder

_RESULT = "explanation.json"


def explain_files(
    base: Sequence[Path], head: Sequence[Path], sample_time: float | None, diff: str | None
) -> ExplainResult:
    """Compare existing profiles. Several of one side are treated as repeated runs."""
    if same := {path.resolve() for path in base} & {path.resolve() for path in head}:
        raise InputError(f"{min(same)} is on both sides; name base's profile and head's")
    sides = [[read_folder(path) if path.is_dir() else read_profile(path) for path in paths] for paths in (base, head)]
    if sample_time:
        sides = [[one if one.unit == "s" else one.in_seconds(sample_time) for one in side] for side in sides]
    units = {profile.unit: path for profile, path in zip(sides[0] + sides[1], [*base, *head], strict=True)}
    if len(units) > 1:
        found = " and ".join(f"{path} has {'times' if unit == 's' else unit}" for unit, path in units.items())
        raise InputError(f"{found}; profile both sides in the same way")
    names = [Side(name=os.fsencode(paths[0]).decode(errors="replace")) for paths in (base, head)]
    profile_diff = ProfileDiff(sides[0], sides[1], _source_diff(diff) if diff else None)
    explanation = profile_diff.explanation(names[1].name, names[1].name, None)
    if explanation.unit == "samples":
        explanation.notes.append("Say what one sample stands for, as in --sample-time 10ms, to get times.")
    if explanation.runs == 1 and explanation.unit != "instructions":
        explanation.notes.append("One profile of each side gives no estimate of noise, and both must do equal work.")
    return ExplainResult.of([explanation], names, [])


def _source_diff(revisions: str) -> SourceDiff:
    if (repository := Repository.containing(Git(Path.cwd()))) is None:
        raise InputError(f"{Path.cwd()} is not in a git repository, so --diff has nothing to compare; run it in one")
    base, dots, head = revisions.partition("..")
    commits = [repository.resolve(name or "HEAD") for name in ([base, head.removeprefix(".")] if dots else [base])]
    if head.startswith("."):
        commits[0] = repository.merge_base(commits[1], base or "HEAD")
    return between_commits(repository.git, *commits)


def folder_for(out: Path | None) -> Path:
    """Prepare and return the output folder. The default is outside the working tree, which is one of the sides."""
    default = cache_folder() / "explain" / hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()[:12]
    clear_outputs((out or default) / _RESULT)
    require_ours((out or default) / "flame.svg")
    return out or default


def write_explained(explained: ExplainResult, folder: Path) -> None:
    paths = write_flame_graphs(explained.explanations, folder)
    explained.flame_graphs = [os.fsencode(path).decode(errors="replace") for path in paths]
    write_output(folder / _RESULT, f"{as_json(explained)}\n")


def write_flame_graphs(explanations: Sequence[Explanation], folder: Path) -> list[Path]:
    clear_outputs(*filter(is_ours, [folder / "flame.svg", *folder.glob("flame-[0-9].svg")]))
    graphs = list(filter(None, map(flame_graph, explanations)))
    paths = [folder / (f"flame-{place + 1}.svg" if place else "flame.svg") for place in range(len(graphs))]
    for path, graph in zip(paths, graphs, strict=True):
        write_output(path, graph)
    return paths
