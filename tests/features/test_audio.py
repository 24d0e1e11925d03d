"""The sound's features, and what a model learns from them, on generated clips."""

import numpy as np
import pandas as pd
import pytest
import torch

import vimem
from scripts import planted
from tests.train.test_leaks import textures
from vimem.backbones import hub
from vimem.backbones.whisper import Whisper, log_mel


@torch.no_grad()
def test_the_spectrogram_and_the_encoder_equal_those_of_transformers():
    name, times_s = hub.pinned("openai/whisper-tiny"), np.arange(30 * 16000) / 16000
    sound = (0.1 * planted.loudness(np.random.default_rng(0), times_s, 0.3)).astype(np.float32)
    mels = hub.from_pretrained("AutoFeatureExtractor", name)(
        sound, sampling_rate=16000, return_tensors="pt"
    ).input_features
    torch.testing.assert_close((log_mel(torch.tensor(sound)) + 4) / 4, mels[0], atol=2e-3, rtol=0)
    expected = hub.pretrained_model(name).get_encoder()(mels).last_hidden_state[0]
    torch.testing.assert_close(Whisper(torch.float32)(torch.tensor(sound)).mean(0), expected.mean(0), atol=0.01, rtol=0)


@pytest.mark.parametrize("signal", [planted.pitch, planted.loudness])
def test_a_planted_sound_is_learnt_and_a_clip_without_any_is_still_scored(train, tmp_path, signal):
    pictures = textures(41)
    labels = pd.read_csv(planted.write_sound_set(tmp_path, pictures[:40], signal, seconds=1) / "scores.csv")
    planted.write_clip(tmp_path / "mute.mp4", [(pictures[40], 1)])
    pd.concat([labels, pd.DataFrame({"file": ["mute.mp4"], "score": 0.5})]).to_csv(tmp_path / "scores.csv", index=False)
    settings = ["data=csv", f"data.root={tmp_path}", "data.val_fraction=0.3", "model.hidden=null"]
    metrics, folder = train(*settings, only=["color_histogram", "audio"])
    assert min(metrics["val_spearman"], metrics["val_bare_spearman"]) > 0.85

    heard = vimem.predict(tmp_path / "0.mp4", folder).iloc[0]
    for clip in (tmp_path / "mute.mp4", pictures[0]):
        silent = vimem.load_model(folder).predict(clip)
        assert silent.high - silent.low > 2 * (heard["high"] - heard["low"])
    assert heard["score"] == pytest.approx(labels["score"][0], abs=0.15)
