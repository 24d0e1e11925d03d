import csv
import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vimem.data.matching import clip_id, match_names
from vimem.data.sheets import MAX_BYTES, MAX_ROWS
from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError

COLUMNS = [FILE, Column("score", "number"), Column("caption", required=False)]
CLEAN = 'file,score,caption\ncafé.mp4,0.25,"a dog, running"\n007,1200.5,\nNA,-3,crème\n'
EXPECTED = {
    "file": ["café.mp4", "007", "NA"],
    "score": [0.25, 1200.5, -3.0],
    "caption": ["a dog, running", "", "crème"],
}
SEMICOLONS = "file;score;caption\ncafé.mp4;0,25;a dog, running\n007;1200,5;\nNA;-3;crème\n"
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read(folder, content, name="table.csv", columns=COLUMNS, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / name, columns, **options)


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF, no final newline": CLEAN.strip().replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "letter case and aliases": CLEAN.replace("file,score,caption", "File Name,SCORE,Caption"),
    "spaces": 'file , score , caption\n café.mp4 , 0.25 , "a dog, running" \n007, 1200.5, \nNA ,-3 , crème\n',
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Scores, by file\nfile\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("1200.5,", "1200.5"),
    "repeated header": CLEAN.replace("\n007", "\nfile,score,caption\n007"),
    "minus sign": CLEAN.replace("-3", "\u22123"),
    "percentages": CLEAN.replace("0.25", "25%").replace("1200.5", "120050 %").replace("-3", "-300%"),
    "separator after every row but the header": CLEAN.replace("\n", ",\n").replace("caption,", "caption"),
    "note beside the table": CLEAN.replace("\n", ",,\n").replace("crème,,", "crème,,check this"),
    "row numbers": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "total": CLEAN + "Total,1197.75,3 clips\n",
    "subtotal and means": CLEAN.replace("\nNA", "\nHoliday Total,1200.75,\nNA") + "Mean (n=3):,399,\nSD,#DIV/0!,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_table(tmp_path, form):
    assert read(tmp_path, FORMS[form]).to_dict("list") == EXPECTED


def test_json_and_parquet_give_the_same_table(tmp_path):
    table = pd.DataFrame(EXPECTED)
    assert read(tmp_path, table.to_json(orient="records"), "table.json").to_dict("list") == EXPECTED
    assert read(tmp_path, table.to_parquet(), "table.parquet").to_dict("list") == EXPECTED


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    rows = [[], ["Scores"], [None, "File", "Score"], [None, 7494, 0.5], [], [None, "007", "0.75"]]
    table = read(tmp_path, workbook([["notes"]], rows), "table.XLSX")
    assert table.to_dict("index") == {4: {"file": "7494", "score": 0.5}, 6: {"file": "007", "score": 0.75}}


def test_utf8_that_looks_like_no_language_is_still_utf8(tmp_path):
    assert list(read(tmp_path, "file,score\na,\u22123.5\n")["score"]) == [-3.5]


def test_the_index_is_the_line_in_the_file(tmp_path):
    assert list(read(tmp_path, 'title\n\nfile,score,caption\na,1,"two\nlines"\n\nb,2,\n').index) == [4, 7]


@pytest.mark.parametrize("caption", ["A crowd of\n10,000, or so", 'He says,\n"hello, you"', "one,\ntwo,\nthree"])
def test_a_cell_of_several_lines_is_no_unclosed_quotation(tmp_path, caption):
    table = pd.DataFrame({"caption": [caption, "a dog"], "file": ["a.mp4", "b.mp4"], "score": [1, 2]})
    for order in (list(table), list(table)[::-1]):
        assert list(read(tmp_path, table[order].to_csv(index=False))["caption"]) == [caption, "a dog"]


CLIPS = [f"{number}.jpg" for number in range(1, 13)]


def table_of(header, row):
    """Rows whose {0} counts up from 1, and whose {1} is the right clip's number."""
    return "\n".join([header, *(row.format(number, 13 - number) for number in range(1, 13))])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,name,score", "{0},{1}.jpg,0.5"),
        ("video_id,image_file,score", "{0},{1}.jpg,0.5"),
        ("score,file_path,id", "0.5,C:\\pictures\\{1}.jpg,{0}"),
        ("No.,Video name,score", "{0},{1},0.5"),
        (",what they saw,score", "{0},{1},0.5"),
        ("rank,video,viewers,score", "{0},{1},{0},0.5"),
        ("video_id,video_url,score", "{1},https://example.org/x{0}.mp4,0.5"),
        ("name,id,score", "Scene {0},{1},0.5"),
        ("name,path,score", "{1}.jpg,pictures/{1}.jpg,0.5"),
        ("nearest,file,score", "{0}.jpg,{1}.jpg,0.5"),
        ("Score,,\nid,code,score", "{0},{1}.jpg,0.5"),
    ],
)
def test_the_clips_column_is_the_one_whose_values_name_them(tmp_path, header, row):
    names = read(tmp_path, table_of(header, row), clips=CLIPS)["file"]
    assert [match_names([name], CLIPS)[name] for name in names] == CLIPS[::-1]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("left,right,score", "{0}.jpg,{1}.jpg,0.5", "both 'left' and 'right' could"),
        ("id,name,score", "{0},{1},0.5", "both 'id' and 'name' could"),
        ("file,name,score", "{0},{1}.jpg,0.5", "both 'file' and 'name' could"),
        ("id,name,score", "{0},other{1}.jpg,0.5", "no column names the clips, which are 1.jpg"),
        ("row,title,score", "{0},Scene {1},0.5", "no column names the clips"),
    ],
)
def test_no_such_column_or_two_is_an_error_that_lists_the_headings(tmp_path, header, row, message):
    headings = ", ".join(map(repr, header.split(",")))
    with pytest.raises(VimemError, match=rf"table\.csv: {message}.*its headings are {headings}"):
        read(tmp_path, table_of(header, row), clips=CLIPS)


def test_row_numbers_do_not_stand_in_for_clips_that_are_missing(tmp_path):
    content = "id,name,score\n" + "".join(f"{row},{row + 10}.jpg,0.5\n" for row in range(1, 13))
    assert read(tmp_path, content, clips=CLIPS)["file"].iloc[0] == "11.jpg"


def test_of_a_name_and_a_path_the_one_that_tells_clips_apart_is_taken(tmp_path):
    table = read(tmp_path, "image,where,score\n1.jpg,a/1.jpg,0\n1.jpg,b/1.jpg,1\n", clips=["a/1.jpg", "b/1.jpg"])
    assert list(table["file"]) == ["a/1.jpg", "b/1.jpg"]


def test_a_total_is_left_out_unless_a_clip_has_that_name(tmp_path, caplog):
    caplog.set_level("INFO", "vimem")
    content = "id,name,score\n1,a,1\n2,max,2\nTotal,,3\n,Average,1.5\n"
    assert list(read(tmp_path, content, clips=["a.mp4", "dogs/Max.mp4"])["file"]) == ["a", "max"]
    assert "(2), left out: Total, Average" in caplog.text


def test_empty_numbers_are_nan(tmp_path):
    np.testing.assert_equal(read(tmp_path, "file,score\na,\nb,n/a\nc,1\n")["score"].to_numpy(), [np.nan, np.nan, 1])
    assert read(tmp_path, "file,score\na,\n")["score"].isna().all()


@pytest.mark.parametrize(
    "text", ["a.mp4,0.5,path\nb.mp4,1,\n", "a.mp4;0,5;path\nb.mp4;1\n", "Video,Score\na.mp4,.5\nb.mp4,1"]
)
def test_a_header_can_be_optional(tmp_path, text):
    table = read(tmp_path, text, header_optional=True)
    assert table[["file", "score"]].to_dict("list") == {"file": ["a.mp4", "b.mp4"], "score": [0.5, 1]}


def test_with_no_header_a_row_may_not_be_longer_than_most(tmp_path):
    with pytest.raises(VimemError, match="line 2 has 3 cells where 2"):
        read(tmp_path, "a.mp4,1\nb.mp4,0,5\nc.mp4,1\n", header_optional=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("file,rating\na,1\n", "no column called score"),
        ("a.mp4,0.5\n", "no column called score; its headings are 'a.mp4', '0.5'"),
        ("score\n0.5\n", "no column called file"),
        ("file,score,Score\na,1,2\n", "line 1: 2 columns"),
        ("file,score\na,1\nb,0,5\n", "line 3 has 3 cells"),
        ("file,score,\na,1,\nb,0,5\n", "line 3 has 3 cells where 2"),
        ("file,score,caption\na,1,\nb,0,5,\nc,1,\n", "line 3 has 4 cells where 3"),
        ("file,score,caption,\na,1,dog,\nb,2,cat, asleep\n", "line 3 has 4 cells where 3"),
        ("file,score\na,81%\nb,0.5\nc,64\n", "line 4: score '64' has no percent sign, and '81%' on line 2"),
        ('file,score,caption\na,1,"open\nb,2,dog\nc,3,"a cat"\n', "line 2: a quotation mark is never closed"),
        ('file,score,caption\na,1,"open\nb,2,12 inch"\nc,3,\n', "line 2: a quotation mark is never closed"),
        ('caption;file;score\n"open;a.mp4;1\nshut";b.mp4;2\n', "line 2: a quotation mark is never closed"),
        ('file,score\n"a,1\nb,2\n"c",3\n', "line 2: a quotation mark is never closed"),
        ('file,score,"caption\na,1,dog\n', "line 1: a quotation mark is never closed"),
        ("file,score\na,1\nb,high\n", "line 3: score 'high' is not a number"),
        ("file,score\na,1e999\n", "line 2: .* not a number"),
        ("file;score\na;900\nb;1,234\n", "line 3: .* could be 1234 or 1.234"),
        ("file;score\na;0.5\nb;0.25\nc;0,75\n", "line 4: .* decimal mark"),
        ('file,score,caption\na,1,"open\nb,2,shut\n', "line 2: a quotation mark is never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        pytest.param("file,score\n" + "," * 200_000, "line 2 is longer", id="long line"),
        pytest.param("file,score\n" + "a,1\n" * (MAX_ROWS + 1), "too large", id="many rows"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, content, message):
    with pytest.raises(VimemError, match=rf"table\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["table.xlsx", "table.json", "table.parquet"])
def test_a_damaged_file_is_refused(tmp_path, name):
    with pytest.raises(VimemError, match="not a readable"):
        read(tmp_path, workbook([["file", "score"]])[:300].replace(b"\0", b" ").decode("ascii", "ignore"), name)


def test_what_is_too_large_is_refused_before_it_is_unpacked(tmp_path):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(100 * MAX_BYTES)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_BYTES + 1))
    (tmp_path / "wide.json").write_text(json.dumps([{f"key{number}": 1} for number in range(5000)]))
    for name in ("sparse.csv", "packed.xlsx", "wide.json"):
        with pytest.raises(VimemError, match="too large"):
            read_table(tmp_path / name, COLUMNS)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("video10.webm", "video10"), (" A.MP4", "A"), ("my.clip", "my.clip"), (".\\a\\cafe\u0301.jpg", "a/café")],
)
def test_clip_id(name, expected):
    assert clip_id(name) == expected


texts = st.text(st.characters(categories=("L", "N", "P", "S", "Zs"), exclude_characters="'"), min_size=1).map(str.strip)


@seeded
@given(
    st.lists(st.tuples(texts, st.floats(-1e9, 1e9), texts), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_comes_back_as_it_was_written(tmp_path_factory, rows, separator, ending, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([("file", "score", "caption"), *rows])
    table = read(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding))
    assert list(table.itertuples(index=False, name=None)) == rows


@seeded
@given(st.binary() | st.text(',;"\t\n\r 01.e%-a').map(str.encode), st.sampled_from([b"", b"file,score\n"]))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content, header):
    with suppress(VimemError):
        table = read(tmp_path_factory.getbasetemp(), header + content, header_optional=True)
        assert not np.isinf(table["score"]).any()
