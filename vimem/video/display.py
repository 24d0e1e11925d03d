"""A decoded frame to the picture that a player shows, at the working size."""

import ctypes
import gc

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from vimem.video import colour
from vimem.video.backdrop import over_backdrop, split_alpha
from vimem.video.picture import resize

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

# The matrices of ITU-T H.273 that FFmpeg's scaler takes. ffmpeg shows BT.2020's constant luminance as the other kind,
# and the rest as BT.601.
_MATRICES = frozenset({1, 2, 4, 5, 6, 7, 9})
_BT601, _BT2020, _BT2020_CONSTANT = 5, 9, 10


def show(frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> Image.Image:
    """`size` is the (width, height) before any rotation. One scaler serves a whole video, as it is slow to set up."""
    tags = frame.color_primaries, frame.color_trc
    converted = colour.needs_conversion(*tags)
    alpha = None
    if frame.format.has_palette or any(component.is_alpha for component in frame.format.components):
        picture, alpha = split_alpha(resize(Image.fromarray(scaled(frame, scaler, "rgba")).convert("RGBa"), size))
        pixels = np.asarray(picture)
    elif frame.interlaced_frame:
        # The scaler would shrink each field on its own and keep the combing. Halving the height blends them.
        pixels = np.asarray(resize(Image.fromarray(scaled(frame, scaler, "rgb24")).reduce((1, 2)), size))
    else:
        pixels = scaled(frame, scaler, "rgb48le" if converted else "rgb24", size)

    picture = colour.from_code_points(pixels, *tags) if converted else Image.fromarray(pixels)
    profile, matrix = _profile_and_matrix(frame)
    if profile and not converted:
        picture = colour.from_profile(picture, profile) or picture
    return _upright(over_backdrop(picture, alpha) if alpha else picture, matrix)


def scaled(
    frame: av.VideoFrame,
    scaler: VideoReformatter,
    layout: str,
    size: tuple[int | None, int | None] = (None, None),
    interpolation: str = "BICUBIC",
) -> np.ndarray:
    if frame.colorspace not in _MATRICES:
        frame.colorspace = _BT2020 if frame.colorspace == _BT2020_CONSTANT else _BT601
    return scaler.reformat(frame, *size, layout, interpolation=interpolation, threads=1).to_ndarray()


def _profile_and_matrix(frame: av.VideoFrame) -> tuple[bytes | None, bytes | None]:
    """The frame's ICC profile and its display matrix."""
    side_data = frame.side_data
    profile, matrix = side_data.get("ICC_PROFILE"), side_data.get("DISPLAYMATRIX")
    # PyAV 18 wraps the name of a PNG's profile in an object that frees it, as the frame does too, and so crashes.
    # One more reference keeps that object from ever doing so.
    for wrapper in gc.get_referents(profile):
        if type(wrapper).__name__ == "Dictionary":
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(wrapper))
    return (None if profile is None else bytes(profile)), (None if matrix is None else bytes(matrix))


def _upright(picture: Image.Image, matrix: bytes | None) -> Image.Image:
    if matrix is None:
        return picture
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    length = max(abs(a), abs(b), abs(c), abs(d))
    signs = tuple(int(np.sign(value)) if abs(value) > length / 50 else 0 for value in (a, b, c, d))
    if all(signs):  # not a quarter turn: ffmpeg turns the picture within its frame
        return picture.rotate(np.degrees(np.arctan2(-b, a)), Image.Resampling.BILINEAR)
    return picture.transpose(_TURNS[signs]) if signs in _TURNS else picture
