"""Files that parse without complaint, and yet do not say what they seem to."""

import io
import zipfile

import pytest

from ogive.service.kit.errors import TooLarge
from tests.shared_data import SHARED, needs_shared_data
from tests.support.files import faults, read_batch, read_records, refusal, workbook


class TestQuotes:
    @pytest.mark.parametrize(
        ("text", "place"),
        [
            ('id,q1,note\na,1,\nb,0,"hard\nc,1,\nd,1,easy"\ne,0,\n', (3, "note")),
            ('id,q1,note\na,1,hard\nb,0,"\nc,1,"\n', (3, "note")),
            ('id;name;q1\r\na;"Bud;1\r\nb;Al";0\r\n', (2, "name")),
            ('name,id,q1\n"Bud,a,1\nAl",b,0\n', (2, "name")),
        ],
    )
    def test_rows_between_stray_quotes_are_not_lost(self, text, place):
        assert faults(read_records, text, ignore=[place[1]]) == [("stray_quote", place)]

    def test_prose_over_several_lines_is_one_cell(self):
        text = (
            'id,q1,note\na,1,"First,\nsecond, third, and last\n\nend"\nb,0,"so,\nwell, yes, no"\n'
        )
        assert read_records(text, ignore=["note"]) == {"a": {"q1": 1}, "b": {"q1": 0}}


class TestEncodings:
    @staticmethod
    def saved(names, encoding):
        return ("id;q1\n" + "".join(f"{name};1\n" for name in names)).encode(encoding)

    @pytest.mark.parametrize("names", [["Muñoz"], ["Søren", "Åse"], ["Müller", "João", "Hélène"]])
    def test_western_files_need_no_option(self, names):
        batch, _ = read_batch(self.saved(names, "cp1252"))
        assert (batch.details.ids, batch.report.encoding) == (names, "windows-1252")

    @pytest.mark.parametrize(
        ("names", "encoding"),
        [
            (["Иванов", "Петрова"], "windows-1251"),
            (["Y\u0131lmaz", "Şahin"], "windows-1254"),
            (["Łukasz", "Wałęsa"], "windows-1250"),
            (["山田", "佐藤"], "shift_jis"),
        ],
    )
    def test_others_are_refused_until_named(self, names, encoding):
        content = self.saved(names, encoding)
        assert f"?encoding={encoding}" in refusal(read_records, content)["detail"]
        batch, _ = read_batch(content, encoding=encoding)
        assert (batch.details.ids, batch.report.encoding) == (names, encoding)

    def test_single_letters_are_judged_by_the_keys(self):
        items, content = [{"id": "z", "answer_keys": ["Б"]}], "id;z\n1;Б\n2;Г\n".encode("cp1251")
        assert {code for code, _ in faults(read_records, content, items)} == {"unknown_encoding"}
        batch, catalogue = read_batch(content, items, encoding="cp1251")
        assert batch.sheets.mark(catalogue).outcome.tolist() == [1, 0]

    def test_a_byte_order_mark_outranks_the_option(self):
        assert list(read_records(self.saved(["Яна"], "utf-8-sig"), encoding="cp1251")) == ["Яна"]

    def test_a_wrong_or_unfit_name(self):
        content = self.saved(["Zoë"], "cp1252")
        assert "Line 2" in refusal(read_records, content, encoding="utf-8")["detail"]
        for name in ("zlib", "unicode_escape", "klingon"):
            with pytest.raises(ValueError, match="Name an encoding"):
                read_records(content, encoding=name)


def edited(book, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(book)) as parts,
        zipfile.ZipFile(out := io.BytesIO(), "w") as to,
    ):
        for name in parts.namelist():
            to.writestr(name, parts.read(name).replace(old, new))
    return out.getvalue()


def ods(*rows):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<office:document-content xmlns:office="{space}:office:1.0" '
        f'xmlns:table="{space}:table:1.0" xmlns:text="{space}:text:1.0"><office:body>'
        f'<office:spreadsheet><table:table table:name="S">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return out.getvalue()


def ods_row(*cells, times=1):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    inner = "".join(text if text.startswith("<") else cell.format(text) for text in cells)
    return f'<table:table-row table:number-rows-repeated="{times}">{inner}</table:table-row>'


class TestWorkbooks:
    FORMULAS = workbook(Notes=[["x"]], S=[["id", "q1", "q2"], ["a", 1, "=B2"], ["b", 0, "=B3"]])
    UNSAVED = (("unsaved_formula", (2, "q2")), ("unsaved_formula", (3, "q2")))

    def test_a_formula_with_no_saved_value(self):
        assert faults(read_records, self.FORMULAS) == list(self.UNSAVED)
        assert read_records(self.FORMULAS, ignore=["q2"]) == {"a": {"q1": 1}, "b": {"q1": 0}}

    def test_a_stand_in_of_zero_is_no_value_but_a_calculated_zero_is(self):
        zeros = edited(edited(self.FORMULAS, b"<v />", b"<v>0</v>"), b"<v></v>", b"<v>0</v>")
        assert faults(read_records, zeros) == list(self.UNSAVED)
        assert read_records(edited(zeros, b'fullCalcOnLoad="1"', b""))["a"] == {"q1": 1, "q2": 0}

    def test_ods(self):
        header = ods_row("id", "q1")
        padding = ods_row('<table:table-cell table:number-columns-repeated="1024"/>', times=10**6)
        assert read_records(ods(header, ods_row("a", "1"), padding)) == {"a": {"q1": 1}}
        formula = ods_row("a", '<table:table-cell table:formula="of:=1"/>')
        assert faults(read_records, ods(header, formula)) == [("unsaved_formula", (2, "q1"))]
        with pytest.raises(TooLarge):
            read_records(ods(header, ods_row("a", "1", times=10**9)))

    @needs_shared_data
    def test_xls(self):
        content = (SHARED / "failing" / "old-workbook.xls").read_bytes()
        assert read_records(content, [], add_items=True)["b"] == {"q1": 0, "q2": 0, "q3": 1}


@pytest.mark.parametrize(
    "text",
    [
        "id q1 q2\na 1 0\nb 0 1\n",
        "Spring results\n\n  id    q1  q2\r\n  a      1   0\r\n  b      0   1\r\n",
        '"q1" "q2"\n"a" 1 0\n"b" 0 1\n',
    ],
)
def test_columns_set_apart_by_spaces(text):
    assert read_records(text) == {"a": {"q1": 1, "q2": 0}, "b": {"q1": 0, "q2": 1}}


def test_skipped_rows_are_reported_and_are_never_the_header():
    text = "id,q1,q2,m1\nid,q1,q2\na,1,0\nb,9,9\nPrinted today\n"
    batch, _ = read_batch(text, skip_rows=["1,4-5"])
    assert (batch.details.ids, [each.row for each in batch.report.skipped_rows]) == (["a"], [4])


def test_a_pattern_in_ignore_spares_the_id():
    batch, _ = read_batch("Student ID,Stu1,stu[2],q1\na,x,y,1\n", ignore=["Stu*"])
    assert (batch.details.ids, batch.report.ignored_columns) == (["a"], ["Stu1", "stu[2]"])
    assert faults(read_records, "id,q1\na,1\n", ignore=["x*"]) == [("missing_column", (1, "x*"))]
