import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf.errors import DataError

CLEAN = "id,city,amount\n1,Oslo,1.5\n2,New York,20\n3,Malmö,-7\n"
COLUMNS = {"id": [1, 2, 3], "city": ["Oslo", "New York", "Malmö"], "amount": [1.5, 20, -7]}
SAVED_AS = {
    "byte-order mark": '\ufeff"id"' + CLEAN[2:],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after separators": CLEAN.replace(",", ", ").replace("New York", '"New York"'),
    "aligned": ' id  city        amount\n  1  Oslo   1.5\n  2  "New York"  20 \n  3  Malmö -7\n',
    "title": "Sales report\n\n" + CLEAN,
    "title from a spreadsheet": "Sales report,,\n,,\n" + CLEAN,
    "title with a value": "Exported,2026-01-31\n" + CLEAN,
    "a long preamble": "Note: something\n" * 12 + CLEAN,
    "comments": "# Exported: today\n# Source: here, there\n" + CLEAN,
    "a comment as wide as the table": "# kinds: int,text,float\n" + CLEAN,
    "spaces before quoted names": '"id", "city", "amount"' + CLEAN[14:],
    "two characters between cells": CLEAN.replace(",", "::"),
    "three, with a bar": CLEAN.replace(",", "~|~").replace("New York", '"New York"'),
    "carets": CLEAN.replace(",", "^"),
    "group names": "Details,,Values\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator at each end but the header's": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "separator at the header's end": CLEAN.replace("\n", ",\n", 1),
    "spaces in names and cells": CLEAN.replace("city", " city ").replace("Oslo", "Oslo\xa0"),
    "accents apart": CLEAN.replace("ö", "o\u0308"),
    "header again": CLEAN.replace("\n3", "\n\ufeffid,city,amount\n3"),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, how):
    result = read(SAVED_AS[how])
    assert result.columns == COLUMNS
    assert (result.done.rejected, result.row_numbers) == (0, [0, 1, 2])


def test_what_was_skipped_or_guessed_is_said(read):
    assert read(CLEAN).notices == ""
    assert "skipped 1 title row" in read(SAVED_AS["title"]).notices
    assert "repeat the header" in read(SAVED_AS["header again"]).notices
    assert "first row as data" in read("1,a\n2,b\n").notices
    assert "first row as column names" in read("city,kind\nOslo,a\nRome,b\n").notices


def test_quoted_cells_stay_intact(read):
    result = read('id,note\n1,"a\nb"\n2,"say ""hi"", ok"\n3,"C:\\"\n')
    assert result.columns["note"] == ["a\nb", 'say "hi", ok', "C:\\"]


def test_quotes_escaped_as_spark_writes_them(read):
    result = read('id,note\n1,"say \\"hi\\", ok"\n2,"5\\""\n3,5" disk\n4,"x"\n')
    assert result.columns["note"] == ['say "hi", ok', '5"', '5" disk', "x"]


@pytest.mark.parametrize("later", ["d", '"d"'])
def test_a_stray_quote_costs_one_row_and_swallows_none(read, later):
    result = read(f'id,note\n1,a\n2,"b\n3,c\n4,{later}\n5,e\n')
    assert result.columns["id"] == [1, 3, 4, 5]
    assert [(row.line, row.cause) for row in result.done.rejected_rows] == [
        (3, "a quote that is never closed")
    ]


def test_a_single_column_keeps_its_missing_values(read):
    result = read('x\n1\n""\n\n2\n')
    assert (result.columns, "hold no value" in result.notices) == ({"x": [1, None, 2]}, True)


def test_two_separators_that_fit_alike_name_the_setting(read):
    with pytest.raises(DataError, match="both ',' and ';' could separate it: set delimiter"):
        read("Name, first;Amount, EUR\nA, b;1,5\nC, d;2,5\n")


def test_a_web_page_is_no_table(read):
    with pytest.raises(DataError, match="a web page"):
        read("<!DOCTYPE html>\n<html>\nPlease sign in\n</html>\n")


def test_quotes_can_be_plain_text(read):
    assert read('id\tnote\n1\t"a\n2\tb"\n', quote="").columns["note"] == ['"a', 'b"']


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,a\n2,b\n", ["column_1", "column_2"], 2),
        ("mid,low\nmid,high\nlow,low\n", ["column_1", "column_2"], 3),
        ("1,,\n2,b,c\n3,d,e\n", ["column_1", "column_2", "column_3"], 3),
        ("?,a,4\n2,b,5\n3,a,6\n", ["column_1", "column_2", "column_3"], 3),
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        ("0,1,2\n5,6,7\n8,9,9\n", ["0", "1", "2"], 2),
        ("land,2024,2025\nNO,1.5,2\nSE,3,4.5\n", ["land", "2024", "2025"], 2),
        ("name,1,2,3\nann,4,5,6\nbob,1,1,2\n", ["name", "1", "2", "3"], 2),
        ("name,2024\nann,x\nbob,y\n", ["name", "2024"], 2),
        ("shop,2026-01,2026-02\nA,4,5\nB,1,1\n", ["shop", "2026-01", "2026-02"], 2),
        ("true,guess\n1,0\n0,0\n", ["true", "guess"], 2),
        ("a,a,b\n1,2,3\n", ["a", "a_2", "b"], 1),
        ("# id,name\n1,x\n2,y\n3,z\n4,w\n", ["# id", "name"], 4),
        ("# by,hand\ncity,kind\nOslo,a\nOslo,a\nRome,a\n", ["city", "kind"], 3),
        ("a::b,c\nx::y,1\nx::z,2\n", ["a::b", "c"], 2),
        ("#,name\n1,x\n2,y\n", ["#", "name"], 2),
        ("name\nJohn Smith\nAnn Lee\n", ["name"], 2),
        ("full name\nJohn Smith\nAnn Lee\n", ["full name"], 2),
        ("id,ID\n1,2\n", ["id", "ID"], 1),
        ("a,b\n1,x;y\n2,x;z\n", ["a", "b"], 2),
        ("1,5;2,5\n3,5;4,1\n", ["column_1", "column_2"], 2),
    ],
)
def test_header_or_data(read, text, names, rows):
    result = read(text)
    assert (list(result.types), result.done.received, result.done.rejected) == (names, rows, 0)


def test_settings_overrule_every_guess(read):
    assert read("a,b\nc,d\n", header=False).columns["column_1"] == ["a", "c"]
    assert read("1,2\n3,4\n", header=True).columns == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", names=["x", "y"]).columns["x"] == ["a", "c"]
    assert read("a,b\n1,2\n", names=["x", "y"]).columns["x"] == [1]
    assert read("x,y\n\na:b\n1:2\n", skip_rows=2, delimiter=":").columns == {"a": [1], "b": [2]}
    with pytest.raises(DataError, match="names lists 3 columns, but it has 2"):
        read("1,2\n", names=["x", "y", "z"])


def test_a_header_that_does_not_fit_its_rows_names_the_settings(read):
    with pytest.raises(DataError, match=r"data\.csv: its first row has 1 field.*--delimiter"):
        read("amount\n1,5\n2,5\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_never_garbled(read, encoding):
    with pytest.raises(DataError, match=r"data\.csv: it is not utf-8 text\. Set encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).columns == COLUMNS


def test_bad_rows_are_kept_with_file_line_and_cause(read):
    result = read('id,note\n\n1,"a\nb"\n=2,b,extra\n3,c\n4\n5,e\n6,f\n')
    assert (result.done.received, result.row_numbers) == (6, [0, 2, 4, 5])
    assert list(csv.reader(io.StringIO(Path(result.done.rejected_uri).read_text("utf-8-sig")))) == [
        ["avf_row", "file", "line", "cause", "text"],
        ["1", "data.csv", "5", "3 fields, where the table has 2", "'=2,b,extra"],
        ["3", "data.csv", "7", "1 field, where the table has 2", "4"],
    ]


def test_rejected_text_is_masked_beside_sensitive_columns(read):
    result = read("card,n\n1,1\n2,2\n3,3\nsecret,4,4\nhidden,5\n", sensitive=["card"])
    assert "secret" not in Path(result.done.rejected_uri).read_text("utf-8-sig")
    assert "hidden" not in result.notices


def test_too_many_rejected_rows_stop_the_reading(read):
    text = "a,b\n" + "1,2\n" * 90 + "1,2,3\n" * 10
    with pytest.raises(DataError, match=r"10 of 100 rows.*max_rejected.*data\.csv, line 92"):
        read(text)
    assert read(text, max_rejected=0.1).done.rejected == 10
    assert read("a,b\n1,2,3\n", max_rejected=1).done.rejected == 1


def test_totals_and_units_are_set_aside(read):
    result = read(CLEAN.replace("\n", "\n,,kg\n", 1) + "Total,,14.5\n")
    assert result.columns == COLUMNS
    assert [row.line for row in result.done.rejected_rows] == [2, 6]
    assert read("sex,n\nMale,1\nTotal,1\nMale,2\nTotal,2\n").done.rejected == 0


@pytest.mark.parametrize(
    "notes",
    [
        '\n"Source: us, mostly",,\nRounded,,\n',
        "\nOur figures\n\n",
        "* estimated,,\n" * 9,
        "Note: a, b\n",
        "Total,,14.5\nAll amounts are rounded down,,\n",
    ],
)
def test_notes_below_the_table_are_set_aside(read, notes):
    result, lines = read(CLEAN + notes), (CLEAN + notes).splitlines()
    assert result.columns == COLUMNS
    assert [lines[row.line - 1] for row in result.done.rejected_rows] == [*filter(None, lines[4:])]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "4,,\n",
        'a,b\n1,x\n2,"x\n\nNote: this is in a cell"\n',
        "text,label\n" + "Re: what a long line this is,\n" * 3,
        "name,n\nAnn Lee,1\nBo Ek,2\nAnn Marie van Dam,\n",
    ],
)
def test_a_sparse_last_row_is_no_note(read, text):
    assert read(text).done.rejected == 0


def test_rows_may_leave_out_their_last_cells(read):
    result = read("a,b,memo\n" + "1,x\n" * 9 + "2,y,hi\n3\n")
    assert (result.columns["memo"], result.done.rejected) == ([None] * 9 + ["hi"], 1)
    assert "short rows lack as missing" in result.notices
    some = "a,b,memo\n" + "1,x,hi\n2,y,ho\n3,z\n" * 9
    with pytest.raises(DataError, match="set short_rows"):
        read(some)
    assert read(some, short_rows=True).columns["memo"] == ["hi", "ho", None] * 9
    with pytest.raises(DataError, match="set short_rows"):
        read("a,memo,card\n" + "1,4111\n" * 9, sensitive=["card"])


def test_a_delimiter_may_be_several_characters(read):
    assert read('a<>b\n"1<>2"<>3\n', delimiter="<>").columns == {"a": ["1<>2"], "b": [3]}


@pytest.mark.parametrize("text", ["", "\n\n", "id,a\n", "\ufeff", "id,a", ",,\n"])
def test_no_rows_is_no_data(read, text):
    assert read(text).done.received == 0


@pytest.mark.parametrize("note", ["plain", '"two\nlines"', '"1,x\n2,y\n3,z\n4,w\n5,v"'])
def test_a_divided_file_loses_no_row_and_keeps_its_lines(read, small_pieces, note):
    rows = [f"{n},{note}" if n % 200 != 150 else f"{n},a,b" for n in range(900)]
    text = "id,note\n" + "\n".join(rows) + "\n"
    result = read(text)
    assert result.columns["id"] == result.row_numbers == [n for n in range(900) if n % 200 != 150]
    assert set(result.columns["note"]) == {note.strip('"')}
    lines = text.split("\n")
    assert [lines[row.line - 1] for row in result.done.rejected_rows] == rows[150::200]


@given(
    notes=st.lists(
        st.text('ab ,;"\\\r\n', max_size=12).map("<{}>".format), min_size=1, max_size=30
    ),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_a_csv_writer_wrote_comes_back(
    read, small_pieces, notes, delimiter, quoting, ending
):
    notes = [note.replace("\r", ending) for note in (notes * 300)[:300]]
    writer = csv.writer(
        file := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator=ending
    )
    writer.writerows([("n", "note"), *enumerate(notes)])
    assert read(file.getvalue()).columns == {"n": list(range(300)), "note": notes}


@given(
    name=st.sampled_from(["a.csv", "a.txt", "a.json", "a.jsonl"]),
    pieces=st.lists(
        st.sampled_from([*'ab1,;\t \n\n\r"\\#{}[]:.\0é', '{"a":', "Total", "1/2/26"]), max_size=40
    ),
)
def test_any_text_gives_rows_that_reconcile_or_a_message(read, name, pieces):
    try:
        result = read({name: "".join(pieces)})
    except DataError as error:
        assert name in str(error)
    else:
        kept = result.done.received - result.done.rejected
        assert kept == 0 or len(result.table) == len(set(result.row_numbers)) == kept


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("breast-cancer-wisconsin", 699, 11),
        ("lymphography", 148, 19),
        ("page-blocks", 5473, 11),
        ("post-operative", 90, 9),
    ],
)
def test_the_papers_files_need_no_setting(read, shared_data, name, rows, columns):
    result = read({f"{name}.data": (shared_data / "uci" / f"{name}.data").read_bytes()})
    assert (result.table.shape, result.done.rejected) == ((rows, columns), 0)
    if name == "post-operative":
        assert set(result.columns["column_9"]) == {"A", "I", "S"}
    else:
        assert set(result.types.values()) <= {"int64", "double"}
