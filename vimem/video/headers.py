"""One pass over a stream's packets, without decoding: their times, their flags and where bytes were lost."""

import re
from array import array
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

from vimem.video.bitstream import Bitstream, vp8_header
from vimem.video.container import Messages, packets
from vimem.video.timestamps import REORDER_FRAMES

# What demuxers log when they skip bytes that they cannot parse, or run out of them.
_LOST_BYTES = re.compile(
    r"at pos\b|[Ee]lement at|ended prematurely"  # Matroska
    r"|Packet mismatch|invalid block label|CRC mismatch"  # FLV, GIF and Ogg
    r"|asf bad header|fragment position invalid|freeing incomplete packet"
)
_READ_AHEAD_PACKETS = 300  # FFmpeg may read about this far while it opens a file
_PADDED_SHARE = 0.1  # where more of the packets than this hold runs of zeros, the encoder put them there


@dataclass(frozen=True)
class Headers:
    """Each array is (packets,), in the file's order. A missing time is NaN."""

    pts_s: np.ndarray
    dts_s: np.ndarray
    durations_s: np.ndarray
    lengths_bytes: np.ndarray
    keys: np.ndarray
    hidden: np.ndarray  # decoded but not shown
    partial: np.ndarray  # flagged by the demuxer
    holed: np.ndarray  # some of their own bytes are wrong
    before_gap: np.ndarray  # packets that came after these were lost
    sizes: set[tuple[int, int]]  # every (width, height) that is known without decoding
    ends_badly: bool  # the demuxer could not parse what follows the last packet
    may_start_late: bool  # a decoder may hold back the first frames, as they are predicted from some that are missing


def read_headers(
    container: InputContainer, stream: av.VideoStream, messages: Messages, on_progress: Callable[[], None]
) -> Headers:
    """`messages` is FFmpeg's log from the opening of the file on."""

    def lost_bytes() -> bool:
        """Since the last call."""
        lost = any(source == container.format.name and _LOST_BYTES.search(text) for _, source, text in messages)
        messages.clear()
        return lost

    codec = stream.codec_context
    bitstream, is_vp8 = Bitstream(codec), codec.name == "vp8"
    table, sizes = array("d"), {(codec.width, codec.height)}
    lost_on_opening, may_start_late, ends_badly = lost_bytes(), False, True
    with suppress(av.FFmpegError):
        for packet in packets(container, stream.index):
            on_progress()
            data = bytes(packet)
            hidden, holed = packet.is_discard, bitstream.has_hole(data)
            if is_vp8:
                shown, size = (header := vp8_header(data)) or (True, None)
                hidden, holed = hidden or not shown, holed or not header
                sizes |= {size} if size else set()
            if not table:
                may_start_late = not packet.is_keyframe or bitstream.is_h264_without_idr(data)
            stamps = (np.nan if stamp is None else stamp for stamp in (packet.pts, packet.dts, packet.duration or 0))
            table.extend((*stamps, len(data), packet.is_keyframe, hidden, packet.is_corrupt, holed, lost_bytes()))
        ends_badly = lost_bytes()

    columns = np.frombuffer(table).reshape(-1, 9).T
    pts_s, dts_s, durations_s = columns[:3] * float(stream.time_base or 0)
    keys, hidden_packets, partial, holed_packets, after_gap = columns[4:] > 0
    holed_packets &= bitstream.has_slices or holed_packets.sum() <= max(2, _PADDED_SHARE * len(keys))
    if lost_on_opening and len(keys):
        if (first := _after_largest_step(pts_s[:_READ_AHEAD_PACKETS])) is not None:
            after_gap[first] = True
        else:
            ends_badly |= len(keys) < _READ_AHEAD_PACKETS
    before_gap = np.zeros(len(keys), bool)
    for number in np.flatnonzero(after_gap).tolist():  # the last frame before a gap stays on screen during it
        recent = np.arange(max(0, number - REORDER_FRAMES), max(1, number))
        before_gap[recent[pts_s[recent].argmax()]] = True
    flags = (keys, hidden_packets, partial, holed_packets, before_gap)
    return Headers(pts_s, dts_s, durations_s, columns[3], *flags, sizes, ends_badly, may_start_late)


def _after_largest_step(pts_s: np.ndarray) -> int | None:
    """The first packet after the largest step in time, if that leaves room for a frame."""
    ordered_s = np.sort(pts_s[np.isfinite(pts_s)])
    if len(ordered_s) < 2:
        return None
    steps_s = np.diff(ordered_s, prepend=0 if ordered_s[0] > 0.5 else ordered_s[0])
    return int((pts_s >= ordered_s[steps_s.argmax()]).argmax()) if steps_s.max() > 1.5 * np.median(steps_s) else None
