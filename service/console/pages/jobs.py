"""Jobs of every kind: starting one, following it, and reading its result."""

from typing import Any

from fastapi import Response

from ogive.service.console import job_results, passes, tasks, words
from ogive.service.console.documents import REPORTS
from ogive.service.console.forms import Form
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.tasks import TASKS
from ogive.service.console.visits import Visit
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import actions
from ogive.service.domain.jobs.schemas import UNFINISHED, StoredJob
from ogive.service.domain.overview import get_choices
from ogive.service.domain.results.actions import confirm_run, preview_run
from ogive.service.domain.results.schemas import ScoringRun, ScoringRunRequest
from ogive.service.domain.versions.actions import get_version_summary
from ogive.service.kit.errors import Conflict, NotFound
from ogive.service.kit.files import writing
from ogive.service.web.downloads import small_csv_reply

pages = Pages(BANK)


def _job(visit: Visit) -> StoredJob:
    return actions.get_job_summary(visit.services, visit.bank.id, visit.step("id"))


@pages("page", "/jobs", READER)
def listed(visit: Visit) -> Response:
    """List the bank's jobs, of one kind or of all."""
    kind, hidden = visit.asked("kind"), visit.caller.hidden_kinds
    listing = actions.list_jobs(visit.services, visit.bank.id, kind, visit.paging(), hidden)
    kinds = {name: title for name, title in words.JOBS.items() if name not in hidden}
    return visit.page("jobs.html", listing=listing, kinds={"": "All kinds"} | kinds)


@pages("page", "/start", ADMIN)
def choose(visit: Visit) -> Response:
    """Offer the kinds of job that can be started."""
    return visit.page("tasks.html", tasks=TASKS)


@pages("form", "/start/{task}", ADMIN)
def start(visit: Visit) -> Response:
    """Show a job's form, and start the job. A scoring run starts as a preview.

    With `like`, the form begins as an earlier job's request.
    """
    if (task := TASKS.get(visit.step("task"))) is None:
        raise NotFound("There is no page at this address.")
    services, caller, bank, shape = visit.services, visit.caller, visit.bank, KINDS[task.kind].shape
    initial: dict[str, Any] = {}
    if like := visit.asked("like"):
        initial = tasks.as_filled_in(actions.get_job_summary(services, bank.id, like), task)
    elif task.kind == "calibration" and bank.active_version:
        initial["model"] = get_version_summary(services, bank.id, bank.active_version).model
    form = Form(visit, task.sections(bank, get_choices(services, bank.id)), initial)
    if form.is_sent:
        with form.checking():
            data = form.data()
            if "models" in form.fields:
                data["models"] = [{"model": model} for model in form.sent("models")]
            request = form.read(shape.request_shape(), data)
            if isinstance(request, ScoringRunRequest):
                job_id = preview_run(services, caller, bank.id, request).id
            else:
                job_id = actions.start_job(services, caller, shape, bank.id, request, None).id
            return visit.redirect(visit.at("jobs", job_id))
    return form.page(title=task.title, lead=task.lead, button=task.button, back=visit.at("start"))


@pages("page", "/jobs/{id}", READER)
def one(visit: Visit) -> Response:
    """Show a job's request, and its progress or its result."""
    return _job_page(visit, _job(visit))


def _job_page(visit: Visit, summary: StoredJob, refusal: Conflict | None = None) -> Response:
    job = actions.get_job(visit.services, visit.caller, KINDS[summary.kind].shape, summary.id)
    return visit.page(
        "job.html",
        refusal.status if refusal else 200,
        job=job,
        result=job.result,
        title=words.job_title(summary.kind, summary.request),
        settings=list(tasks.described(summary, visit.bank)),
        task=tasks.name_of(summary),
        failure=tasks.failure(summary, visit.bank),
        is_live=job.status in UNFINISHED,
        report=type(job) in REPORTS and visit.url("v1", job.plural(), job.id, "report"),
        refusal=refusal,
        **job_results.extras(job, visit),
    )


@pages("button", "/jobs/{id}/cancel", ADMIN)
def cancel(visit: Visit) -> Response:
    """Cancel a job, or show on its page why it is too late."""
    job = _job(visit)
    try:
        actions.cancel_job(visit.services, visit.caller, KINDS[job.kind].shape, job.id)
    except Conflict as refusal:
        return _job_page(visit, job, refusal)
    return visit.redirect(visit.at("jobs", job.id))


@pages("button", "/jobs/{id}/confirm", ADMIN)
def confirm(visit: Visit) -> Response:
    """Start the scoring run that a preview showed, or show on its page why that is refused."""
    preview = _job(visit)
    try:
        run = confirm_run(visit.services, visit.caller, preview.id, passes.are_kept(visit))
    except Conflict as refusal:
        return _job_page(visit, preview, refusal)
    return visit.redirect(visit.at("jobs", run.id))


@pages("button", "/jobs/{id}/preview-again", ADMIN)
def preview_again(visit: Visit) -> Response:
    """Start a new preview with the request of an earlier scoring run."""
    services, caller = visit.services, visit.caller
    earlier = actions.get_job(services, caller, ScoringRun, _job(visit).id)
    preview = preview_run(services, caller, visit.bank.id, earlier.request)
    return visit.redirect(visit.at("jobs", preview.id))


@pages("page", "/jobs/{id}/level-changes.csv", READER)
def download_level_changes(visit: Visit) -> Response:
    """Download the changes of level in a scoring run or its preview, as CSV."""
    run = actions.get_job(visit.services, visit.caller, ScoringRun, _job(visit).id)
    if not (run.result and run.result.level_changes):
        raise NotFound("This run changes nobody's result.")
    rows = [change.model_dump() for change in run.result.level_changes]
    return small_csv_reply("level-changes", writing.from_rows([rows]))
