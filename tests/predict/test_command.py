"""The prediction command, as a process."""

import io
import os
import pty
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import vimem
from tests.clips import pan, write_clip


def python(code):
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("imports", ["import vimem", "import vimem.predict", "import vimem.predict.__main__, vimem"])
def test_predict_is_a_function_in_any_import_order_and_loads_nothing_heavy(imports):
    code = f"{imports}; import sys; print(callable(vimem.predict), *{{'torch', 'numpy', 'pandas'}} & set(sys.modules))"
    assert python(code) == ["True"]


def test_a_first_run_needs_no_training_library_and_a_rerun_no_torch(clips, empty_cache):
    heavy = "{'torch', 'lightning', 'hydra', 'sklearn', 'torchvision', 'timm', 'transformers', 'av', 'decord'}"
    code = f"import sys, vimem; print(vimem.predict({str(clips)!r}).score.sum(), *{heavy} & set(sys.modules))"
    first, second = python(code), python(code)
    assert first[1:] == ["torch"] and second == first[:1]


def test_a_pipe_gets_csv_and_the_status_tells_what_happened(command, clips, tmp_path):
    table = pd.read_csv(io.StringIO(command("vimem.predict", clips).stdout))
    assert list(table) == ["file", "score", "low", "high", "error", "note", "percentile"]
    assert table["file"][0] == "astronaut.mp4"

    (tmp_path / "sub").mkdir()
    shutil.copy(clips / "astronaut.mp4", tmp_path / "sub/-é, copy.MP4")
    (tmp_path / "notes.mp4").write_text("not a video")
    mixed = pd.read_csv(io.StringIO(command("vimem.predict", tmp_path, status=1).stdout), index_col="file")
    assert mixed["score"]["sub/-é, copy.MP4"] == table["score"][0] and "not a video" in mixed["error"]["notes.mp4"]

    for mistake in (
        ["nowhere"],
        [clips, "--model", "nothing"],
        [clips, "--device", "tpu"],
        [clips, "--output", "a.doc"],
    ):
        done = command("vimem.predict", *mistake, status=2)
        assert done.stderr.startswith("error: ") and not done.stdout


def test_a_flawed_file_gets_a_score_and_a_note_and_keeps_the_status(command, photos, tmp_path):
    whole = write_clip(tmp_path / "whole.mkv", pan(photos["coffee"]))
    (tmp_path / "-crash.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size * 9 // 10])
    done = command("vimem.predict", tmp_path)
    crash, whole = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False).itertuples()
    assert (crash.file, crash.error, whole.note) == ("./-crash.mkv", "", "")
    assert crash.note.startswith("cut short: scored the first") and f"-crash.mkv: {crash.note}" in done.stderr
    assert crash.score == pytest.approx(whole.score, abs=0.02)


def test_a_terminal_gets_a_ranking(clips):
    reader, writer = pty.openpty()
    subprocess.run([sys.executable, "-m", "vimem.predict", clips], stdout=writer, check=True)
    rows = [line.split() for line in os.read(reader, 4096).decode().splitlines()[1:5]]
    assert rows[0][:2] == ["1", "1"] and all(0 <= int(row[-2]) <= 100 for row in rows)
    assert [row[-1] for row in rows] == list(vimem.predict(clips).sort_values("score", ascending=False)["file"])


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pd.read_csv), ("json", pd.read_json), ("parquet", pd.read_parquet)]
)
def test_the_outputs_suffix_picks_its_format(clips, tmp_path, suffix, read):
    table = vimem.predict(clips, output=tmp_path / f"scores.{suffix}")
    pd.testing.assert_series_equal(read(tmp_path / f"scores.{suffix}")["score"], table["score"])


def test_an_output_never_replaces_an_input_and_fails_before_the_work(clips, tmp_path, empty_cache):
    captions = tmp_path / "captions.csv"
    captions.write_text("file,caption\ncoffee.mp4,a cup\n")
    (tmp_path / "link.html").symlink_to(clips / "coffee.mp4")
    for outputs, message in [
        ({"output": captions}, "one of the inputs"),
        ({"report": tmp_path / "link.html"}, "one of the inputs"),
        ({"report": tmp_path / "film.mp4"}, r"\.html"),
        ({"output": captions / "scores.csv"}, "cannot write"),
        ({"output": tmp_path / "a.csv", "segments": tmp_path / "a.csv"}, "two outputs"),
    ]:
        with pytest.raises(vimem.VimemError, match=message):
            vimem.predict(clips, captions=captions, **outputs)
    assert not empty_cache.exists()


def test_a_full_disk_leaves_the_earlier_output_whole(clips, tmp_path):
    output = tmp_path / "scores.csv"
    vimem.predict(clips, output=output)
    earlier = output.read_bytes()
    limited = "from resource import *; setrlimit(RLIMIT_FSIZE, (64, 64)); from vimem.predict.__main__ import *; main()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, clips, "--output", output], capture_output=True, text=True
    )
    assert done.returncode == 2 and f"cannot write {output}" in done.stderr
    assert output.read_bytes() == earlier and list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_worker_and_loses_no_finished_clip(photos, tmp_path, empty_cache, stop):
    (tmp_path / "clips").mkdir()
    for number in range(8):
        write_clip(tmp_path / f"clips/{number}.mp4", pan(photos["coffee"][4 * number :][:200], 14), rate=2)
    output = tmp_path / "scores.csv"
    output.write_text("earlier")
    arguments = [sys.executable, "-m", "vimem.predict", tmp_path / "clips", "--output", output]
    with psutil.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        workers = set()
        while not (finished := list(empty_cache.glob("*/frame_memorability-*/*/[!.]*"))):
            workers |= set(process.children())
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    _, alive = psutil.wait_procs(workers, timeout=2)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert output.read_text() == "earlier"
    written_ns = [path.stat().st_mtime_ns for path in finished]
    assert vimem.predict(tmp_path / "clips")["score"].notna().all()
    assert [path.stat().st_mtime_ns for path in finished] == written_ns


def test_a_report_and_the_best_moments_come_with_the_same_scores(command, clips, tmp_path):
    done = command("vimem.predict", clips / "coffee.mp4", "--report", tmp_path / "page.html", "--top", 1)
    assert pd.read_csv(io.StringIO(done.stdout))["score"][0] == pytest.approx(
        vimem.predict(clips / "coffee.mp4")["score"][0], abs=1e-3
    )
    assert "best frame for a thumbnail" in done.stderr
    assert "still photographs" in (tmp_path / "page.html").read_text()
