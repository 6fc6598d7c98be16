"""Follow docs/contributing.md in a copy of the source, and use what it adds on a live server."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support import exam
from tests.support.api import BANK
from tests.support.console import HOME, Visitor
from tests.support.live import Deployment

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/contributing.md").read_text()

TOY_MODEL = """
from ogive.engine.models.nllm import Nllm


class Toy(Nllm):
    name = "toy"
    family = "toy"
"""


def edit(path, old, new):
    source = path.read_text()
    assert source.count(old) == 1
    path.write_text(source.replace(old, new))


def add_model(package):
    (package / "engine/models/toy.py").write_text(TOY_MODEL)
    models = package / "engine/models/__init__.py"
    edit(models, "\n__all__", "from ogive.engine.models.toy import Toy\n\n__all__")
    edit(models, "(Cllm(), ", "(Toy(), Cllm(), ")


def add_job(package):
    (path,) = re.findall(r"`(service/\S+/head_counts\.py)`", GUIDE)
    (source,) = re.findall(r"```python\n(.*?)```", GUIDE, flags=re.S)
    (line,) = re.findall(r"Add `(Kind\(.*?\))` to", GUIDE)
    (package / path).write_text(source)
    kinds = package / "service/domain/job_kinds.py"
    edit(kinds, "import dif_runs, ", "import dif_runs, head_counts, ")
    edit(kinds, "for kind in (\n", f"for kind in (\n        {line},\n")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contributing")
    package = folder / "source/ogive"
    for part in ("engine", "service", "migrations"):
        shutil.copytree(ROOT / part, package / part)
    (package / "__init__.py").touch()  # so that it is found ahead of the installed one
    add_model(package)
    add_job(package)
    with Deployment(None, folder, source=package.parent) as deployment:
        server = deployment.serve()
        exam.store(server)
        yield server


def finish(visitor, server, page, plural):
    """Wait for the job whose page this is, and give the job and its page as they end."""
    job = server.get(f"/v1/{plural}/{page.path.rsplit('/', 1)[1]}?wait=120")
    return job, visitor.get(page.path)


@pytest.mark.slow
def test_a_new_model_is_fitted_published_and_shown(server):
    visitor = Visitor(server)
    assert 'value="toy"' in visitor.get(f"{HOME}/start/calibration").html
    started = visitor.post(f"{HOME}/start/calibration", {"model": "toy"})
    job, page = finish(visitor, server, started, "calibrations")
    assert job["result"]["model"] == "toy"
    assert "TOY" in page.text
    assert "TOY" in visitor.get(f"/v1/calibrations/{job['id']}/report").text

    server.post(f"{BANK}/versions", {"calibration_id": job["id"], "reporting": exam.REPORTING})
    assert len(exam.issue(server)) == 300
    for path in ("", "/versions", "/versions/1", "/jobs"):
        assert "TOY" in visitor.get(HOME + path).text
    for path in ("/items/m1", "/forms/A", "/records/r1", "/start/comparison", "/upload/parameters"):
        visitor.get(HOME + path)


def test_a_new_job_has_its_routes_and_its_pages(server):
    assert server.run_job("head-counts", {"room_size": 25})["result"] == {"rooms_needed": 12}

    visitor = Visitor(server)
    assert f"{HOME}/start/head-count" in visitor.get(f"{HOME}/start").links
    assert "How many candidates a room holds." in visitor.get(f"{HOME}/start/head-count").text
    started = visitor.post(f"{HOME}/start/head-count", {"room_size": "40"})
    _, page = finish(visitor, server, started, "head-counts")
    assert "Rooms needed 8" in page.text
    assert "Head count" in visitor.get(f"{HOME}/jobs").text
