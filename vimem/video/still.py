"""A still image to upright RGB, with Pillow."""

import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vimem.errors import ClipError
from vimem.video.media import Media
from vimem.video.picture import over_black, resize, working_size
from vimem.video.timeline import Timeline

MAX_IMAGE_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "AVIF")


def read_image(path: Path) -> np.ndarray:
    """The picture as a viewer shows it: (H, W, 3) uint8 RGB, upright, with any transparency over black."""
    check_file(path)
    with _opened(path) as image:
        if image is None:
            raise ClipError("not an image in a format that is read, or its header is damaged or cut short")
        return np.array(_as_shown(image))


def open_image(path: Path) -> Media | None:
    """None if the file's content is not for Pillow to read."""
    with _opened(path) as image:
        if image is None:
            return None
        if image.format in ("PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False):
            if image.format == "WEBP":
                raise ClipError("animated WebP is not read: convert it to a video or a GIF")
            return None
        width, height = working_size(*image.size)
        image.draft(None, (2 * width, 2 * height))  # a large JPEG decodes far faster at a fraction of its size
        return from_image(image)


def from_image(image: Image.Image) -> Media:
    picture = _as_shown(image)
    picture = resize(picture, working_size(*picture.size))
    return Media(Timeline.steady(1), lambda _: iter([picture]))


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


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image | None]:
    too_large = f"too large: the limit for an image is {MAX_IMAGE_PIXELS // 10**6} million pixels"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise ClipError(too_large)
            yield image
    except UnidentifiedImageError:
        yield None
    except Image.DecompressionBombError as error:
        raise ClipError(too_large) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:  # each plugin has its own
        raise ClipError(f"the image is cut short or damaged ({error})") from error


def _as_shown(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise ClipError("its 32-bit or signed samples have no set white level: save it with 8 or 16 bits")
    if image.has_transparency_data:
        return over_black(image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
