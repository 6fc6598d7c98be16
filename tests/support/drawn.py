"""An honest platform's part in a drawn exam."""

from tests.support.api import BANK


def draw(api, record_id, examinee_id=None, form_id="drawn", bank=BANK, **options):
    body = {"record_id": record_id, "examinee_id": examinee_id}
    return api.post(f"{bank}/forms/{form_id}/draws", body, **options)


def sit_drawn(api, record_id, score_of, examinee_id=None, form_id="drawn", bank=BANK, **options):
    """Draw a form and answer all of it. Returns the body to PUT, and the draw's version.

    `score_of` takes an item's id and its scheduled count, and gives the points earned.
    """
    found = draw(api, record_id, examinee_id, form_id, bank, **options)
    responses = [
        item | {"score": score_of(item["item_id"], item["scheduled_options"])}
        for item in found["items"]
    ]
    body = {"examinee_id": examinee_id, "form_id": form_id, "responses": responses}
    return body, found["version"]
