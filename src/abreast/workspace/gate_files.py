"""The files that judge a change beside the config: its limits, and baselines that are kept in the repository."""

from collections.abc import Sequence
from pathlib import Path

from abreast.config.limits import limits_text, parse_limits
from abreast.model.diagnostics import Diagnostic, problem
from abreast.workspace.project import Project


def limits_that_judge(project: Project, path: Path, diagnostics: list[Diagnostic]) -> str:
    """Return the text of the limits, and warn if the change alters them. A file that it adds is used as it is."""
    change, configs = project.config_change, project.committed
    theirs = configs.text_at(change.commit, path) if change and change.commit and configs else None
    if not change or theirs is None:
        return limits_text(path)
    own = limits_text(path) if path.exists() else ""
    if own.split() != theirs.split():
        parse_limits(own, path)  # It would stop every job after the merge.
        diagnostics.append(change.warning_about(f"the limits in {path.name}"))
    return theirs


def altered_baselines(project: Project, paths: Sequence[Path]) -> list[Diagnostic]:
    """Return a problem for each baseline, a file or a folder, that the change's commits alter."""
    change, repository = project.config_change, project.repository
    if not (change and change.commit and repository):
        return []
    altered = ("diff-tree", "-r", "--name-only", change.commit, "HEAD", "--")
    text = "This change alters {}, which is what it is judged against. To accept that, {}."
    return [
        problem("baseline-altered", text.format(path, change.how_to_accept))
        for path in paths
        if repository.git.maybe(*altered, f":(literal){path.absolute()}")
    ]
