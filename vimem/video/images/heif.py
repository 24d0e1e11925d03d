"""HEIC, through pillow-heif, which is imported only for such a file."""

from pathlib import Path

from PIL import Image
from PIL.ImageFile import ImageFile

from vimem.errors import ClipError

STRIP_ROWS = 32  # of the reduced picture


def open_file(path: Path) -> ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError as error:
        raise ClipError(f"HEIC needs the pillow-heif package, which cannot be imported ({error})") from error
    try:
        return HeifImageFile(path)
    except SyntaxError as error:
        raise ClipError(f"the HEIC image is cut short or damaged ({str(error).strip()})") from error


def decode(image: ImageFile, path: Path, least_size: tuple[int, int]) -> Image.Image:
    """The image reduced to no less than `least_size`. Loading it in Pillow would more than double the memory."""
    from pillow_heif import open_heif

    whole = open_heif(path, remove_stride=False)
    data, stride = memoryview(whole.data), whole.stride
    width, height = whole.size  # which decoding may correct
    factor = max(1, min(width // least_size[0], height // least_size[1]))
    reduced = Image.new(whole.mode, (-(-width // factor), -(-height // factor)))
    for top in range(0, height, step := STRIP_ROWS * factor):
        size = width, min(step, height - top)
        strip = Image.frombytes(whole.mode, size, data[top * stride :], "raw", whole.mode, stride)
        reduced.paste(strip.reduce(factor), (0, top // factor))
    reduced.info = image.info
    return reduced
