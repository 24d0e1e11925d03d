"""Shortcuts keep a score within 0.01 of the exact one, and a saved model takes only those that it was saved with."""

import io
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import vimem
from scripts.check_shortcuts import ENCODINGS, real_clips
from scripts.edits import write
from tests.clips import pan, write_clip
from vimem.backbones.registry import load_backbone
from vimem.device import choose_device
from vimem.shortcuts import EXACT, OF_FRAMES, USUAL


def test_real_shots_score_as_they_do_exactly(open_data, tmp_path):
    clips = real_clips(open_data / "footage")
    for number, frames in enumerate([clips["a film's shots"][5], *clips["fixed cameras"][3:8:4]]):
        for encoding, options in enumerate(ENCODINGS.values()):
            write(tmp_path / f"{number}-{encoding}.mp4", frames, **options)
    fast, exact = (vimem.predict(tmp_path, vimem.load_model(exact=exact))["score"] for exact in (False, True))
    assert (fast - exact).abs().max() < 0.01 and 0 < (fast - exact).abs().mean() < 0.005


@pytest.mark.parametrize("shots", [1, 4])
def test_frames_that_look_and_score_alike_are_encoded_once(photos, tmp_path, empty_cache, shots):
    frames = [frame for photo in list(photos.values())[:shots] for frame in pan(photo, 168 // shots)]
    clip, counts = write_clip(tmp_path / "clip.mp4", frames), []
    network = load_backbone("clip", choose_device(), int8=True)
    with network.register_forward_pre_hook(lambda _, inputs: counts.append(len(inputs[0]))):
        score = vimem.predict(clip)["score"][0]
    assert sum(counts) == 6 if shots == 1 else sum(counts) > 6
    assert score == pytest.approx(vimem.predict(clip, vimem.load_model(exact=True))["score"][0], abs=0.01)


def test_a_model_file_records_its_shortcuts(demo_run):
    earlier = Path(__file__).parents[1] / "model/version_2.safetensors"
    assert [vimem.load_model(one).bundle.shortcuts for one in (earlier, demo_run, "default")] == [
        EXACT,
        USUAL,
        OF_FRAMES,
    ]


def test_shards_share_the_files_out(command, clips):
    whole = vimem.predict(clips)
    parts = [pd.read_csv(io.StringIO(command("vimem.predict", clips, "--shard", f"{n}/3").stdout)) for n in range(3)]
    assert list(map(len, parts)) == [2, 1, 1]
    assert pd.concat(parts).sort_values("file")["score"].tolist() == whole["score"].tolist()


def test_a_shard_with_no_files_writes_empty_results(command, clips, tmp_path):
    files = ("--output", tmp_path / "a.parquet", "--report", tmp_path / "a.html", "--shots", tmp_path / "a.csv")
    command("vimem.predict", clips, "--shard", "5/6", "--top", 2, *files)
    vimem.predict(clips, output=tmp_path / "b.parquet")
    assert pq.read_schema(tmp_path / "a.parquet").types == pq.read_schema(tmp_path / "b.parquet").types
    assert pd.read_csv(tmp_path / "a.csv").empty and (tmp_path / "a.html").exists()


@pytest.mark.parametrize(
    ("shard", "message"), [("3/3", "the last is N-1/N"), ("0/0", "no shard"), ("2", "such as 0/8")]
)
def test_a_shard_that_is_not_there_is_refused(command, clips, shard, message):
    assert message in command("vimem.predict", clips, "--shard", shard, status=2).stderr
