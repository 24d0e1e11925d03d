"""Clips made from photographs."""

import av
import numpy as np


def pan(photo, frames=168, margin=16):
    """Slide slowly across a photograph."""
    width = photo.shape[1] - margin
    return [photo[:, left : left + width] for left in np.linspace(0, margin, frames).round().astype(int)]


def write_clip(path, frames, rate=24, crf=20):
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", rate=rate, options={"crf": str(crf), "preset": "superfast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        container.mux(stream.encode())
    return path
