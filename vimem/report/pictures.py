"""Arrays to the small WebP pictures that a page carries inside it."""

import base64
import io
import math

import numpy as np
from PIL import Image

THUMBNAIL_PX = 256 * 144
SMALLEST_FRAME_PX = 64 * 36
MAP_PX = 48 * 27


def thumbnail_uri(frame: np.ndarray, area_px: float = THUMBNAIL_PX) -> str:
    return _sprite_uri(frame[None], area_px, quality=65)


def frames_uri(frames: np.ndarray, budget_bytes: float) -> str:
    """The frames in one column, as sharp as `budget_bytes` of text allow."""
    count, height, width = frames.shape[:3]
    roomy = budget_bytes > 0.3 * count * height * width
    quality = 75 if roomy else 50
    area_px = min(height * width, budget_bytes / count / 0.14)  # the bytes that a pixel of a busy photograph takes
    while True:
        uri = _sprite_uri(frames, max(area_px, SMALLEST_FRAME_PX), quality)
        if len(uri) <= budget_bytes or area_px <= SMALLEST_FRAME_PX:
            return uri
        area_px *= 0.85 * budget_bytes / len(uri)


def saliency_uri(saliency: np.ndarray) -> str:
    """Grey maps in one column: white is each frame's peak, and the root keeps its lesser peaks in sight."""
    peaks = saliency.max(axis=(1, 2), keepdims=True)
    return _sprite_uri(np.uint8(np.rint(255 * np.sqrt(saliency / peaks))), MAP_PX, quality=80)


def regions_uri(regions: np.ndarray) -> str:
    """Grey maps in one column: 128 is no effect, and 1 or 255 the strongest in the whole clip."""
    strongest = np.abs(regions).max() or 1.0
    return _sprite_uri(np.uint8(np.rint(128 + 127 * regions / strongest)), MAP_PX / 4, quality=92)


def _sprite_uri(tiles: np.ndarray, area_px: float, quality: int) -> str:
    """Stack (T, H, W[, 3]) uint8 tiles from top to bottom, each shrunk to `area_px` if it is larger."""
    height, width = tiles.shape[1:3]
    scale = min(1.0, math.sqrt(area_px / (height * width)))
    width, height = math.ceil(width * scale), math.ceil(height * scale)
    column = np.vstack([Image.fromarray(tile).resize((width, height), Image.Resampling.HAMMING) for tile in tiles])
    webp = io.BytesIO()
    Image.fromarray(column).save(webp, "WEBP", quality=quality, method=2)
    return "data:image/webp;base64," + base64.b64encode(webp.getbuffer()).decode()
