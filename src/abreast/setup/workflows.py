"""The workflow files for each CI service."""

import json
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import jinja2

from abreast.setup.source import InstallSource

_BRANCH_EVENTS = ("merge", "schedule", "manual", "called")


@dataclass(frozen=True)
class WorkflowOptions:
    service: str
    events: Collection[str]
    source: InstallSource
    branch: str
    home: PurePosixPath  # The config's folder within the repository.
    runner: Sequence[str]  # The labels of the project's own machines. None are given for hosted runners.
    languages: Collection[str]


def workflow_files(options: WorkflowOptions) -> dict[str, str]:
    """Return the text of each workflow file, by its path from the top of the repository."""
    events = set(options.events)
    for_pull_requests, for_branch = events & {"pull-request", "comment"}, events & set(_BRANCH_EVENTS)
    match options.service:
        case "github":
            files = {
                ".github/workflows/abreast.yml": for_pull_requests and "github.yml",
                ".github/workflows/abreast-forks.yml": "pull-request" in events and "github-forks.yml",
                ".github/workflows/abreast-branch.yml": for_branch and "github-branch.yml",
                ".github/workflows/abreast-tidy.yml": "tidy" in events and "github-tidy.yml",
            }
        case "gitea" | "forgejo":
            files = {f".{options.service}/workflows/abreast.yml": "gitea.yml"}
        case "gitlab":
            files = {".gitlab/abreast.yml": "gitlab.yml"}
        case _:
            files = {"Jenkinsfile": "Jenkinsfile"}
    return {path: _rendered(template, options) for path, template in files.items() if isinstance(template, str)}


def _rendered(template: str, options: WorkflowOptions) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("abreast.setup"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        # The templates are full of braces.
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
    )
    environment.filters |= {"yaml": json.dumps, "shell": shlex.quote, "groovy": _groovy}
    return environment.get_template(f"{template}.j2").render(
        vars(options),
        home=str(options.home),
        # Stored timings are worth comparing with only on a machine that stays the same.
        stores=bool(options.runner) and bool({"merge", "schedule"} & set(options.events)),
    )


def _groovy(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
