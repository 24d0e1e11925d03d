"""Open an image file by its content, within limits on the memory that decoding it takes."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from vimem.errors import ClipError
from vimem.video.images import heif, jpeg, jxl, png, webp
from vimem.video.signatures import image_format
from vimem.video.suffixes import CAMERA_RAW_SUFFIXES, UNREAD_IMAGE_SUFFIXES

# What each decoder fits in about 800 MB.
MAX_MEGAPIXELS = {"JPEG": 1000, "PNG": 201, "HEIF": 201, "BMP": 120, "TIFF": 120, "AVIF": 65, "JXL": 65, "WEBP": 51}
MAX_OTHER_MEGAPIXELS = 40
MAX_JPEG_SAMPLES = 402_000_000  # of a progressive JPEG, all of which the decoder holds, at 2 bytes each
MAX_FILE_BYTES = 400_000_000  # of a file that is held in memory
LARGE_SHARE = 0.25  # of its limit: past this, an image waits until no other worker is decoding a large one

_OTHER_FORMATS = ("BMP", "TIFF", "JPEG2000", "PSD", "PPM", "QOI", "DDS")
# These have no signature, or one so short that a video could start with it.
_BY_SUFFIX = {".dib": "DIB", ".ico": "ICO", ".pcx": "PCX", ".sgi": "SGI", ".tga": "TGA"}
_DNG_VERSION = 50706  # a TIFF tag


@contextmanager
def opened(path: Path, on_progress: Callable[[], None]) -> Iterator[ImageFile | None]:
    """The image with its header read, or None if the file is not for Pillow. `on_progress` is called while waiting."""
    name = image_format(path)
    with ExitStack() as stack:
        image: ImageFile | None
        if path.suffix.lower() in (".mjpeg", ".mjpg"):  # a video, though it starts as a JPEG does
            image = None
        elif name == "JXL":  # its plugin decodes on opening
            data = read_whole(path)
            stack.enter_context(_turn(_share(name, jxl.read_header(data).size), on_progress))
            image = stack.enter_context(closing(jxl.decode(data)))
        elif image := _open(path, name):
            stack.enter_context(image)
            _check_not_raw(path, image)
            share = _share(str(image.format), image.size)
            if isinstance(image, JpegImageFile):
                share = max(share, _progressive_share(image))
            stack.enter_context(_turn(share, on_progress))
        else:
            _check_not_raw(path, None)
            if path.suffix.lower() in UNREAD_IMAGE_SUFFIXES:
                raise ClipError(f"the {path.suffix} format is not read: export it as PNG or JPEG")
        yield image


def read_whole(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ClipError(f"too large: the limit for an image file of its kind is {MAX_FILE_BYTES // 10**6} MB")
    return path.read_bytes()


def _open(path: Path, name: str | None) -> ImageFile | None:
    # These skip Pillow's limit of 179 megapixels.
    match name:
        case "JPEG":
            return jpeg.open_file(path)
        case "PNG":
            return png.open_file(path)
        case "HEIF":
            return heif.open_file(path)
        case "AVIF":
            return _open_avif(read_whole(path))
        case "WEBP":
            return webp.open_whole_chunks(read_whole(path))
    by_suffix = [_BY_SUFFIX[path.suffix.lower()]] if path.suffix.lower() in _BY_SUFFIX else []
    try:
        return Image.open(path, formats=(*_OTHER_FORMATS, *by_suffix))
    except UnidentifiedImageError:
        return None


def _open_avif(data: bytes) -> ImageFile:
    from PIL.AvifImagePlugin import AvifImageFile

    image = AvifImageFile(io.BytesIO(data))
    # Pillow does not pass on the colour box. The picture's comes first, before that of any gain map.
    if "icc_profile" not in image.info and (box := re.search(rb"colrnclx\0(.)\0(.)", data[:65536], re.DOTALL)):
        image.info["nclx_profile"] = {"color_primaries": box[1][0], "transfer_characteristics": box[2][0]}
    return image


def _check_not_raw(path: Path, image: ImageFile | None) -> None:
    """Most raw files are TIFFs, of which Pillow would read the thumbnail. FFmpeg would do the same with the rest."""
    named_raw = path.suffix.lower() in CAMERA_RAW_SUFFIXES and (image is None or image.format == "TIFF")
    if named_raw or _DNG_VERSION in getattr(image, "tag_v2", ()):
        raise ClipError("a camera raw file, which is not read: export it as JPEG")


def _share(name: str, size: tuple[int, int]) -> float:
    """How much of its format's limit an image takes."""
    limit = MAX_MEGAPIXELS.get(name, MAX_OTHER_MEGAPIXELS)
    if (share := size[0] * size[1] / (limit * 10**6)) > 1:
        raise ClipError(f"too large: the limit for an image in {name} is {limit} million pixels")
    return share


def _progressive_share(image: JpegImageFile) -> float:
    if (share := jpeg.held_samples(image) / MAX_JPEG_SAMPLES) > 1:
        limit = image.width * image.height / share // 10**6
        raise ClipError(f"too large: the limit for a progressive JPEG of its kind is {limit:.0f} million pixels")
    return share


@contextmanager
def _turn(share: float, on_progress: Callable[[], None]) -> Iterator[None]:
    """The workers of one program decode large images one at a time, however many cores there are."""
    if share <= LARGE_SHARE:
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(Path(tempfile.gettempdir(), f"vimem-large-image-{os.getppid()}.lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            on_progress()
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and removes it on release
            Path(lock.lock_file).unlink()
        lock.release()
