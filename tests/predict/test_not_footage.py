"""Test patterns, titles, blur and what is unfamiliar, on pictures of other sources than the head was fitted on."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter

import vimem
from scripts.check_screening import PATTERNS, SLATES, generate
from tests.clips import pan, write_clip
from vimem.results import GRAPHIC, PATTERN, UNFAMILIAR


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on PATH")
    folder = tmp_path_factory.mktemp("generated")
    return {name: generate(source, folder / f"{name}.png") for name, source in (PATTERNS | SLATES).items()}


def held(path, frames):
    return [np.asarray(Image.open(path).convert("RGB").resize((368, 288)))] * frames


def test_a_pattern_is_an_error_and_a_slate_is_scored_with_a_note_and_a_wider_interval(generated, photos):
    table = vimem.predict(list(generated.values())).set_axis(list(generated))
    assert table["error"][list(PATTERNS)].eq(f"not footage: {PATTERN}").all()
    slates, photograph = table.loc[list(SLATES)], vimem.predict(photos["coffee"]).iloc[0]
    assert slates["note"].eq(f"{GRAPHIC}, {UNFAMILIAR}").all() and photograph["note"] == ""
    assert (slates["score"] - slates["low"]).min() > 1.1 * (photograph["score"] - photograph["low"])
    assert PATTERN in vimem.predict(generated["smptebars"], "accurate")["error"][0]


def test_in_a_video_a_pattern_is_skipped_and_a_slate_is_never_the_best(generated, photos, tmp_path):
    model, footage = vimem.load_model(), pan(photos["rocket"], 16)
    plain = model.predict(write_clip(tmp_path / "plain.mp4", footage, 4))
    barred = model.predict(write_clip(tmp_path / "bars.mp4", held(generated["smptehdbars"], 9) + footage, 4))
    assert barred.score == pytest.approx(plain.score, abs=0.01) and barred.times_s.min() >= 2.25
    assert barred.note.startswith(f"skipped 2.2 s of {PATTERN}") and barred.shots["note"][0] == PATTERN
    titled = model.predict(write_clip(tmp_path / "logo.mp4", held(generated["logo"], 12) + footage, 4))
    assert (
        titled.frame_scores.argmax() != titled.best_frame
        and titled.thumbnail_s >= 3
        and titled.top(1)["start_s"].item() == 3
    )


def test_heavy_blur_raises_no_score(open_data):
    pictures = [Image.open(path) for path in sorted((open_data / "lnsim/images").iterdir())[1:18:3]]
    sharp = vimem.predict(pictures)["score"]
    for share in (0.015, 0.04):
        table = vimem.predict(
            [picture.filter(ImageFilter.GaussianBlur(share * picture.height)) for picture in pictures]
        )
        assert (table["score"] <= sharp).all() and table["note"].str.contains("blurred").all()


def test_a_trained_model_measures_clips_against_its_own(demo_run, short_demo, clips):
    own = vimem.predict(sorted(short_demo.glob("dev-set/sources/*"))[-10:], demo_run)
    other = vimem.predict(clips / "coffee.mp4", demo_run)
    assert own["note"].eq("").mean() >= 0.8 and other["note"].tolist() == [UNFAMILIAR]
    labels = pd.read_csv(short_demo / "dev-set/ground-truth/ground-truth_dev-set.csv").iloc[:80, 1]
    assert own["percentile"].tolist() == pytest.approx(
        [100 * (labels < score).mean() for score in own["score"]], abs=10
    )


def test_the_captions_model_ranks_a_shot_list(command, tmp_path):
    dull, vivid = "Clouds drift over distant hills.", "A baby laughs as a dog licks cake off her face."
    (tmp_path / "list.csv").write_text(f"shot,caption\n1a,{dull}\n1b,{vivid}\n")
    command(
        "vimem.predict",
        "--captions",
        "list.csv",
        "--model",
        "captions",
        "--output",
        "out.csv",
        "--report",
        "out.html",
        cwd=tmp_path,
    )
    table = pd.read_csv(tmp_path / "out.csv", index_col="file")
    assert table["score"]["1b"] > table["score"]["1a"] + 0.05 and vivid in (tmp_path / "out.html").read_text()
    same = vimem.predict(model="captions", captions={"one": dull, "five": [dull + " " * n for n in range(5)]})
    assert same["score"][0] == pytest.approx(same["score"][1], abs=0.002) and same["low"][0] < same["low"][1]
