"""Making a bank from an archive, in the caller's one transaction.

No row is stored under a number, id or bank that the archive chose, unless it is free. So nothing
in an archive can reach another bank's rows.
"""

from collections.abc import Callable
from secrets import token_bytes

import sqlalchemy as sa

from ogive.engine import EngineError
from ogive.service.domain.archives import checks, members, renaming
from ogive.service.domain.archives.checks import NO_FORM, NO_JOB, NO_VERSION
from ogive.service.domain.archives.members import Member, Values
from ogive.service.domain.archives.reading import Archive, Part, fault, place
from ogive.service.domain.archives.renaming import Numbering, Renamer
from ogive.service.domain.archives.schemas import FormerWebhook, RestoredBank
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.delivery import starts
from ogive.service.domain.forms import forms
from ogive.service.domain.jobs.schemas import UNFINISHED, JobError
from ogive.service.domain.results.tables import FIGURES, figures
from ogive.service.kit.bulk import insert_many
from ogive.service.kit.database import now

NOT_FINISHED = JobError(
    code="archived_unfinished",
    message="The job had not ended when the bank was archived. Start it again.",
)


def bank_line(archive: Archive) -> Values:
    """Read what an archive says of the bank itself."""
    if not (parts := list(archive.parts(members.BANK))):
        raise fault(place(members.BANK.name), "The file is empty.")
    return parts[0].lines[0]


class Restorer:
    """Stores an archive's files, each after those that it refers to."""

    def __init__(self, connection: sa.Connection, archive: Archive, bank_id: str) -> None:
        self._connection, self._archive = connection, archive
        own = bank_line(archive)
        self._bank = banks.create(connection, bank_id, own["title"])
        own |= {
            "id": bank_id,
            "restored_at": now(),
            "items_revision": 1,
            "item_count": archive.count(members.ITEMS),
            "record_count": archive.count(members.RECORDS),
        }
        banks.update(connection, self._bank, **own)
        self._versions = range(1, archive.count(members.VERSIONS) + 1)
        self._catalogue = Catalogue([])
        self._uploads = Numbering(connection, members.UPLOADS.table)
        self._records = Numbering(connection, members.RECORDS.table)
        self._renamer = Renamer(self._records)
        self._job_ids = self._free_ids(members.JOBS)
        self._free_ids(members.UPLOADS)
        self._terms: set[tuple[str, str]] = set()
        self._unfinished: list[str] = []

    def run(self) -> RestoredBank:
        """Store the whole archive, or raise at its first fault."""
        self._restore_exam()
        self._store(members.TERMS, self._prepare_terms)
        self._store(members.STARTS, self._prepare_starts)
        self._store(members.UPLOADS, self._prepare_uploads)
        self._store(members.RECORDS, self._prepare_records)
        self._store(members.REVISIONS, self._prepare_revisions)
        self._store(members.HOLDS, self._prepare_holds)
        self._store(members.SIGNERS, self._prepare_signers)
        self._store(members.SCORES, self._prepare_scores)
        checks.check_results(self._connection, self._bank)
        self._store(members.JOBS, self._prepare_jobs)
        self._store(members.REPLIES, self._prepare_replies)
        self._store(members.AUDIT_LOG, self._prepare_audit_entries)
        webhooks = (line for part in self._archive.parts(members.WEBHOOKS) for line in part.lines)
        return RestoredBank(
            **dict(self._bank),
            archived_at=self._archive.manifest.written_at,
            unfinished_jobs=self._unfinished,
            webhooks_to_register=[FormerWebhook(**line) for line in webhooks],
        )

    def _restore_exam(self) -> None:
        connection, bank = self._connection, self._bank
        member = members.ITEMS
        try:
            self._store(member, checks.check_items)
            self._catalogue = items.catalogue(connection, bank)
            self._store(member := members.FORMS, self._prepare_forms)
            self._catalogue = forms.catalogue(connection, bank)
        except EngineError as error:
            raise fault(place(member.name), str(error)) from None
        self._store(members.BRANDING, lambda _: None)
        self._store(members.VERSIONS, self._prepare_versions)
        checks.check_stored_versions(connection, bank, len(self._versions))
        self._store(members.TUNINGS, self._require_form_and_version)

    def _free_ids(self, member: Member) -> set[str]:
        """Read a file's ids ahead of the rows that mention them, and replace any that is taken."""
        ids = [each for part in self._archive.parts(member) for each in part.column("id")]
        self._renamer.replace(renaming.taken(self._connection, member.table, ids))
        return set(ids)

    def _store(self, member: Member, prepare: Callable[[Part], None]) -> None:
        """Insert a file's lines, once `prepare` has checked them and made them this bank's."""
        owners = {"bank": self._bank.uuid, "bank_id": self._bank.id}
        owner = {name: value for name, value in owners.items() if name in member.table.c}
        for part in self._archive.parts(member):
            where = place(member.name, field=f"{part.first}-{part.first + len(part.lines) - 1}")
            prepare(part)
            columns = {name: part.column(name) for name in next(iter(part.lines), ())}
            try:
                insert_many(self._connection, member.table, owner, columns)
            except sa.exc.IntegrityError:
                raise fault(where, "One of these lines has the key of an earlier one.") from None
            except sa.exc.DataError:
                raise fault(where, "The database cannot store a value on these lines.") from None

    def _prepare_forms(self, part: Part) -> None:
        checks.check_forms(part, self._catalogue)
        for line in part.lines:
            if line["secret"] is None and (line["adaptive"] or line["drawn"]):
                line["secret"] = token_bytes(32)

    def _prepare_versions(self, part: Part) -> None:
        checks.check_version_lines(part, self._catalogue, len(self._versions), self._job_ids)
        self._renamer.rewrite(part, "source")

    def _require_form_and_version(self, part: Part, field: str = "version") -> None:
        part.require("form_id", self._catalogue.forms.__contains__, NO_FORM)
        part.require(field, self._versions.__contains__, NO_VERSION)

    def _prepare_terms(self, part: Part) -> None:
        part.require("form_id", self._catalogue.forms.__contains__, NO_FORM)
        message = "No form could have chosen its items on these terms."
        part.require("content", checks.is_sound_terms, message)
        self._terms.update(zip(part.column("form_id"), part.column("digest"), strict=True))

    def _prepare_starts(self, part: Part) -> None:
        self._require_form_and_version(part)
        for at, line in enumerate(part.lines):
            if line["drawn"] is None and (line["form_id"], line["terms"]) not in self._terms:
                raise part.fault(at, "terms", "The archive has no such terms for this form.")
            line["sitting"] = starts.masked(self._bank, line["sitting"])

    def _prepare_uploads(self, part: Part) -> None:
        self._uploads.renumber(part)
        self._renamer.rewrite(part, "id")

    def _prepare_content(self, part: Part) -> None:
        self._require_form_and_version(part, "pinned_version")
        checks.check_responses(part, self._catalogue)
        self._uploads.follow(part, "upload")

    def _prepare_records(self, part: Part) -> None:
        self._prepare_content(part)
        self._records.renumber(part)

    def _prepare_revisions(self, part: Part) -> None:
        self._prepare_content(part)
        self._records.follow(part, "record")

    def _prepare_holds(self, part: Part) -> None:
        self._records.follow(part, "record")
        self._uploads.follow(part, "upload")

    def _prepare_signers(self, part: Part) -> None:
        """Leave out the links that this database has, so that they go on opening the original."""
        self._records.follow(part, "record")
        theirs = renaming.taken(self._connection, part.member.table, part.column("id"))
        part.lines = [line for line in part.lines if line["id"] not in theirs]

    def _prepare_scores(self, part: Part) -> None:
        part.require("scoring_run_id", self._job_ids.__contains__, NO_JOB)
        part.require("edition", self._versions.__contains__, NO_VERSION)
        for field in ("score", "in_place_of"):
            part.require(field, lambda own: own["version"] in self._versions, NO_VERSION)
        for at, line in enumerate(part.lines):
            if line["score"] and self._records.get(line["record_number"]) is None:
                raise part.fault(at, "record_number", "The archive has no record with this number.")
        self._renamer.rewrite(part, "scoring_run_id")
        found = map(figures, part.column("score"), part.column("in_place_of"))
        columns = dict(zip(FIGURES, map(list, zip(*found, strict=True)), strict=False))
        columns["record_number"] = self._records.even_if_deleted(part.column("record_number"))
        for field, values in columns.items():
            for line, value in zip(part.lines, values, strict=True):
                line[field] = value

    def _prepare_jobs(self, part: Part) -> None:
        """Check jobs, and fail the unfinished: a copy must not do what the original was asked."""
        checks.check_jobs(part)
        self._renamer.rewrite(part, "id", "request", "result")
        for line in part.lines:
            if line["status"] in UNFINISHED:
                ended = self._archive.manifest.written_at
                line |= {"status": "failed", "error": dict(NOT_FINISHED), "finished_at": ended}
                self._unfinished.append(line["id"])

    def _prepare_replies(self, part: Part) -> None:
        part.require("reply", lambda own: "webhook_id" not in own, "It cannot name a webhook.")
        self._renamer.rewrite(part, "reply")
        for reply in part.column("reply"):
            if "bank_id" in reply:
                reply["bank_id"] = self._bank.id

    def _prepare_audit_entries(self, part: Part) -> None:
        checks.check_audit_entries(part)
        self._renamer.rewrite(part, "details")
        for details in part.column("details"):
            self._renamer.renumber(details)
