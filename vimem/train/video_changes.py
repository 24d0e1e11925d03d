"""What becomes of a photograph when it is a frame of video. The head is fitted to ignore the difference."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vimem.data.folders import find_clips
from vimem.train.frame_head import read_head_inputs
from vimem.video.images.still import read_image

MOST_PHOTOGRAPHS = 500


def video_changes(folder: Path, backbones: Sequence[str]) -> Tensor:
    """(N, D): how a head's inputs change from each photograph in the folder to a frame that is made of it."""
    photographs = [clip.path for clip in find_clips([folder])][-MOST_PHOTOGRAPHS:]
    with tempfile.TemporaryDirectory() as scratch:
        frames = _write_frames(photographs, Path(scratch))
        changes = [read_head_inputs(frames, name).float() - read_head_inputs(photographs, name) for name in backbones]
    return torch.cat(changes, 2).mean(1)


def _write_frames(photographs: Sequence[Path], folder: Path) -> list[Path]:
    rng, paths = np.random.default_rng(0), []
    for number, photograph in enumerate(photographs):
        image = Image.fromarray(read_image(photograph))
        if number % 5 == 0:
            spare = max(0, image.height - image.width * 9 // 16) // 2
            image = image.crop((0, spare, image.width, image.height - spare))
        height = 2 * int(rng.integers(100, 240))
        image = image.resize((2 * round(height * image.width / image.height / 2), height), Image.Resampling.BILINEAR)
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = *image.size, "yuv420p", 1
        encoder.options = {"qp": str(rng.integers(20, 37))}
        decoder, packets = av.CodecContext.create("h264", "r"), encoder.encode(av.VideoFrame.from_image(image))
        decoded = [frame for packet in [*packets, *encoder.encode(None), None] for frame in decoder.decode(packet)]
        paths.append(folder / f"{number}.png")
        decoded[0].to_image().save(paths[-1], compress_level=1)
    return paths
