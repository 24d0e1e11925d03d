"""Open a PNG, with its colour tags, even if Pillow refuses its metadata or part of it is damaged."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL.PngImagePlugin import PngImageFile

from vimem.video.images.partial import DECODING_ERRORS

MAX_PROFILE_BYTES = 20_000_000

_CRITICAL = (b"IHDR", b"PLTE", b"IDAT")
_SHOWN = (*_CRITICAL, b"tRNS", b"acTL", b"eXIf")  # the chunks that decide what is shown, but for its colours


def open_file(path: Path) -> PngImageFile:
    try:
        return _with_colour_tags(PngImageFile(path), path)
    except DECODING_ERRORS:
        return open_intact_chunks(path)[0]


def open_intact_chunks(path: Path) -> tuple[PngImageFile, str]:
    """The image without its text, up to the first data that fails its checksum, and why any rows would be missing."""
    kept, flaw = io.BytesIO(), "cut short"
    with path.open("rb") as file:
        kept.write(file.read(8))
        for kind, length in _chunks(file):
            if kind == b"IEND" or not kind.isalpha():
                flaw = "damaged"
                break
            if kind not in _SHOWN:
                continue
            body, checksum = kind + file.read(length), file.read(4)
            if len(checksum) < 4 or zlib.crc32(body) == int.from_bytes(checksum):
                kept.writelines((length.to_bytes(4), body, checksum))
            elif kind in _CRITICAL:
                kept.write(length.to_bytes(4) + kind)
                flaw = "damaged"
                break
    kept.seek(0)
    return _with_colour_tags(PngImageFile(kept), path), flaw


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's type and length, with the file at the start of its data."""
    position, size = 8, file.seek(0, io.SEEK_END)
    while position + 8 <= size:
        file.seek(position)
        length, kind = struct.unpack(">I4s", file.read(8))
        yield kind, min(length, size)
        position += length + 12


def _with_colour_tags(image: PngImageFile, path: Path) -> PngImageFile:
    """Pillow reads no cICP chunk, and no profile of more than 1 MB."""
    with path.open("rb") as file:
        for kind, length in _chunks(file):
            if kind == b"IDAT":
                break
            if kind == b"cICP" and length == 4:
                image.info["nclx_profile"] = {
                    "color_primaries": ord(file.read(1)),
                    "transfer_characteristics": ord(file.read(1)),
                }
            elif kind == b"iCCP" and not image.info.get("icc_profile"):
                image.info["icc_profile"] = packed = file.read(length).partition(b"\0")[2][1:]
                with suppress(zlib.error):  # it is then reported as any other damaged profile is
                    image.info["icc_profile"] = zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
    return image
