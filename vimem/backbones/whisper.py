"""The encoder of Whisper tiny (Radford et al., 2023), and the mel spectrogram that it reads."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.backbones.base import Backbone
from vimem.backbones.published import weights_file
from vimem.backbones.transformer import Block, read_state
from vimem.video.frames import SAMPLE_RATE_HZ

RENAMES = {
    r"^model\.encoder\.(layers\.)?": "",
    r"embed_positions\.weight": "position",
    "self_attn_layer_norm": "norm_1",
    "final_layer_norm": "norm_2",
    r"self_attn\.(\w+)_proj": r"\1",
}
WIDTH, DEPTH = 384, 4
BANDS, FFT_SAMPLES, HOP_SAMPLES = 80, 400, 160
RANGE_BELS = 8  # below the loudest cell, all is taken for silence


class Whisper(Backbone):
    """It reads just the sound that there is. Whisper itself pads that to 30 s, at six times the cost for 7 s."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        state = read_state(weights_file("whisper"), RENAMES, dtype)
        self.conv1, self.conv2 = nn.Conv1d(BANDS, WIDTH, 3, padding=1), nn.Conv1d(WIDTH, WIDTH, 3, 2, 1)
        self.position = nn.Parameter(state["position"])
        self.blocks = nn.ModuleList(Block(WIDTH, F.gelu) for _ in range(DEPTH))
        self.layer_norm = nn.LayerNorm(WIDTH)
        self.load_state_dict(state, assign=True)

    def forward(self, sound: Tensor) -> Tensor:
        """(samples,) of at most 30 s -> (steps, 384), at 50 steps a second."""
        x = F.gelu(self.conv2(F.gelu(self.conv1((log_mel(sound)[None] + 4) / 4)))).mT
        x = x + self.position[: x.shape[1]]
        for block in self.blocks:
            x, _ = block(x)
        return self.layer_norm(x[0])


def log_mel(sound: Tensor) -> Tensor:
    """(samples,) -> (80, steps) power in bels, at 100 steps a second."""
    window = torch.hann_window(FFT_SAMPLES, dtype=sound.dtype, device=sound.device)
    power = torch.stft(sound, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True)[:, :-1].abs().square()
    bels = (torch.from_numpy(_mel_filters()).to(power) @ power).clamp(min=1e-10).log10()
    return bels.maximum(bels.max() - RANGE_BELS)


@cache
def _mel_filters() -> np.ndarray:
    """(80, 201) triangles of equal area on Slaney's scale, which is linear up to 1 kHz and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE_HZ / 2 / 1000) / log_step, BANDS + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(FFT_SAMPLES, 1 / SAMPLE_RATE_HZ)
    corners_hz = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(bins_hz, corners, [0, 2 / np.ptp(corners), 0]) for corners in corners_hz])
