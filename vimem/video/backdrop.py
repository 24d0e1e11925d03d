"""Show a transparent picture against a backdrop, in the same way for stills and video."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

# Grey levels, in order of preference. Nearly everything shows against mid-grey, so the backdrop seldom differs between
# pictures or frames. None is black, which could be taken for letterbox bars.
BACKDROPS = (128, 255, 64, 192)
CELL_PIXELS = 8  # the side of the squares in which the outline is judged
# A cell is lost, or faint, if it differs from the backdrop by fewer levels than this on average.
LOST_LEVELS, FAINT_LEVELS = 16, 48
LOST_SHARE, FAINT_SHARE = 0.15, 0.75  # of the outline's cells that may be so against mid-grey
TIED_SHARE = 0.02  # so that the noise of a codec does not decide between two backdrops


def split_alpha(premultiplied: Image.Image) -> tuple[Image.Image, Image.Image]:
    """The RGB and the alpha of a picture in Pillow's mode RGBa, in which it can be shrunk."""
    straight = premultiplied.convert("RGBA")
    return straight.convert("RGB"), straight.getchannel("A")


def over_backdrop(picture: Image.Image, alpha: Image.Image) -> Image.Image:
    """An RGB picture over mid-grey, or if its outline would not show there, over the backdrop that hides least."""
    if alpha.getextrema() == (255, 255):
        return picture
    backdrop = Image.new("RGB", picture.size, (_backdrop_level(picture, alpha),) * 3)
    backdrop.paste(picture, mask=alpha)
    return backdrop


def _backdrop_level(picture: Image.Image, alpha: Image.Image) -> int:
    channels = np.stack([np.asarray(channel, np.int16) for channel in picture.split()])  # (3, H, W)
    opacity = np.asarray(alpha, np.float32) / 255
    covered = _cell_means(opacity)
    # An edge may lie between two cells, so each is judged with its neighbours.
    least_near = sliding_window_view(np.pad(covered, 1, "edge"), (3, 3)).min(axis=(2, 3))
    outline = (covered > 0.05) & (least_near < 0.95)
    faint = {}
    for level in BACKDROPS:
        differences = _cell_means(np.abs(channels - level).max(axis=0) * opacity)[outline] / covered[outline]
        lost, faint[level] = (np.count_nonzero(differences < levels) for levels in (LOST_LEVELS, FAINT_LEVELS))
        if level == BACKDROPS[0] and lost <= LOST_SHARE * outline.sum() and faint[level] <= FAINT_SHARE * outline.sum():
            return level
    return next(level for level in BACKDROPS if faint[level] <= min(faint.values()) + TIED_SHARE * outline.sum())


def _cell_means(values: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(values).reduce(CELL_PIXELS))
