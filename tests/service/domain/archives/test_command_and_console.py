"""The other two ways to take an archive and to restore one."""

import pytest
from typer.testing import CliRunner

from ogive.service.cli.main import app as command
from ogive.service.kit import logs
from tests.support.api import BANK
from tests.support.archives import restore, unzipped
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite

pytestmark = on_sqlite


def test_the_command_archives_and_restores(api, original, database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "configure", lambda: None)

    def run(*arguments, code=0):
        environment = {"OGIVE_DATABASE_URL": database_url, "OGIVE_DATA_DIR": str(tmp_path)}
        result = CliRunner().invoke(command, list(map(str, arguments)), env=environment)
        assert result.exit_code == code, result.output
        return result.output

    sent, taken, exam = (tmp_path / name for name in ("sent.zip", "taken.zip", "exam.zip"))
    assert "No such file" in run("restore", sent, code=1)
    sent.write_bytes(original["zip"])
    assert "Records: 31" in run("restore", sent)
    assert "already exists" in run("restore", sent, code=1)
    assert "no bank" in run("archive", "typo", taken, code=1)
    assert not taken.exists()
    run("archive", "exam", taken)
    assert taken.stat().st_mode & 0o777 == 0o600
    assert "exists already" in run("archive", "exam", taken, code=1)
    run("restore", taken, "--bank", "copy")
    assert api.get("/v1/banks/copy")["outstanding"] == api.get(BANK)["outstanding"]
    run("archive", "exam", exam, "--no-records")
    assert "records.jsonl" not in unzipped(exam.read_bytes())


def test_the_console_archives_and_restores(api, original):
    restore(api, original["zip"])
    admin = Visitor(api)
    assert f"{HOME}/archive" in admin.get(f"{HOME}/settings").links
    links = [link for link in admin.get(f"{HOME}/archive").links if ".zip" in link]
    whole, exam = (admin.send("GET", link).content for link in links)
    assert [unzipped(each)["manifest.json"]["records"] for each in (whole, exam)] == [True, False]
    Visitor(api, api.create_key("read")).get(links[0], status=403)

    assert "/restore-bank" in admin.get("/").links
    admin.get("/restore-bank")
    assert "Choose the file" in admin.post("/restore-bank", status=422).text
    assert "another id" in admin.post("/restore-bank", status=422, file=whole).text
    assert "cut short" in admin.post("/restore-bank", {"id": "x"}, 422, file=whole[:-99]).text
    assert "Records: 31" in admin.post("/restore-bank", {"id": "copy"}, 201, file=whole).text


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["zip", "exam"])
def test_every_page_of_a_restored_bank_opens(api, original, archive):
    restore(api, original["zip"])  # so that the copy's jobs and uploads get new ids
    restore(api, original[archive], "/v1/banks/copy")
    admin, seen, waiting = Visitor(api), set(), ["/banks/copy"]
    while waiting:
        links = admin.get(waiting.pop()).links
        for link in links:
            kind = "".join(each for each in link.partition("?")[0] if not each.isdigit())
            if link.startswith("/banks/copy/") and kind not in seen:
                seen.add(kind)
                waiting.append(link)
    assert "/banks/copy/versions/" in seen
