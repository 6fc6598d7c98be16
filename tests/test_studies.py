import pytest

from studies import (
    cllm_recovery,
    cllm_scores,
    cllm_selection,
    cllm_timss,
    leaks,
    maintenance,
    reporting,
    ten_years,
    vuong_size,
)
from tests.shared_data import DATA, needs_shared_data


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(reporting, "FIGURES", tmp_path)

    def tables(study, *arguments):
        """Each table's rows, from a run of two replications."""
        study.main([*arguments, "--replications", "2"])
        blocks = [b for b in capsys.readouterr().out.split("\n\n") if b.startswith("|")]
        return [[line[2:-2].split(" | ") for line in b.splitlines()[2:]] for b in blocks]

    return tables


@pytest.mark.slow
def test_recovery_is_seeded(run, tmp_path):
    (rows,) = run(cllm_recovery)
    assert [row[2] for row in rows if "map" in row[0]] == ["0"] * 5
    assert run(cllm_recovery) == [rows]
    assert (tmp_path / "cllm_recovery.png").stat().st_size


def test_scores(run):
    (rows,) = run(cllm_scores)
    assert [float(row[-1]) > 0.9 for row in rows] == [True] * 8


def test_selection(run):
    (rows,) = run(cllm_selection)
    assert [sum(map(int, row[4].split(" / "))) for row in rows] == [2] * 18


def test_vuong_size(run):
    (rows,) = run(vuong_size)
    assert rows[-1][:5] == ["mirrored", "cllm, ml", "nllm, ml", "0", "100.0"]


def test_maintenance(run, monkeypatch):
    monkeypatch.setattr(maintenance, "MODELS", ["cllm"])
    ((finds,),) = run(maintenance)
    assert [float(cell.split()[0]) > 0.8 for cell in finds[1:4]] == [True] * 3


@pytest.mark.slow
def test_leaks(run):
    ((honest, *leaked),) = run(leaks, "--models", "rasch", "--sizes", "300")
    assert [honest[7], *(row[7] for row in leaked)] == ["0 of 2", *["2 of 2"] * 4]
    assert all(float(row[3]) < float(row[4].split()[0]) - 0.5 for row in leaked)


@pytest.mark.slow
def test_ten_years(run):
    (rows,) = run(ten_years, "--years", "3", "--programmes", "2pl-400", "adaptive-400")
    for _, _, sd, rmse, _, link_se, _ in rows:
        assert float(sd.split()[0]) == pytest.approx(1, abs=0.15)
        assert float(rmse) < 3 * float(link_se) < 3
    assert len(rows) == 2


@needs_shared_data
def test_timss(run, monkeypatch):
    monkeypatch.setattr(cllm_timss, "SIZES", (25,))
    wholes, subsamples, locations = run(cllm_timss, str(DATA))
    assert [row[-1] for row in wholes] == ["cllm"] * 4 + ["rasch"] * 4
    assert (len(subsamples), len(locations)) == (2, 4)
