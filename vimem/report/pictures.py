"""Arrays to the small WebP pictures that a page carries inside it, as data URIs."""

import base64
import io
import math

import numpy as np
from PIL import Image

THUMBNAIL_PX = 256 * 144
SALIENCY_PX = 48 * 27
REGIONS_PX = 24 * 14
SMALLEST_PX = 16 * 9
TILES_PER_COLUMN = 32  # WebP is at most 16,383 pixels high
BYTES_PER_PX = 0.14  # of a typical photograph, as base64 WebP at quality 50


def thumbnail_uri(frame: np.ndarray, budget_bytes: float = math.inf) -> str:
    return _column_uri(frame[None], min(THUMBNAIL_PX, budget_bytes / (2 * BYTES_PER_PX)), 65, budget_bytes)


def frames_uris(frames: np.ndarray, budget_bytes: float) -> list[str]:
    """The frames in columns, as sharp as the budget allows."""
    affordable_px = budget_bytes / len(frames) / BYTES_PER_PX
    quality = 75 if affordable_px > 2 * frames[0, ..., 0].size else 50
    return _column_uris(frames, affordable_px, quality, budget_bytes)


def saliency_uris(saliency: np.ndarray, budget_bytes: float) -> list[str]:
    """Grey maps: white is each frame's peak, and the root keeps its lesser peaks in sight."""
    grey = 255 * np.sqrt(saliency / saliency.max(axis=(1, 2), keepdims=True))
    return _column_uris(grey.round().astype(np.uint8), SALIENCY_PX, 80, budget_bytes)


def regions_uris(regions: np.ndarray, budget_bytes: float) -> list[str]:
    """Grey maps: 128 is no effect, and 1 or 255 the strongest in the whole clip."""
    grey = 128 + 127 * regions / (np.abs(regions).max() or 1)
    return _column_uris(grey.round().astype(np.uint8), REGIONS_PX, 90, budget_bytes)


def _column_uris(tiles: np.ndarray, area_px: float, quality: int, budget_bytes: float) -> list[str]:
    columns = np.split(tiles, range(TILES_PER_COLUMN, len(tiles), TILES_PER_COLUMN))
    return [_column_uri(column, area_px, quality, budget_bytes * len(column) / len(tiles)) for column in columns]


def _column_uri(tiles: np.ndarray, area_px: float, quality: int, budget_bytes: float) -> str:
    """Stack (T, H, W[, 3]) uint8 tiles from top to bottom, each shrunk to `area_px`, or further to meet the budget."""
    height, width = tiles.shape[1:3]
    area_px = min(max(area_px, SMALLEST_PX), height * width)
    scale = math.sqrt(area_px / (height * width))
    width, height = math.ceil(width * scale), math.ceil(height * scale)
    column = Image.new("RGB", (width, height * len(tiles)))
    for index, tile in enumerate(tiles):
        column.paste(Image.fromarray(tile).resize((width, height), Image.Resampling.HAMMING), (0, height * index))
    webp = io.BytesIO()
    column.save(webp, "WEBP", quality=quality, method=2)
    uri = "data:image/webp;base64," + base64.b64encode(webp.getbuffer()).decode()
    if len(uri) > budget_bytes and area_px > SMALLEST_PX:
        return _column_uri(tiles, 0.85 * area_px * budget_bytes / len(uri), quality, budget_bytes)
    return uri
