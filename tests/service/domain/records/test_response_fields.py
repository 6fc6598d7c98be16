"""A field that is declared once is carried by JSON, by long files and by the export."""

import numpy as np
import pytest

from ogive.service.domain.files.responses import export
from ogive.service.domain.records import from_json, response_fields, validation
from ogive.service.domain.records.response_fields import EXTRAS, Extra
from ogive.service.domain.records.schemas import Response
from tests.support.files import read_batch


@pytest.fixture
def flagged():
    def encode(values):
        return np.array(list(map(bool, values)))

    EXTRAS.append(Extra("flagged", bool, "is_flagged", encode, lambda kept: kept or None))
    yield
    EXTRAS.pop()


@pytest.mark.usefixtures("flagged")
def test_a_new_field_needs_only_its_declaration():
    batch, catalogue = read_batch("id,item_id,correct,flagged\na,q2,1,yes\na,q1,0,\n")
    responses = [{"item_id": "q2", "correct": 1, "flagged": True}, {"item_id": "q1", "correct": 0}]
    from_request = validation.check(from_json.submission([{"responses": responses}]), catalogue)
    assert batch.report.ignored_columns == []
    for sheets in (batch.sheets, from_request, from_request.between(0, 1)):
        codes, values = export.response_columns(sheets, catalogue, False)["flagged"]
        assert [values[code] for code in codes] == [None, True]  # in order of slot


def test_each_declared_field_is_one_of_the_schema():
    assert {extra.name for extra in response_fields.EXTRAS} <= set(Response.__annotations__)
