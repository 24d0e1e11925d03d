"""Get the one picture of an image, and compare pictures."""

from pathlib import Path

import numpy as np

from vimem.video.images.still import from_image, open_image


def shown(source):
    """The (H, W, 3) pixels at the working size and the note, of a still's path or a Pillow image."""
    media = open_image(source) if isinstance(source, Path) else from_image(source)
    [picture] = media.decode(np.array([0]))
    return np.asarray(picture), media.note


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b)).mean()
