"""The XML documents in an upload, which may lie in zips within zips.

Elements are found by local name alone. QTI 3.0 respells the names, and platforms get the
namespaces wrong.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from functools import lru_cache
from io import BytesIO
from lzma import LZMAError
from operator import not_
from typing import Annotated, Any, NamedTuple
from zipfile import ZipFile

from lxml import etree
from pydantic import Field

from ogive.service.kit.errors import Cure, Faults, Place, TooLarge
from ogive.service.kit.files import refusals
from ogive.service.kit.files.options import FileOptions
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.upload import ZIP

Element = Any
Notes = Annotated[list[str], Field(exclude_if=not_, description="Of QTI: what to check.")]

MAX_NESTING = 4  # zips within zips, the outermost included
_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


class Document(NamedTuple):
    member: str  # its path through the zips, which is empty if the upload is the XML itself
    root: Element

    def place(self, element: Element) -> Place:
        """Name the place of one of its elements."""
        return place(self.member, element.sourceline)


def place(member: str, line: int | None = None) -> Place:
    """Name a member of the upload, or a line of it, as an error does."""
    return ({"member": member[-500:]} if member else {}) | ({"line": line} if line else {})


def are_in(sent: SentFile) -> bool:
    """Tell whether a file is XML, or a zip that has XML or zips in it and is no workbook."""
    if not sent.data.startswith(ZIP):
        return sent.is_xml
    with _refusing_damage(""), ZipFile(BytesIO(sent.data)) as archive:
        names = archive.namelist()
    return _OF_A_WORKBOOK.isdisjoint(names) and any(map(_is_wanted, names))


def read(sent: SentFile, faults: Faults) -> Iterator[Document]:
    """Parse the documents one at a time. Each that is not well formed is a fault."""
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        huge_tree=False,  # which keeps the limits on depth and on the length of a text
        remove_comments=True,
        remove_pis=True,
    )
    for member, content in [("", sent.data)] if sent.is_xml else _Walk(sent).within(sent.data):
        cures = [Cure("ignore", member, "if it is not needed")] if member else []
        try:
            root = etree.fromstring(content, parser)
        except etree.XMLSyntaxError as error:
            message = f"This is not well-formed XML, or is cut short: {error.msg[:200]}."
            faults.add("xml_invalid", message, place(member, error.lineno), *cures)
            continue
        if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
            message = "This XML declares entities, which ogive does not read. Export it without."
            faults.add("xml_invalid", message, place(member, 1), *cures)
        else:
            yield Document(member, root)


def is_ignored(name: str, options: FileOptions) -> bool:
    """Tell whether `ignore` names this member or item, where * stands for any text."""
    patterns = (each.strip() for text in options.ignore for each in (text, *text.split(",")))
    return any(fnmatchcase(name, re.sub(r"[?\[]", r"[\g<0>]", each)) for each in patterns)


class _Walk:
    """Unzips an upload. The limits hold for all that comes out of it, at any depth."""

    def __init__(self, sent: SentFile) -> None:
        self.upload, self.options, self.size = sent.upload, sent.options, 0

    def within(self, zipped: bytes, path: str = "", depth: int = 1) -> Iterator[tuple[str, bytes]]:
        if depth > MAX_NESTING:
            raise TooLarge(f"Zips can lie at most {MAX_NESTING} deep. Unzip {path[:500]!r}.")
        with _refusing_damage(path):
            archive = ZipFile(BytesIO(zipped))
        named = ((f"{path}/" * bool(path) + each.filename, each) for each in archive.infolist())
        members = [m for m in named if _is_wanted(m[0]) and not is_ignored(m[0], self.options)]
        self.size += sum(info.file_size for _, info in members)
        refusals.check_bytes(self.size, self.upload.max_bytes)
        refusals.check_inflation(self.size, self.upload.size)
        for name, info in members:
            with _refusing_damage(name), archive.open(info) as file:
                content = file.read(info.file_size + 1)  # to its end, where the checksum is tested
            if content.startswith(ZIP) or name.lower().endswith(".zip"):
                yield from self.within(content, name, depth + 1)
            else:
                yield name, content


def _is_wanted(path: str) -> bool:
    is_from_macos = path.rpartition("/")[2].startswith("._")
    return path.lower().endswith((".xml", ".zip")) and not is_from_macos


def _refusing_damage(member: str) -> AbstractContextManager[None]:
    return refusals.refusing_damage("zip or workbook", LZMAError, **place(member))


def name(element: Element) -> str:
    """Give an element's name as QTI 2 spells it, so that qti-item-body is itemBody."""
    return _as_in_qti_2(element.tag)


@lru_cache(1024)
def _as_in_qti_2(tag: object) -> str:
    local = tag.rpartition("}")[2].removeprefix("qti-") if isinstance(tag, str) else ""
    return re.sub("-([a-z])", lambda letter: letter[1].upper(), local)


@lru_cache
def _as_in_qti_3(known_as: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", known_as)


def attribute(element: Element, known_as: str) -> str:
    """Read an attribute by its name in QTI 2. It is empty if the element lacks it."""
    return str(element.get(known_as) or element.get(_as_in_qti_3(known_as), "")).strip()


def children(element: Element, known_as: str) -> list[Element]:
    """List an element's children of this name."""
    return [child for child in element if name(child) == known_as]


def descendants(element: Element, *known_as: str) -> list[Element]:
    """List the elements with any of these names, at any depth and with this one included."""
    tags = [f"{{*}}{each}" for it in known_as for each in (it, f"qti-{_as_in_qti_3(it)}")]
    return list(element.iter(*tags))


def text(element: Element) -> str:
    """Give an element's text, with each run of white space as one space."""
    return " ".join(("".join(element.itertext()) if len(element) else element.text or "").split())


def values(element: Element, under: str | None = None) -> list[str]:
    """List the values that an element holds, or that its child of the name `under` does."""
    holders = children(element, under) if under else [element]
    return list(filter(None, (text(v) for holder in holders for v in children(holder, "value"))))
