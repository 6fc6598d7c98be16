"""Medians and paces, against the standard library and a case worked by hand."""

from statistics import median

import numpy as np
import pytest

from ogive.engine.analysis.times import medians, paces

NAN = np.nan


def test_medians_are_those_of_each_group():
    rng = np.random.default_rng(0)
    group = rng.choice([0, 1, 2, 5, 65535], 200).astype(np.uint16)
    values = rng.lognormal(3, 4, 200) * (rng.random(200) > 0.1)
    found, sizes = medians(group, values, 65536)
    assert np.flatnonzero(~np.isnan(found)).tolist() == [0, 1, 2, 5, 65535]
    for each in np.unique(group):
        assert sizes[each] == np.count_nonzero(group == each)
        assert found[each] == pytest.approx(median(values[group == each]), rel=1e-6)


def test_only_an_unbroken_run_at_the_end_is_a_rush():
    seconds = [[20, 20, 20, 20, 1, 1, 1], [1, 1, 1, 10, 1], [], [NAN, NAN], [1, 1, NAN, 1, 1], [0]]
    record = np.arange(6).repeat(list(map(len, seconds)))
    usual = np.where(record == 5, 0, 10.0)
    found = paces(record, np.concatenate(seconds), usual, 6)
    assert found.rushed.tolist() == [3, 1, 0, 0, 2, 0]
    assert np.flatnonzero(found.ended_in_a_rush).tolist() == [0]
    assert found.seconds == pytest.approx([83, 14, NAN, NAN, 4, 0], nan_ok=True)
    assert found.pace == pytest.approx([2, 0.1, NAN, NAN, 0.1, NAN], nan_ok=True)
