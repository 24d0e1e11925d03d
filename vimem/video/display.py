"""A decoded frame to the picture that a player shows, at the working size."""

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


_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def show(frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> Image.Image:
    """`size` is the (width, height) before any rotation. One scaler serves a whole video, as it is slow to set up."""

    def convert(layout: str, width: int | None = None, height: int | None = None) -> np.ndarray:
        return scaler.reformat(frame, width, height, layout, interpolation="BICUBIC", threads=1).to_ndarray()

    if frame.color_trc == ColorTrc.SMPTE2084:
        picture = Image.fromarray(_tone_map(convert("rgb48le", *size)))
    elif frame.format.has_palette or any(component.is_alpha for component in frame.format.components):
        picture = resize(over_black(Image.fromarray(convert("rgba"))), size)
    elif frame.interlaced_frame:
        # The scaler would shrink each field on its own and keep the combing. Halving the height blends them.
        picture = resize(Image.fromarray(convert("rgb24")).reduce((1, 2)), size)
    else:
        picture = Image.fromarray(convert("rgb24", *size))
    return _upright(picture, frame)


def _tone_map(pq: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint16 HDR10 to uint8 BT.709. FFmpeg's scaler can do this, but takes seconds to set up for it."""
    power = (pq / np.float32(65535)) ** (32 / 2523)  # the PQ curve of SMPTE ST 2084
    nits = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    light = np.maximum(nits / _REFERENCE_WHITE_NITS @ _BT2020_TO_BT709.T, 0)
    # Up to half of white nothing changes. Above it the brightest channel bends smoothly toward 1, keeping the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], 0.5))[..., None]
    return (255 * (light * ((1 - 0.25 / peak) / peak)) ** (1 / 2.4) + 0.5).astype(np.uint8)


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
