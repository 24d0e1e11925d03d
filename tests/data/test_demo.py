import subprocess
import sys

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from tests.data.motion import FASTEST, SLOWEST, write_motion_clips
from vimem.data import demo
from vimem.data.captions import words
from vimem.data.clips import read_csv, read_mediaeval
from vimem.errors import VimemError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return demo.write_demo(tmp_path_factory.mktemp("demo"), count=32)


def frames(path, count, pixel_format):
    with av.open(str(path)) as container:
        pairs = zip(range(count), container.decode(video=0), strict=False)
        return [frame.to_ndarray(format=pixel_format) for _, frame in pairs]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_is_a_mediaeval_set_that_is_marked_as_generated(folder):
    table = read_mediaeval(folder / "dev-set", "long_term")
    assert (len(table.rows), table.generated, table.left_out) == (32, True, {})
    assert 0.5 < table.rows["score"].corr(table.rows["short_term"]) < 0.97
    with av.open(str(table.rows["path"][0])) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.average_rate, len(list(container.decode(stream)))) == ("vp8", 24, 168)


def test_each_planted_signal_is_where_it_should_be(folder):
    rows, planted = read_mediaeval(folder, "short_term").rows, pd.read_csv(folder / "planted.csv", index_col="file")
    pictures = np.array([frames(path, 1, "rgb24")[0] for path in rows["path"]], dtype=float)
    warmth = (pictures[..., 0] - pictures[..., 2]).mean((1, 2))
    places = np.array([np.argwhere(picture.max(-1) < 40).mean(0) for picture in pictures])
    distance = np.hypot(*(places / pictures.shape[1:3] - 0.5).T)
    vectors = pd.read_csv(folder / "vectors.txt", sep=" ", header=None, index_col=0)
    sentences = np.array([vectors.loc[words(caption)].sum() for (caption,) in rows["captions"]])
    meaning = sentences @ (vectors.loc["clown"] - vectors.loc["fog"]).to_numpy()
    for name, seen in {"visual": warmth, "saliency": distance, "captions": meaning}.items():
        assert np.corrcoef(seen, planted[name])[0, 1] > 0.85, name
    assert np.corrcoef(planted.sum(axis=1), rows["score"])[0, 1] > 0.97
    assert rows["captions"].nunique() >= 30


def test_a_whole_set_is_reused_and_any_other_is_replaced(tmp_path):
    clip = demo.write_demo(tmp_path / "demo", 3) / "dev-set/sources/video1.webm"
    first, written_ns = contents(tmp_path / "demo"), clip.stat().st_mtime_ns
    demo.write_demo(tmp_path / "demo", 3)
    assert clip.stat().st_mtime_ns == written_ns
    clip.unlink()
    assert contents(demo.write_demo(tmp_path / "demo", 3)) == first
    assert contents(demo.write_demo(tmp_path / "demo", 3, seed=1)) != first


def test_an_interrupted_set_never_appears(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(demo, "_write_vectors", interrupt)
        demo.write_demo(tmp_path / "demo", 3)
    assert not (tmp_path / "demo").exists()
    assert (demo.write_demo(tmp_path / "demo", 3) / "vectors.txt").exists()


def test_two_processes_can_ask_at_once(tmp_path, folder):
    code = "import pathlib, vimem.data.demo as demo; demo.write_demo(pathlib.Path('demo'), 32)"
    processes = [subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert contents(tmp_path / "demo") == contents(folder)


def test_other_files_are_never_replaced(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(VimemError, match="holds other files"):
        demo.write_demo(tmp_path, 3)


def test_motion_clips_differ_in_speed_and_not_in_sharpness(tmp_path):
    table = read_csv(write_motion_clips(tmp_path, 10, seed=0))
    assert table.generated
    for path, score in zip(table.rows["path"], table.rows["score"], strict=True):
        pictures = np.float32(frames(path, 9, "gray"))
        shift, _ = cv2.phaseCorrelate(pictures[0], pictures[8])
        assert np.hypot(*shift) / 8 == pytest.approx(SLOWEST + score * (FASTEST - SLOWEST), abs=0.1)
        sharpness = [np.abs(picture - np.roll(picture, 1, axis=1)).mean() for picture in pictures]
        assert np.ptp(sharpness) < 0.01 * np.mean(sharpness)
