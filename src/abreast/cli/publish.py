"""`abreast publish`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from abreast.cli.options import F, config_option
from abreast.cli.storing import pull_request_option

_KEYS = ("suite", "comment", "forge", "url", "api_url")


def publishing_options(command: F) -> F:
    options = [
        click.option("--suite", metavar="NAME", help="Keeps this suite's comment and status apart from others'."),
        click.option("--comment", type=click.Choice(["edit", "new", "off"]), help="How to comment.  [default: edit]"),
        click.option("--forge", type=click.Choice(["github", "gitea", "forgejo", "gitlab"]), help="The kind of forge."),
        click.option("--url", help="The repository's web page.  [default: from the CI job]"),
        click.option("--api-url", metavar="URL", help="The root of the forge's API.  [default: from the above]"),
        click.option(
            "--alert/--no-alert", default=None, help="Issue, mail and chat.  [default: on the default branch]"
        ),
        click.option("--store", help="The history's store, which remembers what was mailed and sent to the chat."),
        click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
        click.option("--exit-zero", is_flag=True, help="Exit with 0 whatever the verdict, if everything was sent."),
        config_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def publishing_keys(flags: Mapping[str, Any]) -> dict[str, object]:
    return {key: flags.get(key) or None for key in _KEYS}


@click.command()
@click.argument("path", metavar="REPORT", type=click.Path(path_type=Path))
@pull_request_option
@publishing_options
def publish(path: Path, pull_request: int | None, **flags: Any) -> int:
    """Publish REPORT, a report.json or the folder that holds one, and exit with its verdict.

    On a pull request: a comment and a commit status. On the default branch: a status, and for a new failure an issue,
    mail and a chat message. The token is in ABREAST_TOKEN.
    """
    from abreast.ci.context import setting_here
    from abreast.ci.publish import publish as workflow
    from abreast.cli.output import say, show_result
    from abreast.report.saved import load_untrusted

    report = load_untrusted(path)
    workflow.check_renders(report, path)
    if not flags["dry_run"]:
        show_result(report, as_json=False)
    claimed = report.origin.pull_request if report.origin else None
    setting = setting_here(flags["config"], publishing_keys(flags), say, pull_request=pull_request)
    if (followed := workflow.following(setting, claimed)) is None:
        return 0
    wishes = workflow.PublishOptions(flags["dry_run"], flags["alert"], flags["store"], flags["exit_zero"])
    return workflow.publish(report, followed, wishes)
