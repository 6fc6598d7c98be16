"""The fields of each kind of job. They also put a job's request into words."""

from ogive.service.console import words
from ogive.service.console.fields import Field, Section, one_of
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.overviews.lists import Choices

_DEFAULT = {"": "The model's default"}
_SEED = Field("seed", "Random seed", "number", default=0)
_ITEMS = Field("items", "Only these items", "list", "By default, all but the retired ones.")
_ZEROS = Field(
    "without_zero_scores",
    "Scores of zero",
    "select",
    "By default, a calibration leaves them out if so many suggest absentees.",
    {"": "The default", "true": "Leave them out", "false": "Keep them"},
)
_PERIODS = {"year": "Year", "quarter": "Quarter", "month": "Month"}
_SCHEDULE_EFFECTS = {
    "ordered": "Harder with each position",
    "free": "Free at each position",
    "linear": "Harder by equal steps",
    "separate": "A separate curve for each",
    "none": "No effect",
}


def _version(choices: Choices, name: str = "version", label: str = "Version") -> Field:
    return Field(name, label, "select", choices=one_of(choices.versions, "The active version"))


def _records(bank: Bank, choices: Choices, *more: Field) -> Section:
    known = ", ".join(bank.attribute_names[:12]) or "none"
    forms = one_of([*choices.fixed_forms, *choices.adaptive_forms], "Any form, or none")
    fields = (
        Field("form_id", "Only form", "select", choices=forms),
        Field(
            "where",
            "Only these attributes",
            "lists",
            f"A line for each, as in site = North, South. The bank has: {known}.",
        ),
        Field("taken_from", "Taken on or after", "date", "In UTC."),
        Field("taken_before", "Taken before", "date"),
        Field("first_attempts", "Only first attempts", "check"),
        *more,
    )
    return Section("Which records", fields, "By default, all that are not voided.", is_folded=True)


def _technical(*fields: Field) -> Section:
    return Section("Technical settings", fields, is_folded=True, is_technical=True)


def _fit(bank: Bank) -> tuple[Field, ...]:
    groups = one_of(bank.attribute_names, "Form")
    return (
        Field("group", "A population for each", "select", choices=groups),
        Field("equivalent_groups", "One population for all", "check", "If forms share no items."),
        _SEED,
    )


def calibration(bank: Bank, choices: Choices, *link: Section) -> list[Section]:
    model = Field(
        "model",
        "Model",
        "select",
        "If you are unsure, compare the models first. DOMC items suit the LPE.",
        words.MODELS,
        "rasch",
    )
    credit = {name: words.MODELS[name] for name in ("pcm", "gpcm", "graded")}
    technical = _technical(
        Field("estimator", "Estimator", "select", choices=words.ESTIMATORS, default="map"),
        Field("partial_credit", "Model for partial credit", "select", choices=_DEFAULT | credit),
        Field("schedule_effect", "DOMC key position", "select", "", _DEFAULT | _SCHEDULE_EFFECTS),
        Field("item_models", "Items with another model", "pairs", "As in q07 = rasch."),
        *_fit(bank),
        Field("standard_errors", "Work out standard errors", "check", default=True),
    )
    return [Section("", [model]), *link, _records(bank, choices, _ITEMS, _ZEROS), technical]


def linking(bank: Bank, choices: Choices) -> list[Section]:
    fields = (
        _version(choices, "link.version", "On the scale of version"),
        Field(
            "link.method",
            "Linking method",
            "select",
            "Only the first leaves the anchors' curves, and so earlier scores, as they are.",
            words.LINKS,
            "fixed",
        ),
        Field("link.anchors", "Anchors", "list", "By default, all the items in common."),
        Field("link.drop_drifted", "Drop anchors that have drifted", "check", default=True),
    )
    return calibration(bank, choices, Section("", fields))


def comparison(bank: Bank, choices: Choices) -> list[Section]:
    usual = ["rasch", "2pl", "cllm"]
    models = Field("models", "Models", "checks", "Two or more.", words.MODELS, usual, is_own=True)
    folds = Field("folds", "Folds of cross-validation", "number", default=5)
    records = _records(bank, choices, _ITEMS, _ZEROS)
    return [Section("", [models]), records, _technical(folds, *_fit(bank))]


def scoring(bank: Bank, choices: Choices) -> list[Section]:
    main = (
        Field("rescore", "Rescore records that have a score", "check", "As after a correction."),
        Field(
            "keep_passes",
            "Keep the passes that were issued",
            "check",
            "In a rescore, nobody is moved to a lower level.",
            default=True,
        ),
        Field("release", "Release held records", "check"),
        Field("note", "Reason", help="It is kept in the history of each score."),
    )
    rest = (
        _version(choices),
        Field("recount", "Count pretest items that have been promoted", "check"),
    )
    named = Field("record_ids", "Only these records", "list", "Naming a held record releases it.")
    return [
        Section("", main),
        _records(bank, choices, named),
        Section("Version", rest, is_folded=True),
    ]


def dif(bank: Bank, choices: Choices) -> list[Section]:
    main = (
        Field(
            "attribute", "Groups by attribute", "select", "", one_of(bank.attribute_names, "None")
        ),
        Field("period", "Or groups by period", "select", choices={"": "None"} | _PERIODS),
        Field("reference", "Reference group", help="By default the largest, or the earliest."),
        Field(
            "against_version",
            "Compare with the version's curves",
            "check",
            "This looks for drift. It is what happens if you choose no groups.",
        ),
    )
    technical = _technical(
        _version(choices),
        Field("model", "Or fit this model first", "select", choices={"": "None"} | words.MODELS),
        Field("anchors", "Anchors", "list", "By default they are found from the data."),
        Field("false_discovery_rate", "False discovery rate", "number"),
        Field("min_effect", "Smallest difference to flag", "number"),
    )
    return [Section("", main), _records(bank, choices, _ITEMS, _ZEROS), technical]


def item_fit(bank: Bank, choices: Choices) -> list[Section]:
    return [Section("", [_version(choices)]), _records(bank, choices, _ITEMS, _ZEROS)]


def technical_report(bank: Bank, choices: Choices) -> list[Section]:
    groups = one_of(bank.attribute_names) | {"form": "Form", "attempt": "Attempt"} | _PERIODS
    main = (
        Field("title", "Title", help="What this administration is called, such as Spring 2027."),
        _version(choices),
        Field("by", "Break results down by", "checks", "Tick none for the usual ones.", groups),
    )
    return [Section("", main), _records(bank, choices, _ZEROS)]


def version_comparison(bank: Bank, choices: Choices) -> list[Section]:
    later = Field("version", "Version", "select", choices=one_of(choices.versions), required=True)
    earlier = _version(choices, "from_version", "Compared with version")
    return [Section("", (later, earlier)), _records(bank, choices)]


def assembly(_: Bank, choices: Choices) -> list[Section]:
    main = (
        Field("forms", "Ids of the new forms", "list", "Such as A, B, C.", required=True),
        Field("length", "Items on each form", "number"),
        Field("blueprint", "Items from each domain", "pairs", "A line each, as in Networks = 18."),
        Field("max_overlap", "Most items that two forms share", "number", default=0),
        Field("like", "Match form", "select", choices=one_of(choices.fixed_forms, "None")),
        Field("anchors", "Items on every form", "list"),
        Field("exclude_items", "Items on no form", "list"),
    )
    technical = _technical(
        _version(choices),
        Field("tolerance", "How far forms may differ", "number", "In information, and in points."),
        Field("time_limit", "Seconds to search", "number"),
    )
    return [Section("", main), technical]


def simulation(_: Bank, choices: Choices) -> list[Section]:
    pools = one_of(choices.adaptive_forms)
    main = (
        Field("form_id", "Adaptive form", "select", choices=pools, required=True),
        Field("examinees", "Simulated candidates", "number", default=5000),
    )
    technical = _technical(
        _version(choices),
        Field("population.mean", "Their mean ability", "number", "By default, the version's."),
        Field("population.sd", "Their SD", "number"),
        _SEED,
    )
    return [Section("", main), technical]
