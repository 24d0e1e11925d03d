"""Generated clips whose score is their speed, which no single frame gives away."""

import av
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from vimem.data.layout import GENERATED_MARKER

HEIGHT, WIDTH, FRAMES = 72, 128, 168
FINE = 4  # the texture has this many points to a pixel, so that it can move by less than one
SLOWEST, FASTEST = 0.4, 3.0  # pixels a frame


def write_motion_clips(folder, count, seed):
    """Write a data=csv folder and return it.

    Every frame is an equally likely shift of a texture that wraps around, and the codec is lossless.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    scores = pd.Series(rng.permutation(np.linspace(0, 1, count)), [f"clip{number}.mp4" for number in range(count)])
    for name, score in scores.items():
        _write_clip(folder / name, SLOWEST + score * (FASTEST - SLOWEST), rng)
    scores.rename("score").rename_axis("file").round(4).to_csv(folder / "scores.csv")
    (folder / GENERATED_MARKER).write_text("Generated clips whose score is their speed.\n")
    return folder


def _write_clip(path, speed, rng):
    noise = gaussian_filter(rng.normal(size=(FINE * HEIGHT, FINE * WIDTH)), 3 * FINE, mode="wrap")
    texture = np.tile((128 + 35 * (noise - noise.mean()) / noise.std()).clip(16, 235).astype(np.uint8), (2, 2))
    angle = rng.uniform(0, 2 * np.pi)
    step = FINE * speed * np.array([np.sin(angle), np.cos(angle)])
    planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=24, options={"qp": "0", "preset": "ultrafast", "threads": "1"})
        stream.height, stream.width = HEIGHT, WIDTH
        for index in range(FRAMES):
            top, left = (index * step).round().astype(int) % noise.shape
            planes[:HEIGHT] = texture[top::FINE, left::FINE][:HEIGHT, :WIDTH]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())
