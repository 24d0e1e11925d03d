"""The model file. Those beside this test were saved by releases, and must open and score alike in every later one."""

from pathlib import Path

import av
import numpy as np
import pytest
import safetensors.numpy
import torch
from safetensors import safe_open
from skimage import data

import vimem
from scripts import planted
from tests.clips import pan
from vimem.model.file import read_model_file, write_model_file

VERSION_1 = Path(__file__).with_name("version_1.safetensors")
EXPECTED = {
    ("astronaut", "old clown by the park"): (0.8141, 0.7532, 0.8785),
    ("coffee", ""): (0.7602, 0.6868, 0.8285),
    ("rocket", "fog"): (0.7828, 0.7221, 0.8469),
}


@pytest.mark.parametrize(("photo", "caption"), EXPECTED)
def test_a_file_of_format_version_1_gives_its_scores(photo, caption):
    frames = np.stack(pan(getattr(data, photo)(), 48, margin=48))
    captions = {"frames": caption} if caption else None
    scored = vimem.predict(frames, VERSION_1, captions=captions)
    np.testing.assert_allclose(scored[["score", "low", "high"]].iloc[0], EXPECTED[photo, caption], atol=0.005)


@pytest.mark.parametrize(
    ("name", "bare", "expected"),
    [
        ("version_2", False, (0.7015, 0.6420, 0.7926, 0.5861)),
        ("version_2", True, (0.6755, 0.4559, 0.8635, 0.4847)),
        ("version_2_finetuned", True, (0.6916, 0.4686, 0.8832)),
    ],
)
def test_a_file_of_format_version_2_gives_its_scores(tmp_path, name, bare, expected):
    """The first has both tasks, and reads a sequence, sound, text and arrays."""
    sound = 0.1 * planted.pitch(np.random.default_rng(0), np.arange(2 * 16000) / 16000, 0.8)
    with av.open(str(tmp_path / "clip.mkv"), "w", "nut") as container:  # lossless, as encoders differ between machines
        video = container.add_stream("rawvideo", 1, width=128, height=128, pix_fmt="rgb24")
        audio = container.add_stream("pcm_f32le", 16000, layout="mono")
        for photo in (data.astronaut(), data.coffee()):
            container.mux(video.encode(av.VideoFrame.from_ndarray(photo[:384:3, :384:3].copy())))
        samples = av.AudioFrame.from_ndarray(np.float32([sound]), "flt", "mono")
        samples.sample_rate, samples.pts = 16000, 0
        container.mux(audio.encode(samples))
    np.savez(tmp_path / "new.npz", clip=[0.9, 0.1])
    inputs = {} if bare else {"captions": {"clip": "a clown"}, "features": tmp_path / "new.npz"}
    scored = vimem.predict(tmp_path / "clip.mkv", VERSION_1.with_stem(name), **inputs)
    np.testing.assert_allclose(scored.filter(regex="^(score|low|high|long_term_score)$").iloc[0], expected, atol=0.005)


@pytest.mark.parametrize("name", ["version_1", "version_2", "version_2_finetuned"])
def test_a_model_is_saved_again_whole(tmp_path, name):
    vimem.load_model(path := VERSION_1.with_stem(name)).bundle.save(tmp_path / "again.safetensors")
    first, again = read_model_file(path), read_model_file(tmp_path / "again.safetensors")
    assert first.architecture == again.architecture
    assert first.description["about"].items() <= again.description["about"].items()
    assert first.description["backbones"] == again.description["backbones"]
    for name, definition in first.description["features"].items():  # which may have gained settings
        saved = again.description["features"][name]
        assert definition.pop("settings", {}).items() <= saved.pop("settings", {}).items() and definition == saved
    np.testing.assert_equal(first.arrays, again.arrays)


def with_header(path, **changes):
    with safe_open(VERSION_1, "np") as file:
        safetensors.numpy.save_file(safetensors.numpy.load_file(VERSION_1), path, file.metadata() | changes)


def naming_code(path):
    file = read_model_file(VERSION_1)
    file.description["features"]["os.system"] = {"source": "video", "settings": {}}
    write_model_file(path, file.description, file.arrays)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_bytes(b""), "not a vimem model"),
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-4] + b"oops"), "damaged"),
        (lambda path: torch.save({"weight": torch.ones(3)}, path), "not a vimem model"),
        (lambda path: safetensors.numpy.save_file({"weight": np.ones(3)}, path), "another program's"),
        (lambda path: with_header(path, format_version="3"), "format version 3.*upgrade"),
        (naming_code, "os.system that this release does not know"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, write, message):
    write(tmp_path / "bad.safetensors")
    with pytest.raises(vimem.VimemError, match=f"bad.safetensors.*{message}"):
        _ = vimem.load_model(tmp_path / "bad.safetensors").bundle
