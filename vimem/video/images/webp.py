"""Open a WebP file that may be cut short, which libwebp refuses whole."""

import io
import struct

from PIL.ImageFile import ImageFile
from PIL.WebPImagePlugin import WebPImageFile

from vimem.errors import ClipError


def open_whole_chunks(data: bytes) -> ImageFile:
    """Each frame of an animation is a chunk. If any is missing, `info["kept_share"]` is the share of bytes left."""
    declared, end, kind = 8 + int.from_bytes(data[4:8], "little"), 12, b""
    if len(data) >= declared:
        return WebPImageFile(io.BytesIO(data))
    while end + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, end)
        if end + 8 + length > len(data):
            break
        end += 8 + length + length % 2  # a chunk is padded to an even length
    if kind in (b"VP8 ", b"VP8L", b"ALPH") and end + 8 <= len(data):
        raise ClipError("the image is cut short, and part of a WebP picture cannot be decoded")
    image = WebPImageFile(io.BytesIO(b"RIFF" + struct.pack("<I", end - 8) + data[8:end].ljust(end - 8, b"\0")))
    if kind in (b"ANMF", b"ANIM") and end < declared:
        image.info["kept_share"] = end / declared
    return image
