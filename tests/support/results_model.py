"""The rule for results, as plainly as it can be put. It shares no code with the service."""

from copy import copy
from dataclasses import dataclass, field

PENDING = "?"  # in place of the last answer


@dataclass
class Sitting:
    answers: str = ""
    pin: int | None = None  # the version that it was given under
    upload: str | None = None
    # Its result, which it shows unless it is held, voided or waiting for a mark.
    by: int | None = None
    paper: tuple | None = None  # the answers and the pin that this was for
    edition: int | None = None
    kept_against: int | None = None
    is_replaced: bool = False  # since the result


@dataclass
class Record:
    now: Sitting
    earlier: list = field(default_factory=list)
    holds: set = field(default_factory=set)
    voided: bool = False

    @property
    def is_pending(self):
        return PENDING in self.now.answers

    @property
    def is_shown(self):
        is_whole = self.now.by and PENDING not in self.now.paper[0]
        return bool(is_whole) and not (self.holds or self.voided or self.is_pending)


class Model:
    """`passes(version, answers)` says whether that version passes those answers."""

    def __init__(self, passes):
        self.passes, self.records, self.undone = passes, {}, set()
        self.edition_of, self.current, self.follows, self.active = {}, {}, {}, None

    def chain(self, edition):
        return [edition, *self.chain(self.follows[edition])] if edition else []

    def in_force(self, edition):
        standing = self.chain(self.active)
        return self.current[next(each for each in self.chain(edition) if each in standing)]

    def activate(self, version):
        edition = self.edition_of[version]
        self.follows.setdefault(edition, self.active)
        self.current[edition], self.active = version, edition

    def put_in_force(self, version):
        if (edition := self.edition_of[version]) in self.chain(self.active):
            self.current[edition] = version
        else:
            self.activate(version)

    def belongs_to(self, sitting):
        if sitting.by and sitting.paper[1] == sitting.pin:
            return sitting.edition
        return self.edition_of.get(sitting.pin, self.active)

    def give_due(self, sitting, keep_passes=None, version=None):
        edition = self.edition_of[version] if version else self.belongs_to(sitting)
        due, paper = self.in_force(edition), (sitting.answers, sitting.pin)
        keeps = sitting.paper == paper and (
            sitting.kept_against if keep_passes is None else keep_passes
        )
        if keeps and self.passes(sitting.by, paper[0]) and not self.passes(due, paper[0]):
            sitting.kept_against = due
        else:
            sitting.by, sitting.kept_against = due, None
        sitting.paper, sitting.edition, sitting.is_replaced = paper, edition, False

    def score(self, sitting, version=None):
        """Give it a result if it has none for its answers. One that it has does not change."""
        if sitting.paper != (sitting.answers, sitting.pin):
            self.give_due(sitting, version=version)
        sitting.is_replaced = False

    def with_marks(self, name, answers):
        stored = self.records.get(name)
        return answers.replace(PENDING, stored.now.answers[-1]) if stored else answers

    def store(self, name, answers, pin=None, upload=None):
        answers = self.with_marks(name, answers)
        record = self.records.setdefault(name, Record(Sitting()))
        if record.now.answers:
            record.earlier.append(copy(record.now))
        now = record.now
        now.answers, now.pin, now.upload, now.is_replaced = answers, pin or now.pin, upload, True
        return record

    def release(self, record, reasons, keep_passes=None):
        record.holds -= reasons
        if record.is_shown:
            self.give_due(record.now, keep_passes)
        else:
            self.score(record.now)

    def run(self, names, rescore=False, keep_passes=None, version=None, frees=frozenset()):
        for record in map(self.records.get, names):
            was_shown = record.is_shown
            record.holds -= frees
            if rescore or (record.is_shown and not was_shown):
                self.give_due(record.now, keep_passes, version)
            else:
                self.score(record.now, version)

    def undo(self, upload):
        self.undone.add(upload)
        for name, record in list(self.records.items()):
            if record.now.upload != upload:
                continue
            if not (sound := [each for each in record.earlier if each.upload not in self.undone]):
                del self.records[name]
                continue
            record.now = copy(sound[-1])
            if record.now.by:
                self.score(record.now)

    def outstanding(self):
        counted = [record for record in self.records.values() if not record.voided]
        shown = [record.now for record in counted if record.is_shown]
        held = sum(bool(record.holds) for record in counted)
        outdated = sum(
            each.is_replaced or (each.kept_against or each.by) != self.in_force(each.edition)
            for each in shown
        )
        left = {"unscored": len(counted) - held - len(shown), "held": held, "outdated": outdated}
        pending = sum(record.is_pending and not record.holds for record in counted)
        return left | ({"pending": pending} if pending else {})
