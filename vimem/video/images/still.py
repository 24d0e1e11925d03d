"""An image file, or an image that Pillow has opened, to upright sRGB."""

import io
import stat
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from vimem.errors import ClipError
from vimem.video.damage import LEAST_INTACT_SHARE
from vimem.video.images import formats, heif, jpeg, png
from vimem.video.images.animation import from_animation, is_animation
from vimem.video.images.partial import DECODING_ERRORS, Decoded, decode_rows
from vimem.video.images.render import orientation, render
from vimem.video.media import Media
from vimem.video.picture import working_size
from vimem.video.timeline import Timeline

MAX_FULL_SIZE_PIXELS = 120_000_000


def read_image(path: Path) -> np.ndarray:
    """The whole picture at its full size, as a viewer shows it: (H, W, 3) uint8 RGB."""
    check_file(path)
    with _as_clip_errors(), formats.opened(path, lambda: None) as image:
        if image is None:
            raise ClipError("not an image in a format that is read, or its header is damaged or cut short")
        if image.width * image.height > MAX_FULL_SIZE_PIXELS:
            raise ClipError(f"too large: the limit at full size is {MAX_FULL_SIZE_PIXELS // 10**6} million pixels")
        decoded = _decode(image, path, image.size)
        if decoded.flaw:
            raise ClipError(f"the image is {decoded.flaw}")
        return np.array(render(decoded.image, shrink=False)[0])


def open_image(path: Path, on_progress: Callable[[], None] = lambda: None) -> Media | None:
    """None if the file is for FFmpeg to read."""
    with _as_clip_errors(), formats.opened(path, on_progress) as image:
        if image is None:
            return None
        if image.format == "WEBP" and (is_animation(image) or "kept_share" in image.info):
            return from_animation(image, on_progress)
        if is_animation(image):
            if image.format == "PNG" and "icc_profile" in image.info:  # FFmpeg gives it to the first frame alone
                return from_animation(Image.open(io.BytesIO(formats.read_whole(path))), on_progress)
            return None
        width, height = working_size(*image.size)
        decoded = _decode(image, path, (2 * width, 2 * height))
        note = _flaw_note(decoded)
        picture, notes = render(decoded.image, decoded.rows)
        return _still(picture, [note, *notes])


def from_image(image: Image.Image) -> Media:
    """An image of any mode, which is left as it is. Of a file with several pages, the current one is taken."""
    if not image.width or not image.height:
        raise ClipError("the image has no pixels")
    if isinstance(image, ImageFile) and image.tile and image.fp is None:
        raise ClipError("the image's file was closed before it was read: call its load() first, or pass the path")
    with _as_clip_errors():
        return from_animation(image, lambda: None) if is_animation(image) else _still(*render(image))


def check_file(path: Path) -> None:
    """Refuse what cannot hold a picture. Opening a pipe or a device could wait for ever."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ClipError("not a regular file")
        path.open("rb").close()
    except OSError as error:
        raise ClipError(f"cannot be opened: {error.strerror}") from error
    if status.st_size == 0:
        raise ClipError("the file is empty")


def _still(picture: Image.Image, notes: list[str]) -> Media:
    return Media(Timeline.steady(1), lambda _: iter([picture]), "; ".join(filter(None, notes)))


def _decode(image: ImageFile, path: Path, least_size: tuple[int, int]) -> Decoded:
    if image.format == "JPEG":
        return jpeg.decode(formats.read_whole(path), least_size)
    if image.format == "HEIF":
        reduced = heif.decode(image, path, least_size)
        return Decoded(reduced, range(reduced.height))
    try:
        image.load()
        return Decoded(image, range(image.height))
    except DECODING_ERRORS:
        if image.format not in ("PNG", "BMP"):  # the others do not decode row by row
            raise
    image.close()  # frees its pixels
    if image.format == "PNG":
        image, flaw = png.open_intact_chunks(path)
    else:
        image, flaw = Image.open(path, formats=["BMP"]), "cut short"
    with image:
        return decode_rows(image, flaw)


def _flaw_note(decoded: Decoded) -> str:
    share = len(decoded.rows) / decoded.image.height
    if share < LEAST_INTACT_SHARE:
        raise ClipError(f"the image is {decoded.flaw}: less than half of it can be decoded")
    if share == 1:
        return decoded.flaw and f"{decoded.flaw}: scored without its finest detail"
    side = "bottom" if decoded.rows.start else orientation(decoded.image)[1]
    return f"{decoded.flaw}: scored the {'intact' if decoded.has_gap else side} {int(100 * share)}% of the picture"


@contextmanager
def _as_clip_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise ClipError(f"too large: {error}") from error
    except DECODING_ERRORS as error:
        raise ClipError(f"the image is cut short or damaged ({str(error).strip()})") from error
