"""The jobs that a person can start, and a job's request in plain words."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ogive.service.console import job_fields, messages, security_findings, words
from ogive.service.console.fields import Field, Section, derived, look_up
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.overview import Choices


class Task(NamedTuple):
    kind: str
    title: str
    lead: str
    layout: Callable[[Bank, Choices], list[Section]] | None = None
    button: str = "Start"

    def sections(self, bank: Bank, choices: Choices) -> list[Section]:
        """Make the job's form: as it is laid out, or else with each field of its request."""
        shape = KINDS[self.kind].shape.request_shape()
        plain = [Section("", list(map(Field, shape.model_fields)))]
        return derived(shape, self.layout(bank, choices) if self.layout else plain)


# By the word in each one's address. A kind's first task is the one that describes its jobs.
TASKS = {
    "calibration": Task(
        "calibration",
        "Calibrate",
        "Fit a model to the stored responses. No score changes until you publish it.",
        job_fields.calibration,
        "Start the calibration",
    ),
    "comparison": Task(
        "comparison",
        "Compare models",
        "Fit several models, and get a recommendation. Any of them can then be published.",
        job_fields.comparison,
        "Start the comparison",
    ),
    "link": Task(
        "calibration",
        "Link a new form",
        "Calibrate new items on a version's scale, so that scores and cuts mean what they did.",
        job_fields.linking,
        "Start the linked calibration",
    ),
    "scoring": Task(
        "scoring_run",
        "Issue scores",
        "Score the records that are waiting, or rescore. You see a preview first.",
        job_fields.scoring,
        "Preview the run",
    ),
    "dif": Task(
        "dif_run",
        "Look for DIF or drift",
        "Find items that are harder for one group than for equally able others, or have drifted.",
        job_fields.dif,
    ),
    "item-fit": Task(
        "item_fit",
        "Check item fit",
        "See how well a version's curves describe the stored records.",
        job_fields.item_fit,
    ),
    "version-comparison": Task(
        "version_comparison",
        "Compare versions",
        "See how scores and results would differ under another version.",
        job_fields.version_comparison,
    ),
    "assembly": Task(
        "assembly",
        "Assemble forms",
        "Choose the items of parallel forms from a blueprint. You then declare those you want.",
        job_fields.assembly,
    ),
    "simulation": Task(
        "simulation",
        "Simulate an adaptive form",
        "Give an adaptive form to simulated candidates, to see its length, accuracy and exposure.",
        job_fields.simulation,
    ),
    "tuning": Task(
        "tuning",
        "Tune exposure",
        "Prepare adaptive forms for a version ahead of time. The active one is tuned by itself.",
        job_fields.tuning,
    ),
    "security-check": Task(
        "security_check",
        "Check security",
        "Look for answers that are too alike, and for candidates who knew leaked items.",
        security_findings.layout,
        "Start the check",
    ),
    "technical-report": Task(
        "technical_report",
        "Write a technical report",
        "Reliability, pass rates, item statistics, DIF and history, in one printable document.",
        job_fields.technical_report,
    ),
}
# Any other kind has its own title, and the docstring of its schema.
TASKS |= {
    name.replace("_", "-"): Task(name, kind.title, (kind.shape.__doc__ or "").partition("\n")[0])
    for name, kind in KINDS.items()
    if all(task.kind != name for task in TASKS.values())
}


class Setting(NamedTuple):
    label: str
    text: str
    is_technical: bool


def name_of(job: StoredJob) -> str:
    """Give the name of the task that starts a job like this one."""
    own = (name for name, task in TASKS.items() if task.kind == job.kind)
    return "link" if job.request.get("link") else next(own)


def as_filled_in(job: StoredJob, task: Task) -> dict[str, Any]:
    """Give the values that would fill in a task's form as this job's was, if it is of that kind."""
    models = [each["model"] for each in job.request.get("models", ())]
    return job.request | {"models": models} if job.kind == task.kind else {}


def failure(job: StoredJob, bank: Bank) -> str | None:
    """Say why a job failed, in the words of the form that starts one."""
    fields = {field.name: field for section in _sections(job, bank) for field in section.fields}
    return messages.plain(job.error.message, fields) if job.error else None


def _sections(job: StoredJob, bank: Bank) -> list[Section]:
    return TASKS[name_of(job)].sections(bank, Choices([], [], [], []))


def described(job: StoredJob, bank: Bank) -> Iterator[Setting]:
    """Word all that a job's request states, even what only the API can ask for."""
    request, told = dict(job.request), {"dry_run", "stored_before", "versions_in_force"}
    if models := request.get("models"):
        request["models"] = list(map(_model, models))
    for section in _sections(job, bank):
        stated = []
        for field in section.fields:
            told.add(field.name.partition(".")[0])
            value = look_up(request, field.name)
            if _is_stated(value) or (value is False and (field.default or field.choices)):
                stated.append(Setting(field.label, field.described(value), section.is_technical))
        if not stated and section.title == "Which records":
            stated.append(Setting("Records", "All", False))
        yield from stated
    if moment := request.get("stored_before"):
        yield Setting("Stored before", f"{moment[:10]} {moment[11:19]} UTC", False)
    for name, value in request.items():
        if name not in told and _is_stated(value):
            yield Setting(words.sentence(name), words.value(value), True)


def _model(choice: dict[str, Any]) -> str:
    name, estimator = words.MODELS[choice["model"]], choice["estimator"]
    return name if estimator == "map" else f"{name} by {estimator.upper()}"


def _is_stated(value: object) -> bool:
    return value is not False and value not in (None, [], {})
