import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from vimem.errors import VimemError
from vimem.report.page import Section, write_page


def bar_chart(label):
    figure = Figure(figsize=(9, 3))
    axes = figure.add_subplot(title=label)
    axes.bar(["first", label], [1, 2], label=label)
    axes.legend()
    return figure


@pytest.mark.filterwarnings("error")
def test_text_stays_text_in_prose_tables_and_plots(tmp_path, visit, markup):
    section = Section(markup, markup, pd.DataFrame({markup: [markup]}), [bar_chart(markup)])
    write_page(tmp_path / "page.html", markup, markup, [section])
    page = visit(tmp_path / "page.html")
    assert page.title() == markup
    assert page.locator("h1, .lead, h2, section p, th, td").all_inner_texts() == [markup] * 6
    assert page.locator("svg text").all_text_contents().count(markup) == 3


def test_tables_show_counts_small_numbers_and_gaps(tmp_path, visit):
    table = pd.DataFrame({"name": ["007", None], "clips": [12, 3], "p": [0.00001234, np.nan], "r": [0.51234, 0.0]})
    write_page(tmp_path / "page.html", "Title", "", [Section("Table", table=table)])
    cells = visit(tmp_path / "page.html").locator("td").all_inner_texts()
    assert cells == ["007", "12", "1.23e-05", "0.512", "\N{EN DASH}", "3", "\N{EN DASH}", "0.000"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_text_of_a_plot_stands_out_from_the_page(tmp_path, visit, scheme):
    write_page(tmp_path / "page.html", "Title", "", [Section("Plot", figures=[bar_chart("second")])])
    page = visit(tmp_path / "page.html")
    page.emulate_media(color_scheme=scheme)
    grey = np.asarray(Image.open(io.BytesIO(page.locator("text", has_text="first").screenshot())).convert("L"))
    assert (np.median(grey) < 128) == (scheme == "dark")
    assert np.ptp(grey) > 150


def test_wide_tables_and_plots_do_not_widen_a_phone_page(tmp_path, visit):
    section = Section("Wide", table=pd.DataFrame(np.ones((2, 20))), figures=[bar_chart("second")])
    write_page(tmp_path / "page.html", "Title", "", [section])
    page = visit(tmp_path / "page.html")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_page_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(VimemError, match=r"cannot write .*missing"):
        write_page(tmp_path / "missing" / "page.html", "Title", "", [])


def test_pages_need_no_torch_and_results_no_matplotlib():
    code = (
        "import sys, vimem.results; assert 'matplotlib' not in sys.modules;"
        "import vimem.report.clips, vimem.report.training; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
