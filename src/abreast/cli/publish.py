from pathlib import Path

import click

from abreast.cli.command import Command, together
from abreast.cli.options import PATH, config_option
from abreast.cli.storing import pull_request_option
from abreast.config.flags import PublishOptions

publishing_options = together(
    click.option("--suite", metavar="NAME", help="Keeps this suite's comment and status apart from others'."),
    click.option("--comment", type=click.Choice(["edit", "new", "off"]), help="How to comment.  [default: edit]"),
    click.option("--forge", type=click.Choice(["github", "gitea", "forgejo", "gitlab"]), help="The kind of forge."),
    click.option("--url", help="The repository's web page.  [default: from the CI job]"),
    click.option("--api-url", metavar="URL", help="The root of the forge's API.  [default: from the above]"),
    click.option("--alert/--no-alert", default=None, help="Issue, mail and chat.  [default: on the default branch]"),
    click.option("--store", help="The history's store, which records what was mailed and sent to the chat."),
    click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
    click.option("--exit-zero", is_flag=True, help="Exit with 0 whatever the verdict, if everything was sent."),
    config_option,
)


@click.command(cls=Command)
@click.argument("path", metavar="REPORT", type=PATH)
@pull_request_option
@publishing_options
def publish(path: Path, options: PublishOptions) -> int:
    """Publish REPORT, a report.json or the folder that holds one, and exit with its verdict.

    On a pull request: a comment and a commit status. On the default branch: a status, and for a new failure an issue,
    mail and a chat message. The token is in ABREAST_TOKEN.
    """
    from abreast.ci.context import ci_context
    from abreast.ci.publish.publish import check_renders, publish, publishing_context
    from abreast.cli.output import say_text, show_result
    from abreast.report.saved import load_untrusted

    check_renders(report := load_untrusted(path), path)
    if not options.dry_run:
        show_result(report)
    context = publishing_context(ci_context(options, say_text), report.origin.pull_request if report.origin else None)
    return publish(report, context, options) if context else 0
