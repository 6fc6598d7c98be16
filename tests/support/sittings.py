"""A platform that gives adaptive exams honestly."""

from tests.support.api import BANK


def sit_adaptive(api, form_id, record_id, points, *, responses=(), until=None, key=None, **more):
    """Ask for items until the stop, or `until` there are so many responses, and return them.

    `points` takes an item's id and the responses so far. `more` goes into each call, as
    `examinee_id` and `version` do.
    """
    responses, path = list(responses), f"{BANK}/forms/{form_id}/next-item"
    while len(responses) != until:
        step = api.post(path, {"record_id": record_id, "responses": responses} | more, key=key)
        if step["stop"]:
            break
        given = {name: step[name] for name in ("item_id", "scheduled_options")}
        responses.append(given | {"score": int(points(step["item_id"], responses))})
    return responses
