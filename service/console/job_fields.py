"""The words and the order of each job's fields. They also put a job's request into words."""

from ogive.service.console import words
from ogive.service.console.fields import Field, Section, one_of
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.overview import Choices

_DEFAULT = {"": "The model's default"}
_NONE = {"": "None"}
_OWN = "Each record's own edition"
_SEED = Field("seed", "Random seed")
_ITEMS = Field("items", "Only these items", help="By default, all but the retired ones.")
ONE_POPULATION = Field(
    "equivalent_groups", "One population for all", help="If forms share no items."
)
ZEROS = Field(
    "without_zero_scores",
    "Scores of zero",
    help="By default, a calibration leaves them out if so many suggest absentees.",
    choices={"": "The default", "true": "Leave them out", "false": "Keep them"},
)
_PERIODS = {"year": "Year", "quarter": "Quarter", "month": "Month"}
_SCHEDULE_EFFECTS = {
    "ordered": "Harder with each position",
    "free": "Free at each position",
    "linear": "Harder by equal steps",
    "separate": "A separate curve for each",
    "none": "No effect",
}


def _version(
    choices: Choices,
    name: str = "version",
    label: str = "Version",
    unset: str = "The active version",
) -> Field:
    return Field(name, label, choices=one_of(choices.versions, unset))


def records(bank: Bank, choices: Choices, *more: Field) -> Section:
    """Lay out the fields that choose records."""
    known = ", ".join(bank.attribute_names[:12]) or "none"
    how = f"A line for each, as in site = North, South. The bank has: {known}."
    forms = one_of(choices.forms, "Any form, or none")
    fields = (
        Field("form_id", "Only form", choices=forms),
        Field("where", "Only these attributes", "lists", how),
        Field("taken_from", "Taken on or after", help="In UTC."),
        Field("taken_before", "Taken before"),
        Field("first_attempts", "Only first attempts"),
        Field("hold_reason", "Only those held for this reason"),
        Field("upload_id", "Only this upload", help="Its id, from the list of uploads."),
        Field("record_ids", "Only these records"),
        Field("without_record_ids", "Without these records"),
        *more,
    )
    usual = "A calibration or a report leaves out those that are voided, or held for a reason."
    return Section("Which records", fields, f"By default, all. {usual}", is_folded=True)


def _technical(*fields: Field) -> Section:
    return Section("Technical settings", fields, is_folded=True, is_technical=True)


def _fit(bank: Bank) -> tuple[Field, ...]:
    return (
        Field("group", "A population for each", choices=one_of(bank.attribute_names, "Form")),
        ONE_POPULATION,
        _SEED,
    )


def calibration(bank: Bank, choices: Choices, *link: Section) -> list[Section]:
    """Lay out the form for a calibration, with any sections for its link."""
    advice = "If you are unsure, compare the models first. DOMC items suit the LPE."
    model = Field("model", "Model", help=advice, choices=words.MODELS, default="rasch")
    technical = _technical(
        Field("estimator", choices=words.ESTIMATORS),
        Field("partial_credit", "Model for partial credit", choices=_DEFAULT | words.MODELS),
        Field("schedule_effect", "DOMC key position", choices=_DEFAULT | _SCHEDULE_EFFECTS),
        Field("item_models", "Items with another model", help="As in q07 = rasch."),
        *_fit(bank),
        Field("standard_errors", "Work out standard errors"),
    )
    return [Section("", [model]), *link, records(bank, choices, _ITEMS, ZEROS), technical]


def linking(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a calibration on an earlier version's scale."""
    advice = "Only the first leaves the anchors' curves, and so earlier scores, as they are."
    fields = (
        _version(choices, "link.version", "On the scale of version"),
        Field("link.method", "Linking method", help=advice, choices=words.LINKS),
        Field("link.anchors", "Anchors", help="By default, all the items in common."),
        Field("link.drop_drifted", "Drop anchors that have drifted"),
    )
    return calibration(bank, choices, Section("", fields))


def comparison(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a comparison of models."""
    usual = ["rasch", "2pl", "cllm"]
    models = Field("models", "Models", "checks", "Two or more.", words.MODELS, usual, is_own=True)
    technical = _technical(Field("folds", "Folds of cross-validation"), *_fit(bank))
    return [Section("", [models]), records(bank, choices, _ITEMS, ZEROS), technical]


def scoring(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a scoring run."""
    main = (
        Field("rescore", "Rescore the outdated scores", help="As after a correction."),
        Field("release", "Release held records", help="Those with no reason, unless you name one."),
        Field("note", "Reason", help="It is kept in the history of each score."),
    )
    passes = {
        "": "Ask me, if any would be lost",
        "true": "Keep them",
        "false": "Take them away, even those kept earlier",
    }
    rest = (
        _version(choices, label="Move the records to the edition of version", unset=_OWN),
        Field("recount", "Count pretest items that have been promoted"),
        Field("keep_passes", "Passes that would be lost", choices=passes),
    )
    return [Section("", main), records(bank, choices), Section("More", rest, is_folded=True)]


def dif(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for an analysis of DIF or drift."""
    drift = "This looks for drift. It is what happens if you choose no groups."
    main = (
        Field("attribute", "Groups by attribute", choices=one_of(bank.attribute_names, "None")),
        Field("period", "Or groups by period", choices=_NONE | _PERIODS),
        Field("reference", "Reference group", help="By default the largest, or the earliest."),
        Field("against_version", "Compare with the version's curves", help=drift),
    )
    technical = _technical(
        _version(choices),
        Field("model", "Or fit this model first", choices=_NONE | words.MODELS),
        Field("anchors", "Anchors", help="By default they are found from the data."),
        Field("false_discovery_rate"),
        Field("min_effect", "Smallest difference to flag"),
    )
    return [Section("", main), records(bank, choices, _ITEMS, ZEROS), technical]


def item_fit(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a check of item fit."""
    return [Section("", [_version(choices)]), records(bank, choices, _ITEMS, ZEROS)]


def technical_report(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a technical report."""
    groups = one_of(bank.attribute_names) | {"form": "Form", "attempt": "Attempt"} | _PERIODS
    main = (
        Field("title", "Title", help="What this administration is called, such as Spring 2027."),
        _version(choices, unset=_OWN),
        Field("by", "Break results down by", help="Tick none for the usual ones.", choices=groups),
    )
    return [Section("", main), records(bank, choices, ZEROS)]


def version_comparison(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a comparison of two versions."""
    later = Field("version", "Version", "select", choices=one_of(choices.versions))
    earlier = _version(choices, "from_version", "Compared with version", _OWN)
    return [Section("", (later, earlier)), records(bank, choices)]


def assembly(_: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for an assembly of parallel forms."""
    main = (
        Field("forms", "Ids of the new forms", help="Such as A, B, C."),
        Field("length", "Items on each form"),
        Field("blueprint", "Items from each domain", help="A line each, as in Networks = 18."),
        Field("max_overlap", "Most items that two forms share"),
        Field("like", "Match form", choices=one_of(choices.fixed_forms, "None")),
        Field("anchors", "Items on every form"),
        Field("exclude_items", "Items on no form"),
    )
    limit = Field("time_limit", "Seconds to search")
    return [Section("", main), _technical(_version(choices), Field("tolerance"), limit)]


def simulation(_: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a simulation of an adaptive form."""
    form = Field("form_id", "Adaptive form", "select", choices=one_of(choices.adaptive_forms))
    technical = _technical(
        _version(choices),
        Field("population.mean", "Their mean ability", help="By default, the version's."),
        Field("population.sd", "Their SD"),
        _SEED,
    )
    return [Section("", [form, Field("examinees", "Simulated candidates")]), technical]


def tuning(_: Bank, choices: Choices) -> list[Section]:
    """The fields of a request to tune exposure."""
    return [Section("", [_version(choices)])]
