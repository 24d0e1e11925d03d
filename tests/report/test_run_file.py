import numpy as np
import pandas as pd
import pytest

from vimem.errors import VimemError
from vimem.report.run_file import run_file_name, write_run_file

TABLE = pd.DataFrame({"confidence": [0.5, 1.0], "file": ["video10.webm", "video7494.webm"], "score": [0.875, 0.75]})


def test_names():
    assert run_file_name(2019, "lab", "short_term", 1, required=True) == "me19mem_lab_shortterm_run1-required.csv"
    assert run_file_name(2018, "lab", "long_term", 3, required=False) == "me18mem_lab_longterm_run3.csv"


@pytest.mark.parametrize("fault", [{"year": 2020}, {"team": "../lab"}, {"task": "shortterm"}, {"run": 0}])
def test_a_name_that_the_organisers_would_refuse(fault):
    with pytest.raises(VimemError):
        run_file_name(**{"year": 2019, "team": "lab", "task": "short_term", "run": 1, "required": False} | fault)


def test_rows_have_no_header(tmp_path):
    write_run_file(TABLE, tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_bytes() == b"video10.webm,0.875,0.5\nvideo7494.webm,0.75,1.0\n"


@pytest.mark.parametrize("table", [TABLE.assign(score=[np.nan, 0.5]), TABLE.assign(file="video10.webm")])
def test_an_invalid_run_is_not_written(tmp_path, table):
    with pytest.raises(VimemError, match=r"video10\.webm"):
        write_run_file(table, tmp_path / "run.csv")
    assert not list(tmp_path.iterdir())
