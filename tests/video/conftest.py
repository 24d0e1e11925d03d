import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def scene():
    """Make (T, H, W, 3) frames of a smooth, colourful picture that pans, so that no two are alike."""

    def make(frames, height=96, width=128):
        coarse = np.random.default_rng(0).integers(30, 226, (6, 8 + frames // 4, 3), dtype=np.uint8)
        strip = np.asarray(Image.fromarray(coarse).resize((width + 4 * frames, height), Image.Resampling.BICUBIC))
        return np.stack([strip[:, 4 * index : 4 * index + width] for index in range(frames)])

    return make


@pytest.fixture(scope="session")
def write_video():
    """Encode frames at 24 a second, or at the given times."""

    def write(path, frames, codec="libx264", times_ms=None, matrix=None, **options):
        with av.open(f"file:{path}", "w") as container:
            stream = container.add_stream(codec, rate=24, options=options)
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            stream.codec_context.thread_count = 1
            if times_ms is not None:
                stream.codec_context.time_base = Fraction(1, 1000)
            if matrix is not None:
                a, b, c, d = (round(value * 2**16) for value in matrix)
                stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 2**30])
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
                frame.pts = index if times_ms is None else times_ms[index]
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg, the reference, is not installed")

    def run(*arguments):
        done = subprocess.run(["ffmpeg", "-nostdin", "-y", *map(str, arguments)], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done

    return run
