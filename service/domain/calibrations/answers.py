"""From stored answers and DOMC logs to the engine's option analysis."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from ogive.engine.analysis.options import OTHER, Answer, Option, option_statistics
from ogive.engine.arrays import Indices
from ogive.engine.calibration.rest_abilities import RestAbilities
from ogive.service.domain.calibrations.anonymity import FEWEST_PEOPLE
from ogive.service.domain.calibrations.snapshot import Snapshot
from ogive.service.domain.records.named_options import OptionReader
from ogive.service.domain.records.option_logs import have_orders


def options(data: Snapshot, abilities: RestAbilities | None = None) -> dict[str, list[Option]]:
    """Describe the options of each item whose stored responses name them, by id.

    Text that is not the item's own, and that few people gave, is pooled as `OTHER`.
    """
    if data.answers is None or data.people is None:
        return {}
    (codes, texts), catalogue, slot = data.answers, data.catalogue, data.responses.item
    names_options = np.where(catalogue.most[slot] > 0, have_orders(texts)[codes], codes >= 0)
    known = names_options & catalogue.keyed[slot]
    pairs, which = data.answers.pairs(slot, known)
    given = np.full(len(codes), -1)
    given[known] = which
    readers = {at: OptionReader(catalogue.items[at], catalogue.keys[at]) for at in dict(pairs)}
    answers = [Answer(at, *readers[at].read(text)) for at, text in pairs]
    typed = [readers[answer.item].typed(answer.shown or answer.picked) for answer in answers]
    if any(typed):
        people = data.people.repeat(data.responses.lengths)[known]
        answers = _anonymous(answers, typed, which, people)
    keys = {catalogue.items[at].id: reader.keys for at, reader in readers.items()}
    return option_statistics(data.responses, answers, given, keys, abilities)


def in_doubt(
    options: dict[str, list[Option]], abilities: RestAbilities | None
) -> dict[str, list[Option]]:
    """Keep the items among whose options a better key may be looked for.

    An adaptive test has many items with few takers, and chance would give some of those a better
    key. So there the item's marks must have raised a doubt first.
    """
    if abilities is None:
        return options
    doubted = {warning.item_id for warning in abilities.warnings}
    return {item_id: own for item_id, own in options.items() if item_id in doubted}


def _anonymous(
    answers: Sequence[Answer], typed: Sequence[set[str]], which: Indices, people: Indices
) -> list[Answer]:
    """Replace each typed option that few people gave by `OTHER`.

    `typed` is by answer. For each response, `which` has its answer and `people` its person.
    """
    is_typed, size = np.array(list(map(bool, typed)))[which], int(people.max()) + 1
    answer, person = np.divmod(np.unique(which[is_typed] * size + people[is_typed]), size)
    is_enough = np.arange(len(answer)) - answer.searchsorted(answer) < FEWEST_PEOPLE
    givers = defaultdict(set)
    for at, who in zip(answer[is_enough].tolist(), person[is_enough].tolist(), strict=True):
        for option in typed[at]:
            givers[answers[at].item, option].add(who)
    rare = {key for key, own in givers.items() if len(own) < FEWEST_PEOPLE}

    def hidden(item: int, names: Collection[str]) -> set[str]:
        return {OTHER if (item, name) in rare else name for name in names}

    return [
        Answer(item, hidden(item, picked), shown and hidden(item, shown))
        for item, picked, shown in answers
    ]
