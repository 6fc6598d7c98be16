"""Text as a person compares it."""

import pytest

from ogive.service.kit.folding import sort_key
from ogive.service.kit.paging import Paging


@pytest.mark.parametrize(
    ("search", "text"),
    [
        ("émile", "Émile"),
        ("Émile", "emile"),
        ("e\u0301mile", "ÉMILE"),
        ("John Smith", "Smith, John"),
        ("smith,john", "John Smith"),
        ("strasse", "Straße"),
        ("soren lukasz", "Łukasz Søren"),
        ("yilmaz ipek", "İpek Yılmaz"),
        ("obrien", "O\u2019Brien"),
        ("o'brien", "OBrien"),
        ("jean-luc", "Jean Luc"),
        ("nguyen duc", "Nguyễn Đức"),
        ("οδυσσευσ", "Οδυσσεύς"),
        ("伟", "王伟"),
    ],
)
def test_a_search_finds_a_name_however_it_is_typed(search, text):
    assert Paging(search=search).finds(text)


@pytest.mark.parametrize(
    ("search", "text"),
    [("John Smith", "John Jones"), ("sim-001", "sim-100 001"), ("%", "any"), (",", "any")],
)
def test_a_search_needs_each_of_its_words(search, text):
    assert not Paging(search=search).finds(text)


def test_texts_sort_by_their_letters_and_then_by_a_closing_number():
    ordered = ["Abe", "Álvarez", "alvis", "q", "q9", "Q10", "qa", "Zoe"]
    assert sorted(ordered[::-1], key=sort_key) == ordered
