"""A decoded frame to the picture that a player shows, at the working size."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter
from PIL import Image

from vimem.video.picture import over_black, resize

# By the signs of (a, b, c, d) in the display matrix, which takes the pixel at (x, y) to (ax + cy, bx + dy).
_TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


class Display:
    """Keeps one video's scalers, which cost more to set up than to run."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._scaler = VideoReformatter()
        self._tone_mapper: av.filter.Graph | None = None

    def show(self, frame: av.VideoFrame) -> Image.Image:
        if frame.color_trc == ColorTrc.SMPTE2084:
            picture = Image.fromarray(self._tone_map(frame).to_ndarray())
        elif frame.format.has_palette or any(component.is_alpha for component in frame.format.components):
            picture = resize(over_black(self._convert(frame, "rgba")), self._size)
        elif frame.interlaced_frame:
            # The scaler would shrink each field on its own and keep the combing. Halving the height blends them.
            picture = resize(self._convert(frame, "rgb24").reduce((1, 2)), self._size)
        else:
            picture = self._convert(frame, "rgb24", *self._size)
        return _upright(picture, frame)

    def _convert(
        self, frame: av.VideoFrame, layout: str, width: int | None = None, height: int | None = None
    ) -> Image.Image:
        converted = self._scaler.reformat(frame, width, height, layout, interpolation="BICUBIC", threads=1)
        return Image.fromarray(converted.to_ndarray())

    def _tone_map(self, frame: av.VideoFrame) -> av.VideoFrame:
        if self._tone_mapper is None:
            graph = self._tone_mapper = av.filter.Graph()
            graph.threads = 1
            width, height = self._size
            graph.link_nodes(
                graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
                graph.add("scale", f"{width}:{height}"),  # first, as mapping the tones costs far more per pixel
                graph.add("format", "yuv444p16le"),
                graph.add("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual"),
                graph.add("format", "rgb24"),
                graph.add("buffersink"),
            ).configure()
        self._tone_mapper.vpush(frame)
        return self._tone_mapper.vpull()


def _upright(picture: Image.Image, frame: av.VideoFrame) -> Image.Image:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    length = max(abs(a), abs(b), abs(c), abs(d))
    signs = tuple(int(np.sign(value)) if abs(value) > length / 50 else 0 for value in (a, b, c, d))
    if all(signs):  # not a quarter turn: ffmpeg turns the picture within its frame
        return picture.rotate(np.degrees(np.arctan2(-b, a)), Image.Resampling.BILINEAR)
    return picture.transpose(_TURNS[signs]) if signs in _TURNS else picture
