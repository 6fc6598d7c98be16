"""What calamine does not tell of a zipped workbook: its size, and formulas that have no value."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from ogive.service.kit.files import refusals

MAX_CELLS = 20_000_000  # each is a Python object for a while

Address = tuple[int, int]  # a row from 1, and a column from 0

_ADDRESS = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,12})"""
# A cell that only has a format closes itself.
_FILLED_CELL = re.compile(_ADDRESS + rb"[^<>]*(?<!/)>")
_FORMULA = re.compile(
    _ADDRESS
    + rb"([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
    + rb"(?:<(?:\w+:)?v\b[^<>]*?(?:/>|>([^<]*)<)|</)"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_HAS_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def survey(archive: ZipFile, max_bytes: int) -> dict[str, list[Address]]:
    """Refuse a workbook that is too large, and list each sheet's formulas that have no value.

    Calamine gives such formulas as empty or 0. It also makes room for every cell up to the
    farthest, and aborts if it cannot.
    """
    refusals.check_bytes(sum(member.file_size for member in archive.infolist()), max_bytes)
    if "xl/workbook.xml" in archive.namelist():
        return _xlsx(archive)
    if "content.xml" in archive.namelist():
        return _ods(archive)
    raise refusals.not_a_table("The file is a zip archive, but no workbook. Unzip it first.")


def _xlsx(archive: ZipFile) -> dict[str, list[Address]]:
    book = archive.read("xl/workbook.xml")
    # Programs that cannot calculate ask Excel to, and some write 0 meanwhile.
    stand_ins = (b"", b"0") if re.search(rb'fullCalcOnLoad="(1|true)"', book) else (b"",)
    unsaved = {}
    for member in archive.namelist():
        letters, digits, formulas = {b""}, {b"0"}, {}
        for part in _parts(archive, member):
            for column, row in _FILLED_CELL.findall(part):
                letters.add(column)
                digits.add(row)
            if b"<f" in part or b":f" in part:
                for column, row, kind, value in _FORMULA.findall(part):
                    formulas[column, row] = value or (b"text" if b'"str"' in kind else b"")
        refusals.check_shape(max(map(int, digits)), max(map(_column_number, letters)), MAX_CELLS)
        lacking = stand_ins if set(formulas.values()).issubset(stand_ins) else (b"",)
        unsaved[member.rpartition("/")[2]] = [
            (int(row), _column_number(column) - 1)
            for (column, row), value in formulas.items()
            if value in lacking
        ]
    if not any(unsaved.values()):
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    return {
        sheet.get("name", ""): unsaved.get(members.get(link, ""), [])
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet")
        for name, link in sheet.items()
        if name.endswith("}id")
    }


def _parts(archive: ZipFile, member: str) -> Iterator[bytes]:
    """Read a member of the archive in parts, which overlap by more than the longest formula."""
    rest = b""
    with archive.open(member) as file:
        while part := file.read(2**22):
            yield rest + part
            rest = part[-10_000:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters.upper()[:-9:-1]))


def _ods(archive: ZipFile) -> dict[str, list[Address]]:
    """Survey an .ods. Its rows and cells have no addresses, and each can repeat many times."""
    sheets: dict[str, list[Address]] = {}
    unsaved: list[Address] = []
    height = width = 0
    with archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = unsaved
                unsaved, height, width = [], 0, 0
            elif element.tag == f"{_TABLE}table-row":
                row, column = height + 1, 0
                height += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                for cell in element:
                    is_filled = _HAS_VALUE in cell.attrib or len(cell)
                    if f"{_TABLE}formula" in cell.attrib and not is_filled:
                        unsaved.append((row, column))
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    if is_filled:
                        width = max(width, column)
                        refusals.check_shape(height, width, MAX_CELLS)
                element.clear()
    return sheets
