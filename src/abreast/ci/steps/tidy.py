"""`abreast ci tidy`: drop a closed pull request's stored runs, and delete cancelled runs."""

from abreast.ci.context import CiContext
from abreast.ci.forges.github import GitHub
from abreast.errors import InputError
from abreast.history.record import drop
from abreast.model.diagnostics import warning_lines
from abreast.model.job import as_number, dig


def tidy(context: CiContext, workflow: str | None, store: str | None) -> None:
    job = context.job
    # A fork's runs are never stored, and its job could not write anyway.
    is_closing = job.pull_request and job.payload.get("action") == "closed" and not job.fork
    if is_closing:
        archive = context.archive(store)
        dropped = drop(archive, pull_request=job.pull_request, commit=None)
        context.say("\n".join([*warning_lines(archive.all_diagnostics()), dropped]))
    if which := workflow or as_number(dig(job.payload, "workflow_run.workflow_id")):
        _delete_cancelled(context, str(which))
    elif not is_closing:
        context.say("There is nothing to tidy.")


def _delete_cancelled(context: CiContext, workflow: str) -> None:
    if context.job.fork:
        return
    if type(forge := context.forge) is not GitHub:
        raise InputError("cancelled runs can be deleted on GitHub only; leave --workflow out")
    runs = forge.cancelled_runs(workflow)
    for run in runs:
        forge.delete_run(run)
    context.say(f"Deleted the cancelled runs of {workflow}: {len(runs)}.")
