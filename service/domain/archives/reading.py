"""Reading an archive, which is not trusted: the zip, its manifest, and each file's lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import file_digest
from io import BufferedReader
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import sqlalchemy as sa
from pydantic import ValidationError
from pydantic_core import from_json

from ogive.engine.errors import listed
from ogive.service.domain.archives import members
from ogive.service.domain.archives.members import Member, Values
from ogive.service.domain.archives.schemas import FORMAT_VERSION, MANIFEST, FormatLabel, Manifest
from ogive.service.kit.errors import Faults, Invalid, Place, TooLarge, json_path
from ogive.service.kit.files import refusals
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import adapter

PART_BYTES = 2**20
_MANIFEST_BYTES = 2**16
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*+\\u0000")  # which PostgreSQL cannot store
_NOT_A_FILE = re.compile(r"/$|(^|/)\.[^/]*$")
_ENCRYPTED, _PACKINGS = 1, (ZIP_STORED, ZIP_DEFLATED)
_AS_WRITTEN = "Send an archive just as ogive wrote it."


def place(file: str, line: int | None = None, field: str = "") -> Place:
    """Name a place in an archive, as in records.jsonl:12:form_id. Lines count from 1."""
    return {"path": ":".join(map(str, filter(None, (file, line, field))))}


def fault(where: Place, message: str) -> Invalid:
    """Make the error for something in an archive that no bank could hold."""
    return Invalid.at(where, "invalid_archive", message)


@contextmanager
def validating(file: str, line: int | None = None) -> Iterator[None]:
    """Turn pydantic's errors into faults at this place."""
    try:
        yield
    except ValidationError as error:
        raise _invalid(error, file, line) from None


def _invalid(error: ValidationError, file: str, line: int | None) -> Invalid:
    faults, errors = Faults(), error.errors(include_url=False, include_input=False)
    faults.add_validation(errors, lambda steps: place(file, line, json_path(steps)["path"]))
    return Invalid(faults.summary, faults)


@dataclass
class Part:
    """Some lines of a file, each of which has the right fields."""

    member: Member
    first: int  # the number of its first line
    lines: list[Values]

    def column(self, field: str) -> list[Any]:
        """List one field's values."""
        return [line[field] for line in self.lines]

    def fault(self, at: int, field: str, message: str) -> Invalid:
        """Make the error for a field of the line at this position."""
        return fault(place(self.member.name, self.first + at, field), message)

    def require(self, field: str, holds: Callable[[Any], object], message: str) -> None:
        """Refuse the first line in which a field has a value, and this does not hold of it."""
        for at, value in enumerate(self.column(field)):
            if value is not None and not holds(value):
                raise self.fault(at, field, message)


class Archive:
    """An open archive, whose files are those that its manifest lists, unchanged."""

    def __init__(self, zipped: ZipFile, longest_line: int) -> None:
        self._zipped, self._longest_line = zipped, longest_line
        # A browser may unzip a download. Zipped again, it has a folder and some hidden files.
        paths = [x for x in zipped.namelist() if not _NOT_A_FILE.search(x)]
        if not (manifests := [x for x in paths if x.rpartition("/")[2] == MANIFEST]):
            raise _not_an_archive(f"The zip has no {MANIFEST}.")
        self._folder = manifests[0].removesuffix(MANIFEST)
        self.manifest = self._read_manifest()
        self._check_names([path.removeprefix(self._folder) for path in paths])
        self._check_digests()

    def count(self, member: Member) -> int:
        """Give the number of lines in a file, or 0 if an archive without records lacks it."""
        listed = self.manifest.files.get(member.name)
        return listed.lines if listed else 0

    def parts(self, member: Member) -> Iterator[Part]:
        """Read a file in parts, and refuse any line that does not have the right fields."""
        if member.name not in self.manifest.files:
            return
        first, stated = 1, self.count(member)
        for texts in self._texts(member.name):
            part, first = _parsed(member, first, texts), first + len(texts)
            if first - 1 > stated:
                break
            yield part
        if first - 1 != stated:
            message = f"The manifest says that this file has {stated:,} lines, but it does not."
            raise fault(place(member.name), message)

    @contextmanager
    def _open(self, name: str) -> Iterator[BufferedReader]:
        with refusals.refusing_damage("archive"), self._zipped.open(self._folder + name) as file:
            yield BufferedReader(file, PART_BYTES)  # type: ignore[arg-type]

    def _texts(self, name: str) -> Iterator[list[bytes]]:
        texts, size = [], 0
        with self._open(name) as file:
            while text := file.readline(self._longest_line + 1):
                if len(text) > self._longest_line:
                    raise TooLarge(f"A line of {name} is over {self._longest_line:,} bytes long.")
                texts.append(text)
                if (size := size + len(text)) >= PART_BYTES:
                    yield texts
                    texts, size = [], 0
        if texts:
            yield texts

    def _read_manifest(self) -> Manifest:
        with self._open(MANIFEST) as file:
            text = file.read(_MANIFEST_BYTES)
        with validating(MANIFEST):
            found = FormatLabel.model_validate_json(text, strict=True).version
            if found > FORMAT_VERSION:
                message = (
                    f"A later release of ogive wrote this archive, in version {found} of the "
                    f"format. This one reads up to version {FORMAT_VERSION}, so upgrade it first."
                )
                raise Invalid.at(place(MANIFEST, field="version"), "later_format", message)
            return Manifest.model_validate_json(text, strict=True)

    def _check_names(self, in_zip: list[str]) -> None:
        expected = members.included(self.manifest.records)
        names = Counter([MANIFEST, *(member.name for member in expected)])
        for holder, has in (("zip", in_zip), ("manifest", [MANIFEST, *self.manifest.files])):
            if unknown := [name[:100] for name in Counter(has) - names]:
                message = f"The {holder} has files that do not belong in it: {listed(unknown)}."
                raise Invalid.at({}, "unknown_file", message)
            if missing := [*(names - Counter(has))]:
                raise Invalid.at({}, "missing_file", f"The {holder} lacks {listed(missing)}.")
        for member in expected:
            if member.most and self.count(member) > member.most:
                raise fault(place(member.name), f"It can have at most {member.most:,} lines.")

    def _check_digests(self) -> None:
        for name, stated in self.manifest.files.items():
            with self._open(name) as file:
                digest = file_digest(file, "sha256").hexdigest()
            if digest != stated.sha256:
                message = f"This file has been changed since it was archived. {_AS_WRITTEN}"
                raise Invalid.at(place(name), "edited_archive", message)


def _parsed(member: Member, first: int, texts: list[bytes]) -> Part:
    validate, lines = adapter(member.shape).validator.validate_json, []
    documents = [name for name in member.fields if isinstance(member.table.c[name].type, sa.JSON)]
    for number, text in enumerate(texts, first):
        try:
            line = validate(text, strict=True)
        except ValidationError as error:
            raise _invalid(error, member.name, number) from None
        if b"\\u0000" in text and _NUL.search(text):
            raise fault(place(member.name, number), "No text can hold the character NUL.")
        # Documents are stored as they were written, whatever defaults their schemas have gained.
        if filled := [name for name in documents if line.get(name)]:
            as_written = from_json(text)
            line.update((name, as_written[name]) for name in filled)
        lines.append(line)
    return Part(member, first, lines)


@contextmanager
def opened(upload: Upload) -> Iterator[Archive]:
    """Open an archive, and refuse a file that is not one, or is damaged, edited or too large."""
    with upload.path.open("rb") as file:
        try:
            zipped = ZipFile(file)
        except refusals.DAMAGE:
            raise _not_an_archive("The file is not a zip, or it is cut short.") from None
        listing = zipped.infolist()
        if any(
            each.flag_bits & _ENCRYPTED or each.compress_type not in _PACKINGS for each in listing
        ):
            raise _not_an_archive("The zip is encrypted, or is packed otherwise than by deflate.")
        # No file gives more than the size that the zip states for it.
        if sum(each.file_size for each in listing) > 2**23 + refusals.MAX_INFLATION * upload.size:
            raise TooLarge(
                f"The archive unzips to over {refusals.MAX_INFLATION} times its size. {_AS_WRITTEN}"
            )
        yield Archive(zipped, upload.max_bytes)


def _not_an_archive(why: str) -> Invalid:
    return refusals.unreadable("not_an_archive", f"{why} {_AS_WRITTEN}")
