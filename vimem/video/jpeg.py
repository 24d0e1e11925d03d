"""Decode a JPEG, and tell the picture from what libjpeg makes up where data is missing."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from PIL.JpegImagePlugin import JpegImageFile

from vimem.errors import ClipError
from vimem.video.partial import DECODING_ERRORS, Decoded, decode_rows

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # but for those that stand alone, such as a restart
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_LOST_SECTOR = bytes(256)
_READ_AHEAD_BYTES = 16  # libjpeg wants up to 8 bytes beyond the last block, unless a marker follows


@dataclass(frozen=True)
class _Scan:
    components: bytes  # their identifiers
    coefficients: range  # in zigzag order, where 0 is a block's mean
    low_bit: int  # of each coefficient; later scans bring those below it
    start: int  # where its data lies in the file
    end: int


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
    image = JpegImageFile(io.BytesIO(data))
    image.draft(None, least_size)
    return image


def _ends_in_grey(image: JpegImageFile) -> bool:
    corner = image.crop((image.width - 1, image.height - 1, image.width, image.height))
    return all(abs(level - 128) <= 1 for level in corner.tobytes())


def _scans(data: bytes, find_ends: bool = True) -> Iterator[_Scan]:
    """Without `find_ends`, which takes a pass over the data, a scan is taken to run to the end of the file."""
    position = 2
    while (marker := _MARKER.search(data, position)) and marker[0] != _END_OF_IMAGE:
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        header = data[marker.end() + 3 : position]
        if marker[0] == _START_OF_SCAN and position <= len(data) and len(header) >= 5:
            following = _MARKER.search(data, position) if find_ends else None
            end = following.start() if following else len(data)
            yield _Scan(header[:-3:2], range(header[-3], header[-2] + 1), header[-1] & 15, position, end)


def _from_rows(data: bytes, least_size: tuple[int, int], scan: _Scan) -> Decoded:
    """For a JPEG in one scan. Given no end marker, libjpeg stops where the data does, and makes nothing up."""

    def up_to(end: int) -> Decoded:
        flaw = "damaged" if data[end:].removesuffix(_END_OF_IMAGE).strip(b"\0") else "cut short"
        return decode_rows(_open(data[:end] + bytes(_READ_AHEAD_BYTES), least_size), flaw)

    def is_complete(end: int) -> bool:
        return not up_to(end).flaw

    zeros = data.find(_LOST_SECTOR, scan.start, scan.end)
    if zeros < 0:
        return up_to(scan.end)
    # A flat area can be coded as zeros too. If so, the last block ends where the scan does.
    if is_complete(scan.end) and not is_complete(scan.end - 4 * _READ_AHEAD_BYTES):
        return up_to(scan.end)
    only_cut = scan.end == len(data) and not data.endswith(_LOST_SECTOR) and not is_complete(scan.end)
    return up_to(scan.end if only_cut else zeros)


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
