"""Keys, and the audit log."""

from secrets import token_hex

from fastapi import Response

from ogive.service.console import forms, posts, words
from ogive.service.console.fields import Field, derived_fields
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.access import actions
from ogive.service.domain.access.key_retries import RetryableRequest
from ogive.service.domain.access.schemas import NewKey

pages = Pages()

NEW_KEY = derived_fields(
    NewKey,
    Field("name", "Name", help="Who or what will use it. The audit log shows this.", required=True),
    Field("scopes", "What it allows", choices=words.SCOPES, default=["report"]),
    Field("banks", "Banks", help="Their ids, separated by commas. Leave it empty for all."),
    Field(
        "expires_at",
        "Expires on",
        help="The key stops working as this day begins, in UTC. Leave it empty for never.",
    ),
)


@pages("page", "/audit-log", READER)
@pages("page", f"{BANK}/audit-log", READER)
def audit_log(visit: Visit) -> Response:
    """Show the audit log of one bank, or of all that the reader may use."""
    bank_id = visit.found_bank.id if visit.found_bank else None
    listing = actions.list_audit_entries(visit.services, visit.caller, bank_id, visit.paging())
    return visit.page("audit_log.html", listing=listing)


@pages("page", "/keys", READER)
def keys(visit: Visit) -> Response:
    """List the keys, for a reader who is not limited to named banks."""
    visit.caller.require_all_banks()
    return visit.page("keys.html", listing=actions.list_keys(visit.services, visit.paging()))


@pages("form", "/new-key", ADMIN)
def new_key(visit: Visit) -> Response:
    """Make a key, and show its secret."""
    visit.caller.require_all_banks()
    form = forms.simple_form(visit, *NEW_KEY)
    # A reload sends this again, and so gets the same key, in this session alone.
    form.fingerprint = form.text("confirm") or token_hex(16)
    if form.is_sent:
        with form.checking():
            new, session = form.read(NewKey), posts.session_of(visit.request)
            retry = RetryableRequest(new, session, form.fingerprint + new.model_dump_json())
            created = actions.create_key(visit.services, visit.caller, new, retry)
            if created.revoked_at:
                return visit.redirect(visit.url("keys", done="revoked"))
            return visit.page(
                "secret.html",
                title="The new key",
                label=f"Key for {created.name}",
                secret=created.key,
                advice="Copy it now. Only its hash is stored, so no other page can show it.",
                back=visit.url("keys"),
            )
    return form.page(title="New key", button="Make the key", back=visit.url("keys"))


@pages("form", "/keys/{id}/revoke", ADMIN)
def revoke_key(visit: Visit) -> Response:
    """Ask for confirmation, and then revoke a key."""
    visit.caller.require_all_banks()
    form, key_id = forms.simple_form(visit), visit.step("id")
    if form.is_sent:
        actions.revoke_key(visit.services, visit.caller, key_id)
        return visit.redirect(visit.url("keys", done="revoked"))
    return form.page(
        title=f"Revoke {key_id}",
        lead="The key stops working at once, and whoever signed in with it is signed out.",
        button="Revoke the key",
        is_grave=True,
        back=visit.url("keys"),
    )
