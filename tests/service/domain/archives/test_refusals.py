"""An archive that is damaged or edited is refused by its place, and nothing of it is stored."""

import json
import random
from io import BytesIO
from zipfile import ZIP_BZIP2, ZipFile

import pytest
import sqlalchemy as sa

from ogive.service.kit.database import metadata
from tests.support.api import BANK, places
from tests.support.archives import download, paper, restore, unzipped, zipped
from tests.support.databases import on_sqlite


def row_counts(api):
    with api.services.database.read() as connection:
        count = sa.select(sa.func.count())
        return [connection.scalar(count.select_from(table)) for table in metadata.sorted_tables]


def entry(slot, scheduled=0, outcome=1):
    return (slot.to_bytes(2, "little") + bytes([scheduled, outcome])).hex()


def responses(*entries, answers=None):
    return {"responses": "".join(entries), "answers": answers}


# The file, a change to its first line or its last, and the field that the error names.
EDITS = [
    ("bank", {"uuid": "0" * 32}, "1:uuid"),
    ("bank", {"active_version": 9}, "1:active_version"),
    ("bank", {"attribute_names": ['a"b']}, "1:attribute_names[0]"),
    ("items", {"slot": 60_000}, "1:slot"),
    ("items", {"max_score": -1}, "1:max_score"),
    ("items", {"option_ids": ["x", "X"]}, "1:option_ids"),
    ("items", {"id": "b"}, "1-8"),
    ("forms", {"items": ["nothing"]}, "1:items"),
    ("branding", {"logo": "javascript:alert(1)"}, "1:logo"),
    ("versions", {"parent": 1}, "1:parent"),
    ("versions", {"source": {"kind": "correction", "from_version": 2}}, "1:source"),
    ("versions", {"source": {"kind": "calibration", "calibration_id": "0" * 32}}, "1:source"),
    ("versions", {"follows": 1}, ""),
    ("versions", {"current": True}, ""),
    ("versions", {"curves": [{"item_id": "a", "b": 1e9}]}, "1"),
    ("tunings", {"version": 7}, "1:version"),
    ("starts", {"terms": "0" * 32}, "1:terms"),
    ("uploads", {"number": 10**18}, "2:number"),
    ("records", {"bank": "another"}, "1:bank"),
    ("records", {"upload": 77}, "1:upload"),
    ("records", {"form_id": "Z"}, "1:form_id"),
    ("records", {"pinned_version": 3}, "1:pinned_version"),
    ("records", {"id": "sitting-9"}, "1-31"),
    ("records", {"revision": 2**40}, "1:revision"),
    ("records", {"pending": True}, "1:pending"),
    ("records", {"stored_at": "2027-01-01T00:00:00"}, "1:stored_at"),
    ("records", {"answers": "A"}, "1:answers"),
    ("records", {"positions": "00"}, "1:positions"),
    ("records", responses("000000"), "1:responses"),
    ("records", responses(entry(6)), "1:responses"),  # the vacant slot
    ("records", responses(entry(1), entry(1)), "1:responses"),
    ("records", responses(entry(0, outcome=250)), "1:responses"),
    ("records", responses(entry(0, outcome=4)), "1:responses"),  # chosen, with no answer
    ("records", responses(entry(8, scheduled=9)), "1:responses"),
    ("records", responses(entry(8, scheduled=1), answers="?"), "1:answers"),
    ("records", responses(entry(0, outcome=4), answers="\x00"), "1"),
    ("revisions", {"record": 4000}, "1:record"),
    ("holds", {"record": 4000}, "1:record"),
    ("holds", {"upload": 77}, "1:upload"),
    ("holds", {"released_at": "2027-01-01T00:00:00Z"}, ""),
    ("report_links", {"record": 4000}, "1:record"),
    ("scores", {"record_number": 4000}, "1:record_number"),
    ("scores", {"scoring_run_id": "0" * 32}, "1:scoring_run_id"),
    ("scores", {"edition": 9}, "1:edition"),
    ("scores", {"score": {"version": 1}}, "1:score.model"),
    ("jobs", {"kind": "mining"}, "1:kind"),
    ("jobs", {"result": None}, "1:result"),
    ("jobs", {"request": {"model": "none"}}, "1:request.model"),
    ("replies", {"reply": {"webhook_id": "another's"}}, "1:reply"),
    ("audit_log", {"bank_id": "another"}, "1:bank_id"),
    ("audit_log", {"action": "bank.deleted"}, "1:action"),
    ("audit_log", {"action": "items.saved"}, "1:details"),
]


@pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)
def test_content_that_no_bank_could_hold_is_refused_by_its_place(api, original):
    empty = row_counts(api)
    for name, change, place in EDITS:
        files = unzipped(original["zip"])
        files[f"{name}.jsonl"][0] |= change
        problem = restore(api, zipped(files), status=422)
        assert problem["errors"][0]["path"] == f"{name}.jsonl:{place}".rstrip(":"), problem
    files = unzipped(original["zip"])
    files["scores.jsonl"].append(files["scores.jsonl"][-1] | {"current": True})
    files["scores.jsonl"].append(files["scores.jsonl"][-1])
    assert "more than one current" in restore(api, zipped(files), status=422)["detail"]
    files = unzipped(original["zip"])
    files["terms.jsonl"][0]["content"]["pool"]["rules"]["max_items"] = 10**10
    assert "terms.jsonl:1:content" in restore(api, zipped(files), status=422)["detail"]
    assert row_counts(api) == empty


@on_sqlite
def test_a_zip_that_is_not_a_whole_archive_is_refused(api, original):
    files, empty = unzipped(original["zip"]), row_counts(api)
    manifest = files["manifest.json"]
    with ZipFile(twice := BytesIO(original["zip"]), "a") as again, pytest.warns(UserWarning):  # noqa: PT030
        again.writestr("scores.jsonl", "")
    first_score = json.dumps(files["scores.jsonl"][0]).encode()
    for code, archive in [
        ("not_an_archive", b""),
        ("not_an_archive", b"id,a,b\n1,0,1\n"),
        ("not_an_archive", original["zip"][:-100]),
        ("not_an_archive", zipped({"results.xml": b""})),
        ("not_an_archive", zipped(files, ZIP_BZIP2)),
        ("later_format", zipped(files | {"manifest.json": manifest | {"version": 2, "new": 1}})),
        ("unknown_file", zipped(files | {"../api_keys.jsonl": []})),
        ("unknown_file", twice.getvalue()),
        ("unknown_file", zipped(files | {"manifest.json": manifest | {"records": False}})),
        ("missing_file", zipped({name: files[name] for name in files.keys() - {"holds.jsonl"}})),
        ("invalid_archive", zipped(files | {"bank.jsonl": []})),
        ("invalid_archive", zipped(files | {"bank.jsonl": files["bank.jsonl"] * 2})),
        ("invalid_archive", zipped(files | {"scores.jsonl": first_score})),
        ("json_invalid", zipped(files | {"scores.jsonl": first_score[:50]})),
    ]:
        assert places(restore(api, archive, status=422))[0][0] == code
    bomb = zipped(files | {"scores.jsonl": b" " * 2**24})
    assert "200 times" in restore(api, bomb, status=413)["detail"]
    assert places(restore(api, original["zip"], "/v1/banks/%20x", 422))[0][1] == "id"
    assert row_counts(api) == empty


@on_sqlite
@pytest.mark.parametrize("settings", [{"max_upload_bytes": 30_000}])
def test_the_limit_on_uploads_holds_for_the_zip_and_for_each_line(api, original):
    assert "ogive restore" in restore(api, bytes(30_001), status=413)["detail"]
    long = zipped(unzipped(original["exam"]) | {"items.jsonl": b" " * 30_001})
    assert "A line of items.jsonl" in restore(api, long, status=413)["detail"]


@on_sqlite
def test_an_edit_that_a_bank_could_hold_is_refused_too(api, original):
    files = unzipped(original["zip"])
    with ZipFile(BytesIO(original["zip"])) as archive:
        texts = {name: archive.read(name) for name in files}
    passed = texts["scores.jsonl"].replace(b'"level":"below"', b'"level":"pass"', 1)
    refused = restore(api, zipped(texts | {"scores.jsonl": passed}), status=422)
    assert places(refused) == [("edited_archive", "scores.jsonl")]
    # Unzipping it and zipping its folder, as a Mac does, changes no file.
    restore(api, zipped(texts | {"": b"", ".DS_Store": b"?"}, folder="exam/"))


@on_sqlite
def test_a_changed_byte_is_refused_or_changes_nothing(api, original):
    chooser, expected = random.Random(1), unzipped(original["exam"])["versions.jsonl"]
    for _ in range(30):
        damaged = bytearray(original["exam"])
        damaged[chooser.randrange(len(damaged))] ^= 1 << chooser.randrange(8)
        reply = api.client.put(f"{BANK}/archive", content=bytes(damaged))
        assert reply.status_code in (201, 413, 422), reply.text
        if reply.is_success:
            assert unzipped(download(api))["versions.jsonl"] == expected
            api.delete(BANK)


@on_sqlite
def test_it_can_be_sent_as_the_part_of_a_form(api, original):
    api.put(f"{BANK}/archive", files={"file": original["exam"]}, status=201)
    assert api.post(f"{BANK}/score", paper("AAAABB", form_id="A"))["level"] == "pass"


@pytest.mark.slow
@on_sqlite
def test_a_bank_of_nothing_but_repeats_is_not_refused_for_its_inflation(api):
    items = [f"q{at}" for at in range(2000)]
    api.create_bank([{"id": item, "answer_keys": ["x" * 200]} for item in items])
    sitting = [{"item_id": item, "answer": "x" * 200} for item in items]
    api.post(
        f"{BANK}/records", {"records": [{"id": str(n), "responses": sitting} for n in range(60)]}
    )
    assert restore(api, download(api), "/v1/banks/copy")["record_count"] == 60
