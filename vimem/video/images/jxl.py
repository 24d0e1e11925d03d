"""JPEG XL. Its plugin decodes a file on opening it, so the size is read here first (ISO/IEC 18181-1, annex D)."""

import io
import struct
from dataclasses import dataclass

from PIL.ImageFile import ImageFile, _Tile

from vimem.errors import ClipError

_ASPECTS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # (width, height)
    animated: bool


def decode(data: bytes) -> ImageFile:
    try:
        from pillow_jxl.JpegXLImagePlugin import JXLImageFile
    except ImportError as error:
        raise ClipError(f"JPEG XL needs the pillow-jxl-plugin package, which cannot be imported ({error})") from error
    if read_header(data).animated:
        raise ClipError("animated JPEG XL is not read: convert it to a video")

    class WithNamedTiles(JXLImageFile):
        def load_prepare(self) -> None:  # the plugin gives plain tuples, which Pillow 13 no longer takes
            self.tile: list[_Tile] = [_Tile(*tile) for tile in self.tile]
            super().load_prepare()

    image = WithNamedTiles(io.BytesIO(data))
    if not image.jpeg:  # libjxl has turned it upright, unless it is a repacked JPEG
        image.info.pop("exif", None)
    return image


def read_header(data: bytes) -> Header:
    bits = int.from_bytes(_codestream(data)[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side(small: int) -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    def size() -> tuple[int, int]:
        small = take(1)
        height, ratio = side(small), take(3)
        across, down = _ASPECTS[ratio - 1]
        return (height * across // down if ratio else side(small)), height

    stored = size()
    if take(1) or not take(1):  # all is as by default, or there are no extra fields
        return Header(stored, animated=False)
    take(3)  # the orientation
    if take(1):  # a size to show it at
        size()
    if take(1):  # the size of a preview
        widths = (0, 0, 5, 9) if take(1) else (6, 8, 10, 12)
        take(widths[take(2)])
        if not take(3):
            take(widths[take(2)])
    return Header(stored, animated=bool(take(1)))


def _codestream(data: bytes) -> bytes:
    """Its first bytes, which in a container lie in a jxlc box, or in jxlp boxes that each start with an index."""
    if data.startswith(b"\xff\x0a"):
        return data[:64]
    position, start = 0, b""
    while position + 16 <= len(data) and len(start) < 64:
        length, kind, long_length = struct.unpack_from(">I4sQ", data, position)
        body = position + (16 if length == 1 else 8) + 4 * (kind == b"jxlp")
        position += max(8, {0: len(data), 1: long_length}.get(length, length))
        if kind in (b"jxlc", b"jxlp"):
            start += data[body : min(position, body + 64)]
    return start
