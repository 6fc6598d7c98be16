"""The commands of the README and the manual, run as a reader would against the demo."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.databases import free_port
from tests.support.live import OGIVE, Deployment, eventually

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("curl and jq are not both installed")
    with Deployment(None, tmp_path_factory.mktemp("demo")) as deployment:
        port = free_port()
        deployment.settings = {
            "WEBHOOK_URLS": f"http://127.0.0.1:{port}/",
            "WEBHOOK_SECRET": "A" * 44,
        }
        (receiver,) = blocks("docs/guides/pipeline.md", "python")
        deployment.start("-c", receiver.replace("9000", str(port)), program=sys.executable)
        deployment.url = deployment.serve("--demo").url
        eventually(lambda: "Ctrl-C" in deployment.log.read_text())
        yield deployment


def follow(demo, commands):
    script = "\n".join(commands).replace("http://127.0.0.1:8000", demo.url)
    environment = demo.environment | {"PATH": f"{OGIVE.parent}:{demo.environment['PATH']}"}
    shell = ["bash", "-euo", "pipefail", "-c", script]
    run = subprocess.run(shell, cwd=demo.folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr
    return run.stdout


def follow_page(demo, page):
    """With the shell functions that the page on the API defines for all the others."""
    return follow(demo, [blocks("docs/api.md", "sh")[0], *blocks(page, "sh")])


def values(printed):
    """The JSON values that some commands printed, one after another."""
    decoder, found = json.JSONDecoder(), []
    while printed := printed.lstrip():
        value, end = decoder.raw_decode(printed)
        found.append(value)
        printed = printed[end:]
    return found


def first_shown(page):
    return json.loads(blocks(page, "json")[0].replace(", ...}", "}"))


@pytest.mark.slow
def test_the_demo_prints_a_command_that_scores_and_no_key(demo):
    log, data = demo.log.read_text(), demo.folder / "ogive-data"
    command = re.search(r"^curl .*?}'$", log, re.M | re.S)[0]
    assert json.loads(follow(demo, [command]))["model"] == "lpe"
    assert (data / "admin.key").read_text().strip() not in log
    assert [(data / name).stat().st_mode & 0o777 for name in ("admin.key", "ogive.db")] == [
        0o600
    ] * 2


def test_the_readme_shows_the_score_that_it_gets(demo):
    found = json.loads(follow(demo, [b for b in blocks("README.md", "sh") if b.startswith("curl")]))
    shown = first_shown("README.md")
    assert {name: found[name] for name in shown} == pytest.approx(shown, abs=0.001)


def test_the_readmes_python_runs():
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert 0.2 < names["scores"].se.mean() < 0.6


def test_the_python_page_runs():
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["again"].theta.tolist() == names["scores"].theta.tolist()


def test_the_page_on_the_api(demo):
    assert values(follow_page(demo, "docs/api.md"))[1] == {"status": "succeeded", "records": 648}


def test_the_page_on_models(demo):
    (result,) = values(follow_page(demo, "docs/models.md"))
    assert result["first_curve"]["model"] == "lpe"


def test_the_page_on_choosing_a_model(demo):
    assert follow_page(demo, "docs/comparing.md").startswith("Use lpe.")


def test_the_page_on_maintaining_finds_no_fault_in_the_demo(demo):
    fit, drifted = values(follow_page(demo, "docs/maintaining.md"))
    assert fit["warnings"] == drifted == []


def test_the_page_on_scores_shows_the_score_that_it_gets(demo):
    score, levels, explained = values(follow_page(demo, "docs/reporting.md"))
    shown = first_shown("docs/reporting.md")
    assert score.keys() == shown.keys()
    for name, value in shown.items():
        assert score[name] == pytest.approx(value, abs=0.001)
    assert levels.keys() == {"below", "pass", "merit"}
    assert all(explained.values())


def test_the_page_on_response_files_shows_the_reply_that_it_gets(demo):
    reply = values(follow_page(demo, "docs/files.md"))[-1]
    assert first_shown("docs/files.md").items() <= reply.items()


def test_the_page_on_item_files(demo):
    assert values(follow_page(demo, "docs/item-files.md"))[-1]["raw_score"] == 3


def test_the_platforms_guide(demo):
    printed = follow(demo, blocks("docs/guides/platform.md", "sh"))
    assert '"level": "pass"' in printed
    assert {"level": "pass", "items_scored": 20} in values(printed)
    drawn = json.loads((demo.folder / "draw.json").read_text())["items"]
    assert [bool(item["scheduled_options"]) for item in drawn] == [True] * 22


def test_the_guide_to_essays(demo):
    waiting, level, stored = values(follow_page(demo, "docs/guides/essays.md"))
    assert (waiting, level) == (first_shown("docs/guides/essays.md"), "pass")
    assert stored == {"marks": 1, "issued": 1, "pending": 0}


def test_the_page_on_reviewing(demo):
    assert '"pass": 0.4' in follow_page(demo, "docs/reviewing.md")
    assert "The luck of key positions" in (demo.folder / "report.html").read_text()


def test_the_page_on_security_finds_nothing_in_the_demo(demo):
    (found,) = values(follow_page(demo, "docs/security.md"))
    assert (found["pairs"], found["groups"]) == (0, [])
    assert "Security check" in (demo.folder / "security.html").read_text()


def test_the_adaptive_guide(demo):
    printed = follow(demo, blocks("docs/guides/adaptive.md", "sh"))
    assert '"stop":"decided"' in printed
    assert '"level": "pass"' in printed
    assert re.search('"retake": "(pass|below)"', printed)
    assert '"repeated_in_first_ten": []' in printed


def test_the_page_on_assembly(demo):
    printed = follow_page(demo, "docs/assembly.md")
    assert printed.count('"raw_score"') == 2
    assert "\n25\n" in printed
    assert values(printed)[-1]["highest_exposure"] < values(printed)[-2]["max_exposure"] < 1


def test_the_administrators_guide(demo):
    printed = follow(demo, blocks("docs/guides/administrator.md", "sh"))
    assert '"version": 3,\n  "scale": 1,' in printed
    assert printed.endswith("true\n1000\n")


@pytest.mark.slow
def test_the_pipelines_guide(demo):
    follow(demo, blocks("docs/guides/pipeline.md", "sh"))
    everything, changes, table = (
        (demo.folder / name).read_text().splitlines()
        for name in ("all.jsonl", "changes.jsonl", "scores.csv")
    )
    assert len(everything) == len(table) - 1 >= 648
    assert [json.loads(line)["reason"] for line in changes] == ["voided"]
    # It queues behind the thousands of events that the other guides have caused.
    eventually(lambda: "score.voided sim-001" in demo.log.read_text(), 240)


# The next two change the demo's scores and records, so they come after the other pages.
def test_the_page_on_corrections(demo):
    version, outstanding, changes, issued, withdrawn = values(
        follow_page(demo, "docs/corrections.md")
    )
    assert (version, withdrawn) == (2, 1)
    assert changes
    assert issued == outstanding["outdated"] > 600


def test_the_page_on_personal_data(demo):
    preview, erased = values(follow_page(demo, "docs/personal-data.md"))
    assert preview == erased | {"dry_run": True}
    assert erased["records"] == 1


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
