"""Reading and saving a bank's forms. Whatever writes needs the bank locked."""

from secrets import token_bytes
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.catalogue import Catalogue, FormItems, unknown_item
from ogive.service.domain.banks.schemas import MAX_RESPONSES, Bank
from ogive.service.domain.forms import pools
from ogive.service.domain.forms.drawn import Drawn
from ogive.service.domain.forms.rules import MAX_LENGTH, Adaptive, usual_exposure
from ogive.service.domain.forms.schemas import MAX_FORMS, Form, NewForm
from ogive.service.domain.forms.tables import forms
from ogive.service.kit.errors import Faults, Invalid, NotFound
from ogive.service.kit.paging import Page, Paging


def catalogue(connection: sa.Connection, bank: Bank) -> Catalogue:
    return Catalogue(items.catalogue(connection, bank).items, by_id(connection, bank))


def by_id(connection: sa.Connection, bank: Bank) -> dict[str, FormItems]:
    """Read all of a bank's forms, as checking and delivering sittings need them."""
    query = _of(bank).add_columns(forms.c.secret, forms.c.former_pretest).order_by(forms.c.id)
    return {
        row.id: FormItems(
            row.items,
            row.pretest,
            Adaptive(**row.adaptive).for_engine() if row.adaptive else None,
            row.secret or b"",
            Drawn(**row.drawn).for_engine() if row.drawn else None,
            row.former_pretest,
        )
        for row in connection.execute(query)
    }


def get(connection: sa.Connection, bank: Bank, form_id: str) -> Form | None:
    row = connection.execute(_of(bank).where(forms.c.id == form_id)).first()
    return None if row is None else Form(**row._mapping)


def find(connection: sa.Connection, bank: Bank, form_id: str) -> Form:
    if (form := get(connection, bank, form_id)) is None:
        raise NotFound(f"The bank has no form {form_id!r}.")
    return form


def page(connection: sa.Connection, bank: Bank, paging: Paging) -> Page[Form]:
    """Read a page of a bank's forms, by id."""
    paging = paging.searching(*forms.c["id", "items", "pretest"])
    lengths = {name: sa.func.json_array_length(forms.c[name]) for name in ("items", "pretest")}
    paging = paging.sorting(form=forms.c.id, **lengths)
    return paging.fetch(connection, _of(bank), forms.c.id, lambda row: Form(**row._mapping))


def declared(form_id: str, new: NewForm) -> Form:
    """With its defaults filled in."""
    if new.id not in (None, form_id):
        raise Invalid.at("id", "id_mismatch", "The id differs from the one in the path.")
    if new.adaptive and new.drawn:
        raise Invalid.at("drawn", "conflicting_fields", "Give only one of adaptive and drawn.")
    form = Form(id=form_id, **new.model_dump(include={"items", "pretest", "adaptive", "drawn"}))
    if rules := form.rules:
        if rules.pretest_items is None:
            rules.pretest_items = len(new.pretest)
        if rules.pretest_items > (most := min(len(new.pretest), MAX_LENGTH)):
            message = f"Say how many pretest items each sitting gets, which can be {most} at most."
            raise Invalid.at(f"{form.kind}.pretest_items", "too_few_items", message)
    return form


def substance(form: Form, *ignored: str) -> tuple[object, ...]:
    """Give what cannot change once a form is used: all but its pretest items, and these rules."""
    return {*form.items}, form.rules and form.rules.model_dump(exclude={"pretest_items", *ignored})


def with_exposure(form: Form, earlier: Form | None, bank_items: Catalogue) -> Form:
    """Fill in a limit on exposure that was not stated. A form that is sent again keeps its own."""
    if not (rules := form.rules) or rules.max_exposure:
        return form
    name = "max_exposure"
    if earlier and earlier.rules and substance(earlier, name) == substance(form, name):
        limit = earlier.rules.max_exposure
    else:
        offered = sorted(pools.scored(bank_items).intersection(form.items))
        limit = usual_exposure(rules.for_engine(), offered, pools.content(bank_items))
    return form.model_copy(update={form.kind: rules.model_copy(update={name: limit})})


def check(new: Form, bank_items: Catalogue) -> None:
    """Refuse a form with unknown or repeated items, or whose pool cannot meet its rules."""
    faults, seen = Faults(), set()
    for field, item_ids in {"items": new.items, "pretest": new.pretest}.items():
        for position, item_id in enumerate(item_ids):
            place = {"path": f"{field}[{position}]"}
            if item_id not in bank_items.slots:
                faults.add("unknown_item", unknown_item(item_id), place)
            elif item_id in seen:
                faults.add("duplicate_item", f"{item_id!r} is on the form twice.", place)
            seen.add(item_id)
    faults.raise_any()
    if len(seen) > MAX_RESPONSES:
        message = f"A form holds at most {MAX_RESPONSES:,} items, with its pretest items."
        raise Invalid.at("pretest", "too_long", message)
    if new.rules:
        offered = sorted(pools.scored(bank_items).intersection(new.items))
        found = new.rules.for_engine().shortfalls(offered, pools.content(bank_items))
        if new.drawn:
            found = (each._replace(rule=each.rule.replace("max_items", "length")) for each in found)
        pools.refuse(found, new.kind + ".{}")


def remember_pretest(connection: sa.Connection, bank: Bank, earlier: Form) -> None:
    """Keep a form's pretest items acceptable, for the sittings that were given them."""
    which = {"bank": bank.uuid, "id": earlier.id}
    former = connection.scalar(sa.select(forms.c.former_pretest).filter_by(**which)) or ()
    kept = sorted({*former, *earlier.pretest})
    connection.execute(forms.update().filter_by(**which).values(former_pretest=kept))


def save(connection: sa.Connection, bank: Bank, form: Form) -> None:
    """Store a form. One that is saved again keeps its secret, and its sittings under way."""
    banks.update(connection, bank, items_revision=bank.items_revision + 1)
    secret = sa.func.coalesce(forms.c.secret, token_bytes(32))
    again = forms.update().filter_by(bank=bank.uuid, id=form.id)
    if connection.execute(again.values(**form.model_dump(), secret=secret)).rowcount:
        return
    if connection.execute(_of(bank).with_only_columns(sa.func.count())).scalar_one() >= MAX_FORMS:
        raise Invalid(
            f"A bank holds at most {MAX_FORMS:,} forms. A form that is made for one examinee need "
            "not be declared: send its seeds with counted: false."
        )
    row = {"bank": bank.uuid, **form.model_dump()}
    connection.execute(forms.insert(), row | {"secret": token_bytes(32) if form.rules else None})


def delete(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    connection.execute(forms.delete().where(forms.c.bank == bank.uuid, forms.c.id == form_id))
    banks.update(connection, bank, items_revision=bank.items_revision + 1)


def _of(bank: Bank) -> sa.Select[Any]:
    return sa.select(*forms.c["id", "items", "pretest", "adaptive", "drawn"]).where(
        forms.c.bank == bank.uuid
    )
