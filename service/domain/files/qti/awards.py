"""What an item of a package awards, as far as its declarations show.

Its response processing is never run. An item gets a key only if the processing is plainly
"all the points for this answer, and none for any other". Any other is left to its platform.
"""

from typing import Any

from ogive.engine.points import MAX_SCORE, as_score
from ogive.service.domain.banks.schemas import OptionIds
from ogive.service.domain.files.qti import answers
from ogive.service.domain.files.qti.documents import (
    Element,
    attribute,
    children,
    descendants,
    name,
    text,
    values,
)
from ogive.service.kit.files import cells
from ogive.service.kit.schema import fits

Fields = dict[str, Any]

_OPTIONS = ("simpleChoice", "inlineChoice", "hottext", "hotspotChoice")
_COMPARISONS = {"match", "member", "equal", "stringMatch", "isNull"}
_ANSWERS_TO_NOTHING = ("endAttemptInteraction", "mediaInteraction")


def fields(item: Element) -> Fields | None:
    """Read an assessmentItem as an item's fields, but for its id. None if it asks nothing."""
    buttons = {attribute(b, "responseIdentifier") for b in descendants(item, *_ANSWERS_TO_NOTHING)}
    declared = children(item, "responseDeclaration")
    responses = [each for each in declared if attribute(each, "identifier") not in buttons]
    if not responses:
        return None
    found = _Item(item, responses).awards()
    options = [attribute(each, "identifier") for each in descendants(item, *_OPTIONS)]
    if len(responses) == 1 and fits(OptionIds, options):
        found["option_ids"] = options
    return found


def _numbers(texts: Any) -> list[float]:
    return [number for each in texts if (number := cells.number(each)) is not None]


def _with_scores(scores: Any) -> Fields:
    """No score is below 0, so a penalty counts as 0."""
    return {"scores": sorted({0, *(as_score(s) or s for s in scores if s > 0)})}


class _Item:
    def __init__(self, item: Element, responses: list[Element]) -> None:
        self.item, self.response, self.has_parts = item, responses[0], len(responses) > 1
        self.outcomes = {
            attribute(each, "identifier"): each for each in children(item, "outcomeDeclaration")
        }
        self.rules = next(iter(children(item, "responseProcessing")), None)

    def awards(self) -> Fields:
        rules, score = self.rules, self.outcomes.get("SCORE")
        entries = ("interpolationTableEntry", "matchTableEntry")
        if score is not None and (table := descendants(score, *entries)):
            return _with_scores(_numbers(attribute(each, "targetValue") for each in table))
        if rules is None or (score is not None and attribute(score, "externalScored")):
            return self.out_of_its_maximum()
        if not (self.has_parts or children(self.item, "templateDeclaration")):
            template = "" if len(rules) else attribute(rules, "template")
            if "match_correct" in template:
                return self.right_or_wrong(1)
            if template.removesuffix(".xml").endswith("map_response") or self.only_maps():
                return self.mapped()
            if points := self.all_or_nothing():
                return self.right_or_wrong(points)
        return self.out_of_its_maximum()

    def default(self, outcome: str) -> list[float]:
        declared = self.outcomes.get(outcome)
        return [] if declared is None else _numbers(values(declared, "defaultValue"))

    def out_of_its_maximum(self) -> Fields:
        score = self.outcomes.get("SCORE")
        normal = [] if score is None else _numbers([attribute(score, "normalMaximum")])
        stated = [*self.default("MAXSCORE"), *normal]
        return {"max_score": stated[0]} if stated else {}

    def right_or_wrong(self, points: float) -> Fields:
        right = values(self.response, "correctResponse")
        return _with_scores([points]) | answers.key_fields(self.response, right)

    def mapped(self) -> Fields:
        """The mapping decides, whatever key and maximum the item declares beside it."""
        if not (mappings := children(self.response, "mapping")):
            return self.out_of_its_maximum()
        (mapping, *_), points = mappings, {}
        for entry in children(mapping, "mapEntry"):
            points[attribute(entry, "mapKey")] = cells.number(attribute(entry, "mappedValue")) or 0
        default, lowest, highest = (
            cells.number(attribute(mapping, each))
            for each in ("defaultValue", "lowerBound", "upperBound")
        )

        def bounded(total: float) -> float:
            return max(min(total, highest or total), lowest or 0, 0)

        if attribute(self.response, "cardinality") != "single":
            return _with_scores(map(bounded, _sums(list(points.values()), default or 0)))
        found = _with_scores(map(bounded, [*points.values(), default or 0]))
        if len(found["scores"]) == 2 and not bounded(default or 0):
            right = [option for option, each in points.items() if bounded(each)]
            found |= answers.key_fields(self.response, right)
        return found

    def sources_of_score(self) -> list[Element]:
        """List every expression that goes into SCORE."""
        setters = descendants(self.rules, "setOutcomeValue")
        own = (each for each in setters if attribute(each, "identifier") == "SCORE")
        return [part for setter in own for part in setter.iterdescendants()]

    def amounts(self) -> tuple[set[float], set[str]]:
        """Find the numbers above 0 that go into SCORE, and the names of what else does."""
        numbers, others = set(), set()
        for each in self.sources_of_score():
            if name(each) == "baseValue":
                numbers.update(_numbers([text(each)]))
            elif name(each) != "variable":
                others.add(name(each))
            elif (variable := attribute(each, "identifier")) in ("MINSCORE", "MAXSCORE"):
                numbers.update(self.default(variable))
            elif variable != "SCORE":
                others.add(variable)
        return numbers - {0}, others - {"sum"}

    def only_maps(self) -> bool:
        numbers, others = self.amounts()
        return others == {"mapResponse"} and numbers.issubset(self.default("MAXSCORE"))

    def all_or_nothing(self) -> float | None:
        """Give the item's points, if it has one amount and only ever tests for the right answer."""
        numbers, others = self.amounts()
        right = values(self.response, "correctResponse")
        if others or len(numbers) != 1 or not right or any(self.default("SCORE")):
            return None
        is_single = attribute(self.response, "cardinality") == "single"
        own = attribute(self.response, "identifier")
        uses = [v for v in descendants(self.rules, "variable") if attribute(v, "identifier") == own]
        for use in uses:
            test = next(each for each in use.iterancestors() if name(each) != "customOperator")
            against = {_comparable(text(each)) for each in descendants(test, "baseValue")}
            if (
                name(test) not in (_COMPARISONS if is_single else ("match", "isNull"))
                or attribute(test, "toleranceMode") not in ("", "exact")
                or attribute(test, "substring") == "true"
                or not against.issubset(map(_comparable, right))
            ):
                return None
        return numbers.pop() if uses else None


def _comparable(value: str) -> float | str:
    return value if (number := cells.number(value)) is None else number


def _sums(points: list[float], default: float) -> set[float]:
    """List the totals of any choice among mapped options, and of unmapped ones beside them."""
    totals = {0.0}
    for each in [*points, *[default] * len(points)]:
        totals |= {round(total + each, 6) for total in totals}
        if len(totals) > 24 * MAX_SCORE:  # past any item's scores, so it will be refused
            break
    return totals
