"""Small files that unfold into gigabytes."""

import io
import struct
import zipfile

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
_OPEN = "urn:oasis:names:tc:opendocument:xmlns"


def _zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return saved.getvalue()


def ods(rows):
    """From the XML of one sheet's rows."""
    spaces = " ".join(f'xmlns:{name}="{_OPEN}:{name}:1.0"' for name in ("office", "table", "text"))
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return _zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def xlsx(sheets, shared=()):
    """From the XML of each sheet's rows, and the shared strings."""
    numbers = range(len(sheets))
    listed = "".join(f'<sheet name="S{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
    links = "".join(
        f'<Relationship Id="r{n}" Type="{_RELATIONS}/worksheet" Target="worksheets/{n}.xml"/>'
        for n in numbers
    )
    book = f'<Relationship Id="b" Type="{_RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
    strings = "".join(f"<si><t>{text}</t></si>" for text in shared)
    return _zipped(
        {
            "_rels/.rels": f"<Relationships {_PACKAGE}>{book}</Relationships>",
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
            f"<sheets>{listed}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": f"<Relationships {_PACKAGE}>{links}</Relationships>",
            "xl/sharedStrings.xml": f"<sst {_MAIN}>{strings}</sst>",
        }
        | {
            f"xl/worksheets/{n}.xml": f"<worksheet {_MAIN}><sheetData>{rows}</sheetData>"
            "</worksheet>"
            for n, rows in enumerate(sheets)
        }
    )


def repeated_cell():
    return ods(
        '<table:table-row table:number-rows-repeated="1000">'
        '<table:table-cell office:value-type="string" table:number-columns-repeated="100">'
        f"<text:p>{'x' * 30_000}</text:p></table:table-cell></table:table-row>"
    )


def shared_string():
    return xlsx([("<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>") * 2000], ["x" * 15_000])


def far_cells():
    corners = (
        '<row r="1"><c r="A1"><v>1</v></c></row><row r="19000"><c r="ALL19000"><v>1</v></c></row>'
    )
    return xlsx([corners] * 8)


def far_cell_in_xls(column=999):
    """A BIFF8 stream with two numbers, in a compound file of 512-byte sectors."""

    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    def entry(name, kind, child, first, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, first, size)

    end = record(0xA)
    book = start(5) + record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"S") + end
    cells = (record(0x203, struct.pack("<HHHd", *at, 0, 1)) for at in [(0, 0), (65_535, column)])
    stream = (book + start(0x10) + b"".join(cells) + end).ljust(4096, b"\0")
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x9i109i", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0, *[-1] * 108
    )
    chain = struct.pack("<128i", -3, -2, *range(3, 10), -2, *[-1] * 118)
    folder = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, len(stream))
    return header + chain + folder.ljust(512, b"\0") + stream
