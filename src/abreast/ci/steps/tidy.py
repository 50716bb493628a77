"""`abreast ci tidy`: drop a closed pull request's stored runs, and delete cancelled runs."""

from abreast.ci.context import CiContext, RunCommand
from abreast.ci.forges.github import GitHub
from abreast.errors import EXIT_PASSED, InputError
from abreast.model.job import as_number, dig


def tidy(setting: CiContext, workflow: str | None, store: str | None, run: RunCommand) -> int:
    job, code = setting.job, EXIT_PASSED
    # A fork's runs are never stored, and its job could not write anyway.
    is_closing = job.pull_request and job.payload.get("action") == "closed" and not job.fork
    if is_closing:
        flags = [*setting.config_flags(), *([f"--store={store}"] if store else [])]
        code = run(["drop", f"--pull-request={job.pull_request}", *flags])
    if which := workflow or as_number(dig(job.payload, "workflow_run.workflow_id")):
        _delete_cancelled(setting, str(which))
    elif not is_closing:
        setting.say("There is nothing to tidy.")
    return code


def _delete_cancelled(setting: CiContext, workflow: str) -> None:
    if setting.job.fork:
        return
    if type(forge := setting.forge) is not GitHub:
        raise InputError("cancelled runs can be deleted on GitHub only; leave --workflow out")
    runs = forge.cancelled_runs(workflow)
    for run in runs:
        forge.delete_run(run)
    setting.say(f"Deleted the cancelled runs of {workflow}: {len(runs)}.")
