"""What the Python calls take, and the states of PyTorch in which they are made."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import vimem
from tests.clips import pan, write_clip
from vimem.features.frame_memorability import FrameMemorability
from vimem.results import ClipResult


@pytest.fixture(scope="module")
def model():
    return vimem.load_model()


def test_pictures_tensors_and_paths_can_share_a_list(model, photos, tmp_path):
    photo = photos["coffee"]
    Image.fromarray(photo).save(tmp_path / "coffee.png")
    tensor = torch.tensor(photo).permute(2, 0, 1)
    floats = (tensor / 255).requires_grad_()
    forms = [Image.fromarray(photo), tmp_path / "coffee.png", tensor, floats, torch.tensor(photo), photo]
    table = vimem.predict([*forms, floats - 0.5, tensor[:2]], model)
    assert list(table["file"][:3]) == ["frames[0]", str(tmp_path / "coffee.png"), "frames[2]"]
    np.testing.assert_allclose(table["score"][:6], table["score"][1], atol=2e-3)
    assert "between 0 and 1" in table["error"][6] and "(2, 288, 384)" in table["error"][7]
    np.testing.assert_allclose([result.score for result in model.predict(forms[:3])], table["score"][1], atol=2e-3)

    frames = np.stack(pan(photo, 12))
    assert model.predict(torch.tensor(frames).permute(0, 3, 1, 2)).score == model.predict(frames).score
    with pytest.raises(vimem.VimemError, match="not int"):
        vimem.predict([3])


def test_a_tilde_is_the_home_folder(clips, tmp_path, monkeypatch):
    shutil.copytree(clips, tmp_path / "home/clips")
    (tmp_path / "home/captions.csv").write_text("file,caption\ncoffee.mp4,a cup\n")
    (tmp_path / "work").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    assert len(vimem.predict("~/clips", captions="~/captions.csv", output="~/a.csv", segments="~/new/b.csv")) == 4
    assert (tmp_path / "home/new/b.csv").exists() and not list((tmp_path / "work").iterdir())


@pytest.mark.parametrize("option", ["clips", "model", "captions", "output", "report", "segments"])
def test_an_empty_name_is_not_the_current_folder(option, clips, monkeypatch):
    monkeypatch.chdir(clips)
    with pytest.raises(vimem.VimemError, match="an empty name"):
        vimem.predict(**{"clips": clips} | {option: ""})


def test_an_opened_model_goes_to_the_device_that_is_asked_for(model, clips):
    for call in (model.predict, lambda clip, device: vimem.predict(clip, model, device=device)):
        with pytest.raises(vimem.VimemError, match="cuda:99 was asked for"):
            call(clips / "coffee.mp4", device="cuda:99")
    assert model.device is None and model.on("cpu").bundle.net.margins.device.type == "cpu"


def test_the_callers_inference_mode_autocast_and_default_dtype_change_nothing(demo_run, photos, tmp_path):
    np.save(tmp_path / "frames.npy", frames := np.stack(pan(photos["coffee"], 3)))
    code = f"""
import numpy, torch, vimem
frames = numpy.load({str(tmp_path / "frames.npy")!r})
torch.set_default_dtype(torch.bfloat16)
with torch.inference_mode(), torch.autocast("cpu"):
    model = vimem.load_model({str(demo_run)!r})
    print(vimem.predict(frames, model)["score"][0])
torch.set_default_dtype(torch.float64)
result = model.predict(frames)
print(result.score, abs(result.regions).max())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = vimem.load_model(demo_run).predict(frames)
    assert list(map(float, done.stdout.split())) == pytest.approx(
        [expected.score, expected.score, np.abs(expected.regions).max()], abs=1e-4
    )


def test_a_feature_that_is_not_a_number_is_an_error_with_or_without_an_explanation(model, photos, monkeypatch):
    call = FrameMemorability.__call__
    monkeypatch.setattr(FrameMemorability, "__call__", lambda self, batch: call(self, batch) * torch.nan)
    assert "not a number" in vimem.predict(photos["coffee"], model)["error"][0]
    with pytest.raises(vimem.VimemError, match="not a number"):
        model.predict(photos["coffee"])


def test_results_come_as_they_finish(model, clips, photos, tmp_path, empty_cache):
    film = write_clip(tmp_path / "film.mp4", pan(photos["rocket"], 70), rate=1)
    results = vimem.iter_predict([film, clips / "coffee.mp4"], model, explain=True)
    first = next(results)
    assert first.file.endswith("coffee.mp4") and isinstance(first, ClipResult)
    results.close()
    [again] = vimem.iter_predict(clips / "coffee.mp4", model, explain=True)
    assert again.score == first.score and np.array_equal(again.frames, first.frames)


def test_scores_of_two_precisions_do_not_mix(photos, tmp_path, empty_cache, monkeypatch):
    for name in ("coffee", "rocket"):
        Image.fromarray(photos[name]).save(tmp_path / f"{name}.png")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    in_16_bits = vimem.predict(tmp_path / "coffee.png")["score"][0]
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    in_32_bits = vimem.predict([tmp_path / "coffee.png", tmp_path / "rocket.png"])["score"][0]
    assert 0 < abs(in_16_bits - in_32_bits) < 0.005
