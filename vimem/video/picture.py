"""What is done to decoded frames: one working size, black bars, blank frames, and the cut to a sampling's size."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageStat

from vimem.video.frames import THUMBNAIL_SIZE, Sampling

WORKING_PIXELS = 640 * 360
REDUCING_GAP = 3.0  # a box filter, which is faster, shrinks a picture until it is this many times too large

FLAT_RANGE = 6  # levels of 255 that a flat colour may span, once its noise is averaged
BAR_MEAN, BAR_PEAK = 10, 80  # the brightest that a line of a bar may be; codecs ring beside an edge
OFF_CENTRE_LINES = 6  # how much two bars may differ
EDGE_LINES = 3  # how soon after a bar the picture must begin
EDGE_LIT = 12  # brighter than this is picture
EDGE_SHARE = 0.4  # of an edge's length that must be picture
THIN_SHARE = 0.1  # black that takes no more of the height or width than this is never a backdrop
BOXED_SHARE = 2 / 3  # of each side that a picture with black all round must fill, or it is an object on a backdrop

Box = tuple[int, int, int, int]  # (left, top, right, bottom) in pixels, as in Pillow


def working_size(width: float, height: float) -> tuple[int, int]:
    """The (width, height) that every frame passes through, whatever is then cut from it."""
    scale = min(1.0, math.sqrt(WORKING_PIXELS / (width * height)))
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    return picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=REDUCING_GAP)


def thumbnail(picture: Image.Image) -> np.ndarray:
    return np.asarray(picture.resize(THUMBNAIL_SIZE, Image.Resampling.BOX, reducing_gap=1.0))


def contrast(picture: Image.Image, box: Box | None = None) -> float:
    """The standard deviation of the most varied channel, or 0 for a flat colour."""
    stats = ImageStat.Stat(picture.reduce(max(1, min(picture.size) // 90), box))
    return 0.0 if all(high - low <= FLAT_RANGE for low, high in stats.extrema) else max(stats.stddev)


def inside_bars(pictures: Sequence[Image.Image]) -> Box:
    """The box inside the letterbox or pillarbox bars that all the pictures share."""
    luma = np.stack([np.asarray(picture.convert("L")) for picture in pictures])  # (N, H, W)
    _, height, width = luma.shape
    rows, columns = _bars(luma), _bars(luma.transpose(0, 2, 1))
    if rows is None or columns is None:
        return 0, 0, width, height
    lesser, greater = sorted((sum(rows) / height, sum(columns) / width))
    if lesser > THIN_SHARE and greater > 1 - BOXED_SHARE:
        return 0, 0, width, height
    return columns[0], rows[0], width - columns[1], height - rows[1]


def _bars(luma: np.ndarray) -> tuple[int, int] | None:
    """How many lines of bar begin and end (N, lines, length) pictures. None if the black there is a backdrop."""
    peak = luma.max(axis=0)
    lit = (peak.mean(axis=1) > BAR_MEAN) | (peak.max(axis=1) > BAR_PEAK)
    before, after = int(lit.argmax()), int(lit[::-1].argmax())
    if not before or not after:
        return 0, 0
    # Bars are centred, so black that goes deeper on one side belongs to the picture, as a night sky does.
    deepest = min(before, after) + OFF_CENTRE_LINES
    edged = any(
        (lines[:, depth : depth + EDGE_LINES].max(axis=1) > EDGE_LIT).mean(axis=1).max() >= EDGE_SHARE
        for depth, lines in ((before, luma), (after, luma[:, ::-1]))
        if depth <= deepest
    )
    before, after = min(before, deepest) + 1, min(after, deepest) + 1  # the line beside a bar is a blend
    if edged and before + after < len(lit) - EDGE_LINES:
        return before, after
    return (0, 0) if before + after <= THIN_SHARE * len(lit) else None


def fit(picture: Image.Image, box: Box, sampling: Sampling) -> np.ndarray:
    """The (H, W, 3) or (H, W, 1) pixels that `sampling` asks for, of a picture whose bars lie outside `box`."""
    height, width = sampling.size
    if sampling.grey:
        picture = picture.convert("L")
    if sampling.fit == "whole":
        scale = min(1.0, width / picture.width, height / picture.height)
        width, height = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    else:
        picture = picture.crop(_centre(box, width / height) if sampling.fit == "crop" else box)
    return np.atleast_3d(np.asarray(resize(picture, (width, height))))


def _centre(box: Box, aspect: float) -> Box:
    """The largest box of that shape in the middle of `box`."""
    left, top, right, bottom = box
    width = max(1, min(right - left, round((bottom - top) * aspect)))
    height = max(1, min(bottom - top, round((right - left) / aspect)))
    left, top = (left + right - width) // 2, (top + bottom - height) // 2
    return left, top, left + width, top + height
