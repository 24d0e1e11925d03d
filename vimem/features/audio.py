"""Statistics of a window's log-mel spectrogram, and pretrained encoders' mean over it."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.backbones.registry import BUILT_IN, load_backbone, pinned_names
from vimem.backbones.whisper import BANDS, FFT_SAMPLES, log_mel
from vimem.features.base import Feature
from vimem.features.batch import Batch

MOMENTS = 10  # at which loudness is taken
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)  # of a step's power, along the bands


@dataclass(eq=False)
class Audio(Feature):
    name = "audio"
    needs_sound = True
    groups = (MOMENTS, MOMENTS + 2 * len(QUANTILES), MOMENTS + 2 * len(QUANTILES) + 2 * BANDS + 2)

    encoders: tuple[str, ...] = ("whisper",)

    def __post_init__(self) -> None:
        self.encoders = pinned_names(self.encoders, BUILT_IN["sound"], "features.audio.encoders")

    def __call__(self, batch: Batch) -> Tensor:
        """Only sound loads the encoders, so a batch with none does not know their width, and has no columns."""
        rows = [None if sound is None else self._describe(sound) for sound in batch.sounds()]
        width = max((len(row) for row in rows if row is not None), default=0)
        return torch.stack([torch.zeros(width, device=batch.device) if row is None else row for row in rows]).float()

    def _describe(self, sound: Tensor) -> Tensor:
        sound = F.pad(sound, (0, max(0, 2 * FFT_SAMPLES - len(sound))))
        means = [load_backbone(name, sound.device, "sound")(sound).mean(0) for name in self.encoders]
        return torch.cat([mel_statistics(log_mel(sound)), *means])


def mel_statistics(bels: Tensor) -> Tensor:
    """(bands, steps) -> the course of the loudness; the pitch; then the spectrum's shape, its level and its range."""
    power = 10**bels
    loudness = F.adaptive_avg_pool1d(power.sum(0)[None], MOMENTS)[0].log10()
    shares = power / power.sum(0)
    below = shares.cumsum(0)
    # (quantiles, steps) the band below which that share of the power lies, with fractions of a band
    heights = ((below.new_tensor(QUANTILES)[:, None, None] - below) / shares + 1).clamp(0, 1).sum(1)
    weights = F.normalize(power.sum(0).sqrt(), p=1, dim=0)  # a pause has no pitch
    pitch = heights @ weights
    pitch_sd = ((heights - pitch[:, None]).square() @ weights).sqrt()
    level = loudness.mean(0, keepdim=True)
    spectrum = [bels.mean(1) - bels.mean(), bels.std(1), level, loudness.std(0, keepdim=True)]
    return torch.cat([loudness - level, pitch, pitch_sd, *spectrum])
