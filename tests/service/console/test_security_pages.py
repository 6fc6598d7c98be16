"""A security check in the console: its form, its evidence, and what can be done from it."""

import pytest

from ogive.service.console.security_findings import rarity
from tests.support import copied, exam
from tests.support.api import BANK
from tests.support.console import HOME, Visitor
from tests.support.copied import EXPOSED
from tests.support.databases import on_sqlite

MARKUP = "<img src=x>"


def evidence(job, *record_ids):
    (pair,) = (each for each in job["result"]["pairs"] if each["record_ids"] == [*record_ids])
    return f"/v1/security-checks/{job['id']}/findings/{pair['number']}", pair


@on_sqlite
def test_from_the_form_to_holding_the_sittings_and_retiring_the_items(api, admin):
    copied.store(api)
    copied.publish(api)
    issued = exam.issue(api)
    admin.get(f"{HOME}/start/security-check")
    asked = {"by": "centre", "exposed_items": ", ".join(EXPOSED)}
    path = admin.post(f"{HOME}/start/security-check", asked).path
    api.run_jobs()
    page = admin.get(path)
    assert "Too like another 5 in 4 pairs" in page.text
    assert "Security check" in admin.get(HOME).text

    (retire,) = (link for link in page.links if link.endswith("/retire"))
    admin.post(retire, {"items": "q0, nothing"}, status=422)
    assert "changed: 2" in admin.post(retire, {"items": "q0, q3"}).text
    items = api.get(f"{BANK}/items?limit=1000")["items"]
    assert [each["id"] for each in items if each["status"] == "retired"] == ["q0", "q3"]
    assert (len(items), items[0]["answer_keys"], exam.issue(api)) == (100, ["A"], issued)

    hold = {name: page.values(name)[0] for name in ("action", "reason", "record_ids")}
    preview = admin.post(f"{HOME}/change-records", hold)
    assert api.get(BANK)["outstanding"]["held"] == 0
    admin.post(f"{HOME}/change-records", hold | preview.confirmation)
    reasons = [api.get(f"{BANK}/records/r{at}")["hold_reason"] for at in range(6)]
    assert reasons == ["review"] * 5 + [None]


@on_sqlite
def test_a_pairs_page_shows_both_sheets_as_they_were_checked(api, admin):
    sent = copied.records()
    copied.store(api, sent)
    path, pair = evidence(copied.check(api), "r0", "r1")
    answers = zip(sent[0]["responses"], sent[1]["responses"], strict=True)
    same = [(at, ours["answer"]) for at, (ours, theirs) in enumerate(answers) if ours == theirs]
    wrong = sum(answer != "ABCD"[at % 4] for at, answer in same)
    api.put(f"{BANK}/records/r1?replace=true", sent[9] | {"id": "r1", "examinee_id": "person-1"})

    page = admin.get(path)
    assert f"same answer to {len(same)} of the 100 questions" in page.text
    assert page.html.count("<td>=</td>") == len(same)
    assert page.html.count('<tr class="marked">') == wrong == pair["wrong_matches"]
    assert "it has been changed since" in page.text
    assert "keys have changed" not in page.text
    (hold,) = (link for link in page.links if "change-records" in link)
    assert "r0, r1" in admin.get(hold).html

    api.post(f"{BANK}/items", {"items": [{"id": i, "answer_keys": ["E"]} for i in copied.ITEMS]})
    assert "keys have changed" in admin.get(path).text


@on_sqlite
def test_every_finding_has_a_page_and_a_copy_that_names_one_sitting(api, admin):
    copied.store(api, copied.records(centre=MARKUP))
    copied.publish(api)
    job = copied.check(api)
    root = f"/v1/security-checks/{job['id']}"
    report = admin.get(f"{root}/report")
    links = [link for link in report.links if "/findings/" in link]
    assert len(links) == 7
    for page in (report, admin.get(f"{HOME}/jobs/{job['id']}"), *map(admin.get, links)):
        assert MARKUP not in page.html
        assert "does not show that anyone cheated" in page.text
    assert admin.get(f"{root}/report?download=true").links in ([], ["data:,"])

    for path in (evidence(job, "r2", "r3")[0], f"{root}/findings/5", f"{root}/findings/6"):
        words = set(admin.get(f"{path}?record_id=r2").text.replace(",", " ").split())
        assert "r2" in words
        assert not words & {"r0", "r3", "r4", "person-3", "person-4"}
        admin.get(f"{path}?record_id=r40", status=404)
    admin.get(f"{root}/findings/8", status=404)


@on_sqlite
def test_a_reader_sees_no_sign_of_a_check(api, admin):
    copied.store(api)
    job, reader = copied.check(api), Visitor(api, api.create_key("read"))
    for path in ("", "/jobs", "/jobs?q=centre", "/audit-log", "/records/r0", "/examinees/person-0"):
        page = reader.get(f"{HOME}{path}")
        assert "security" not in page.text.lower()
        assert job["id"] not in page.html
    assert job["id"] not in reader.get(f"{HOME}/jobs?kind=security_check").html
    assert job["id"] in admin.get(f"{HOME}/jobs").html
    for path in (f"/jobs/{job['id']}", f"/jobs/{job['id']}/retire", "/start/security-check"):
        reader.get(f"{HOME}{path}", status=403)


@pytest.mark.parametrize(
    ("p_value", "said"),
    [(1e-20, "under 1 in a million"), (1.1e-6, "1 in 900"), (4.9e-5, "1 in 20"), (0.1, "often")],
)
def test_a_findings_rarity_allows_for_all_the_tests_and_is_never_overstated(p_value, said):
    assert rarity(p_value, 1000) == said
