"""What becomes of a photograph when it is a frame of video. The head is fitted to ignore the difference."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image
from torch import Tensor

from scripts.memorability_head import encode
from vimem.video.images.still import read_image

PHOTOGRAPHS = slice(100, 600)  # of OSIE's, which have no scores; check_robustness takes the first ones


def video_changes(folder: Path, backbone: str) -> Tensor:
    """(N, D): how the head's inputs change from each photograph to a frame that is made of it."""
    photographs = sorted(folder.iterdir())[PHOTOGRAPHS]
    with tempfile.TemporaryDirectory() as scratch:
        frames = _write_frames(photographs, Path(scratch))
        return (encode(frames, backbone).float() - encode(photographs, backbone)).mean(1)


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
