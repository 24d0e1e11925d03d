import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError
from vimem.report.table import check_table_suffix, write_table

FORMULAS = ["=1+1.mp4", "+cmd|' /C calc'!A0.mp4", "-2+3", "@home.mp4", "-a-caption"]
NAMES = [*FORMULAS, "'=quoted.mp4", "'tis.mp4", 'a, "b" é.mp4', "007", "a;=1+1;.mp4"]


def cells(path, separator=","):
    return list(csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter=separator))


@pytest.mark.parametrize("suffix", [".csv", ".JSON", ".parquet"])
def test_our_reader_gets_back_what_was_written(tmp_path, suffix):
    scores = [np.nan, *np.linspace(-1, 1, len(NAMES) - 1)]
    write_table(pd.DataFrame({"file": NAMES, "score": scores}), tmp_path / f"table{suffix}")
    table = read_table(tmp_path / f"table{suffix}", [FILE, Column("score", "number")])
    assert list(table["file"]) == NAMES
    np.testing.assert_array_equal(table["score"], scores)


def test_only_what_could_be_a_formula_is_guarded(tmp_path):
    table = pd.DataFrame({"file": [*FORMULAS, "\t=1", "-clip.mp4", "-SUM(A1).mp4", "a=b.mp4"], "score": -0.5})
    write_table(table, tmp_path / "table.csv")
    guarded = [[f"'{name}", "-0.5"] for name in [*FORMULAS, "\t=1"]]
    names = [[name, "-0.5"] for name in ("./-clip.mp4", "./-SUM(A1).mp4", "a=b.mp4")]
    assert cells(tmp_path / "table.csv") == [["file", "score"], *guarded, *names]


@pytest.mark.parametrize("name", ["a;=1+1;.mp4", "a\t=1+1\t.mp4", "a\r=1+1.mp4"])
def test_another_separator_cannot_start_a_formula(tmp_path, name):
    write_table(pd.DataFrame({"file": [name], "score": [0.5]}), tmp_path / "table.csv")
    for separator in ",;\t":
        assert not any(cell.startswith("=") for row in cells(tmp_path / "table.csv", separator) for cell in row)


def test_json_keeps_names_and_has_null_for_a_missing_value(tmp_path):
    write_table(
        pd.DataFrame({"file": ["=a"], "score": [np.nan], "error": [None], "fold": [1]}), tmp_path / "table.json"
    )
    assert json.loads((tmp_path / "table.json").read_text()) == [
        {"file": "=a", "score": None, "error": None, "fold": 1}
    ]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".parquet"])
def test_a_name_that_is_not_utf8_is_escaped(tmp_path, suffix):
    write_table(pd.DataFrame({"file": pd.Series(["caf\udce9.mp4"], dtype=object)}), tmp_path / f"table{suffix}")
    assert list(read_table(tmp_path / f"table{suffix}", [FILE])["file"]) == [r"caf\xe9.mp4"]


def test_no_path_means_standard_output(capsys):
    write_table(pd.DataFrame({"file": ["é.mp4"], "score": np.float32([0.1]), "error": [None]}), None)
    assert capsys.readouterr().out == "file,score,error\né.mp4,0.1,\n"


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(VimemError, match=r"\.csv, \.json, \.parquet"):
        check_table_suffix(tmp_path / "table.xlsx")
