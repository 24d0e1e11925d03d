"""Decode as many rows of an image as its file holds."""

import bisect
import random
import struct
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image
from PIL.ImageFile import ImageFile

DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error)  # each plugin has its own


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    rows: range  # those that are intact, as they are stored
    flaw: str = ""  # "cut short" or "damaged", if any rows or detail are missing
    has_gap: bool = False  # rows were left out of the middle, and those below them moved up


def decode_rows(image: ImageFile, flaw: str) -> Decoded:
    """Load an image whose decoder writes whole rows in order. `flaw` is the reason, should it stop before the last.

    Pillow does not count the rows, so it is given a picture of noise to write over.
    """
    width, height = image.size
    noise = Image.frombytes(image.mode, (width, 1), random.Random(0).randbytes(4 * width))
    image.im = noise.resize(image.size, Image.Resampling.NEAREST).im
    with suppress(*DECODING_ERRORS):
        image.load()
    image.tile = []  # or each later use would try again

    def row(y: int) -> Image.Image:
        return image.crop((0, y, width, y + 1))

    def unwritten(y: int) -> bool:
        return row(y).tobytes() == noise.tobytes()

    if image.info.get("interlace") and height > 1:
        # The last pass of an interlaced PNG is the odd rows. Once it has begun, the even ones can stand in for them.
        if unwritten(1):
            return Decoded(image, range(0), flaw)
        missing = list(filter(unwritten, range(1, height, 2)))
        for y in missing:
            image.paste(row(y - 1), (0, y))
        return Decoded(image, range(height), flaw if missing else "")
    if unwritten(0):  # a BMP starts at the bottom
        rows = range(bisect.bisect(range(height), False, key=lambda y: not unwritten(y)), height)
    else:
        rows = range(bisect.bisect(range(height), False, key=unwritten))
    return Decoded(image, rows, flaw if len(rows) < height else "")
