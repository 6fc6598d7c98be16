"""Real data and R mirt's fits to it, whose licences keep them outside the repository."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"

needs_shared_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real response data is not beside this checkout"
)


def mirt_fits():
    path = SHARED / "reference" / "mirt.json"
    return json.loads(path.read_text())["fits"] if path.exists() else []


def read_rows(name):
    with (DATA / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def read_matrix(name):
    """Item ids, and an examinees × items matrix in which NaN means not given."""
    rows = read_rows(name)
    ids = [column for column in rows[0] if column != "examinee_id"]
    return ids, np.array([[float(row[item] or "nan") for item in ids] for row in rows])
