"""What a packet's own bytes say about its frame, where neither the container nor the decoder tells."""

import struct
from collections.abc import Iterator

import av

_VP8_START_CODE = b"\x9d\x01\x2a"
_NAL_START_CODE = b"\x00\x00\x01"
_H264_IDR = 5
# Zeros in a row that only a bad sector or an unfinished download leaves. H.264 and HEVC allow two inside a slice, and
# encoders of the others were seen to write up to 25.
_HOLE_BYTES = {"h264": 16, "hevc": 16, "vp8": 128, "vp9": 128, "av1": 128, "wmv2": 128}


def vp8_header(packet: bytes) -> tuple[bool, tuple[int, int] | None] | None:
    """Whether the frame is shown, and a keyframe's (width, height). None if it is invalid (RFC 6386, section 9.1)."""
    shown = bool(packet[0] & 0x10)
    if packet[0] & 1:
        return shown, None
    if len(packet) < 10 or packet[3:6] != _VP8_START_CODE:
        return None
    width, height = struct.unpack_from("<HH", packet, 6)
    return shown, (width & 0x3FFF, height & 0x3FFF)


class Bitstream:
    """Reads the packets of one stream."""

    def __init__(self, codec: av.CodecContext) -> None:
        self._codec = codec.codec.canonical_name
        self.has_slices = self._codec in ("h264", "hevc")
        self._hole = bytes(_HOLE_BYTES.get(self._codec, 0))
        # MP4's configuration record says how many bytes give each unit's length. Without one, start codes part them.
        record, place = codec.extradata or b"", 21 if self._codec == "hevc" else 4
        self._length_bytes = (record[place] & 3) + 1 if len(record) > place and record[0] == 1 else 0

    def has_hole(self, packet: bytes) -> bool:
        if not (self._hole and self._hole in packet):
            return False
        parts = self._slices(packet) if self.has_slices else [packet]
        return any(self._hole in part.rstrip(b"\0") for part in parts)  # zeros at the end may be padding

    def is_h264_without_idr(self, packet: bytes) -> bool:
        return self._codec == "h264" and not any(unit[0] & 31 == _H264_IDR for unit in self._slices(packet))

    def is_disposable(self, packet: bytes) -> bool:
        """Whether its slices' headers say that no other frame is predicted from this one."""
        headers = [unit[0] for unit in self._slices(packet) if any(unit[:2])]
        return bool(headers) and all(
            header >> 1 in range(0, 16, 2) if self._codec == "hevc" else not header & 0x60 for header in headers
        )

    def _slices(self, packet: bytes) -> Iterator[bytes]:
        for unit in filter(None, self._nal_units(packet)):
            if unit[0] >> 1 < 32 if self._codec == "hevc" else 1 <= unit[0] & 31 <= _H264_IDR:
                yield unit

    def _nal_units(self, packet: bytes) -> Iterator[bytes]:
        if not self._length_bytes:
            yield from packet.split(_NAL_START_CODE)[1:]
            return
        start = self._length_bytes
        while length := int.from_bytes(packet[start - self._length_bytes : start]):
            yield packet[start : start + length]
            start += length + self._length_bytes
