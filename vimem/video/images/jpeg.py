"""Decode a JPEG, and tell the picture from what libjpeg makes up where data is missing."""

import bisect
import io
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from vimem.errors import ClipError
from vimem.video.images.partial import DECODING_ERRORS, Decoded, decode_rows

_opening = threading.Lock()
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # but for those that stand alone, such as a restart
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_HUFFMAN_TABLES, _START_OF_SCAN, _END_OF_IMAGE = b"\xff\xc4", b"\xff\xda", b"\xff\xd9"
_LOST_SECTOR = bytes(256)
_READ_AHEAD_BYTES = 16  # libjpeg wants up to 8 bytes beyond the last block, unless a marker follows


@dataclass(frozen=True)
class _Scan:
    components: bytes  # their identifiers
    coefficients: range  # in zigzag order, where 0 is a block's mean
    low_bit: int  # of each coefficient; later scans bring those below it
    start: int  # where its data lies in the file
    end: int


def open_file(file: Path | io.BytesIO) -> JpegImageFile:
    """Past Pillow's limit of 179 megapixels, which only its global setting lifts. `formats` has vimem's own."""
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def held_samples(image: JpegImageFile) -> float:
    """How many samples the decoder must hold at once, whatever size it is asked for."""
    if not image.info.get("progressive"):
        return 0
    blocks = [across * down for _, across, down, _ in image.layer]
    return image.width * image.height * sum(blocks) / max(1, *blocks)


def decode(data: bytes, least_size: tuple[int, int]) -> Decoded:
    """The image at 1/8, 1/4, 1/2 or all of its size: the first that is at least `least_size`, as it is far faster."""
    image = _open(data, least_size)
    if (first := next(_scans(data, find_ends=False), None)) is None:
        raise ClipError("the image is cut short or damaged: it has a header and no picture")
    whole = None
    with suppress(*DECODING_ERRORS):
        image.load()
        whole = Decoded(image, range(image.height))
    if image.info.get("progressive") or len(first.components) < len(image.layer):
        scans = list(_scans(data))
        return whole if whole and _has_every_bit(image, scans) else _from_scans(data, least_size, scans)
    # libjpeg fills in with grey when a marker comes too soon, and takes zeros for data. Either may also be genuine.
    zeros = data.find(_LOST_SECTOR, first.start)
    if whole and not _ends_in_grey(image) and (zeros < 0 or data.find(_END_OF_IMAGE, first.start, zeros) >= 0):
        return whole
    return _from_rows(data, least_size, next(_scans(data)))


def _open(data: bytes, least_size: tuple[int, int]) -> JpegImageFile:
    image = open_file(io.BytesIO(data))
    image.draft(None, least_size)
    return image


def _ends_in_grey(image: JpegImageFile) -> bool:
    corner = image.crop((image.width - 1, image.height - 1, image.width, image.height))
    return all(abs(level - 128) <= 1 for level in corner.tobytes())


def _segments(data: bytes) -> Iterator[tuple[bytes, bytes, int]]:
    """Each marker before the end of the image, with its parameters and the position after them."""
    position = 2
    while (marker := _MARKER.search(data, position)) and marker[0] != _END_OF_IMAGE:
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if position <= len(data):
            yield marker[0], data[marker.end() + 2 : position], position


def _scans(data: bytes, find_ends: bool = True) -> Iterator[_Scan]:
    """Without `find_ends`, which takes a pass over the data, a scan is taken to run to the end of the file."""
    for marker, header, start in _segments(data):
        if marker == _START_OF_SCAN and len(header) >= 6:
            following = _MARKER.search(data, start) if find_ends else None
            end = following.start() if following else len(data)
            yield _Scan(header[1:-3:2], range(header[-3], header[-2] + 1), header[-1] & 15, start, end)


def _from_rows(data: bytes, least_size: tuple[int, int], scan: _Scan) -> Decoded:
    """For a JPEG in one scan. Given no end marker, libjpeg stops where the data does, and makes nothing up."""

    def up_to(end: int) -> Decoded:
        flaw = "damaged" if data[end:].removesuffix(_END_OF_IMAGE).strip(b"\0") else "cut short"
        return decode_rows(_open(data[:end] + bytes(_READ_AHEAD_BYTES), least_size), flaw)

    everything = up_to(scan.end)
    zeros = data.find(_LOST_SECTOR, scan.start, scan.end)
    if zeros < 0:
        return everything
    if _zeros_mean_flat(data[: scan.start]):
        # If they are genuine, the last block ends where the scan does, unless the file simply stops before it.
        stops = scan.end == len(data) and not data.endswith(_LOST_SECTOR)
        genuine = stops if everything.flaw else bool(up_to(scan.end - 4 * _READ_AHEAD_BYTES).flaw)
        if genuine:
            return everything
    above = up_to(zeros)
    # Decoding recovers at a restart marker. With no more than one to a row of blocks, the rest is where it belongs.
    restarts = [marker.end() for marker in _RESTART.finditer(data, scan.start, scan.end)]
    later = restarts[bisect.bisect(restarts, data.rfind(_LOST_SECTOR, zeros, scan.end)) :]
    if len(later) < 2 or len(restarts) > open_file(io.BytesIO(data)).height / 8:
        return above
    image, below = everything.image, range(up_to(later[1]).rows.stop, everything.rows.stop)
    image.paste(image.crop((0, below.start, image.width, below.stop)), (0, len(above.rows)))
    return Decoded(image, range(len(above.rows) + len(below)), above.flaw, has_gap=True)


def _zeros_mean_flat(header: bytes) -> bool:
    """Whether the first code of every Huffman table, which is all zeros, stands for no change."""
    for marker, tables, _ in _segments(header):
        while marker == _HUFFMAN_TABLES and len(tables) > 17:
            if tables[17]:
                return False
            tables = tables[17 + sum(tables[1:17]) :]
    return True


def _from_scans(data: bytes, least_size: tuple[int, int], scans: list[_Scan]) -> Decoded:
    """For a progressive JPEG, where each scan adds detail to the whole picture."""
    kept = data[: scans[-1].end]
    kept = (kept.rstrip(b"\0") if kept.endswith(_LOST_SECTOR) else kept).rstrip(b"\xff")

    def ending_in(filler: bytes) -> JpegImageFile:
        image = _open(kept + filler + _END_OF_IMAGE, least_size)
        image.load()
        return image

    image = ending_in(b"")
    if image.tobytes() != ending_in(b"\xa5" * 4096).tobytes():  # the last scan wanted more
        scans = scans[:-1]
    if _has_every_bit(image, scans):
        return Decoded(image, range(image.height))
    luma, *_ = received = [_coefficients(scans, component) for component, *_ in image.layer]
    reduction = image.decoderconfig[0]
    if not all(received) or len(luma) < 32 / reduction**2:
        raise ClipError("the image is cut short or damaged: less than half of its detail can be decoded")
    return Decoded(image, range(image.height), "cut short")


def _coefficients(scans: list[_Scan], component: int) -> set[int]:
    return {index for scan in scans if component in scan.components for index in scan.coefficients}


def _has_every_bit(image: JpegImageFile, scans: list[_Scan]) -> bool:
    final = [scan for scan in scans if scan.low_bit == 0]
    return all(len(_coefficients(final, component)) == 64 for component, *_ in image.layer)
