"""Learn from a video's packets, before decoding them, when each frame is shown and where the file is broken."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from vimem.errors import ClipError
from vimem.video.container import (
    MAX_FRAME_PIXELS,
    decoder_for,
    has_alpha_layer,
    logged,
    opened,
    packets,
    pick_stream,
)
from vimem.video.frames import LONGEST_CLIP_S
from vimem.video.headers import Headers, read_headers
from vimem.video.picture import working_size
from vimem.video.timeline import DEFAULT_FRAME_S, Timeline
from vimem.video.timestamps import display_order, without_clock_jumps
from vimem.video.truncation import bytes_at, declared_length_s, ends_early

_TOO_LARGE = f"too large: the limit for a frame of video is {MAX_FRAME_PIXELS // 10**6} million pixels"
_NO_FRAME = "its video stream holds no readable frame"
_MATROSKA_TURN = re.compile(rb"\x76[\x73\x75][\x84\x88]")  # a ProjectionPoseYaw or Roll element
_NEVER_FLAG_THE_END = ("mpegts", "gif", "asf")  # demuxers that hand on part of a packet as if it were whole
_DUE_KEYFRAME_WEIGHT = 0.3  # one that comes at the longest interval was due in any case, and is no sign of a cut
_PROGRESSIVE = 1  # in FFmpeg's AVFieldOrder, where 0 is unknown


@dataclass(frozen=True)
class Video:
    """Packets are in the file's order."""

    path: Path
    stream: int
    codec: str
    size: tuple[int, int]  # the working (width, height), before any rotation
    timeline: Timeline
    origin_s: float  # when the first frame appears, on the clock that the file's sound shares
    ranks: np.ndarray  # (packets,) each one's index in the timeline, or -1 if it shows no frame
    starts: np.ndarray  # (packets,) the keyframe packet from which each one can be decoded
    novelty: np.ndarray  # (frames,) see Media
    steady: bool  # see Media
    keyframes: np.ndarray | None  # see Media
    pts_s: np.ndarray  # (packets,) as the file gives them
    lengths_bytes: np.ndarray  # (packets,)
    shown_packets: np.ndarray  # (frames,) the number of each one's packet
    holed: np.ndarray  # (packets,) those with bytes that are known to be wrong
    before_gap: np.ndarray  # (packets,) those after which data was lost
    timed: bool  # False if only decoding every frame reveals their order
    cut_short: bool
    length_s: float  # what a file that lacks data says that it lasts, or else the timeline's length
    plain_vp8: bool  # WebM with a complete header and one upright stream of VP8, of one size, with no hidden frames


def scan(path: Path, on_progress: Callable[[], None]) -> Video:
    """Read every packet's header. A file's own duration and frame count are too often wrong."""
    with logged() as messages:
        try:
            with opened(path) as container:
                if any("exceeds specified max pixel count" in text for _, _, text in messages):
                    raise ClipError(_TOO_LARGE)
                stream = pick_stream(container)
                return _describe(path, stream, read_headers(container, stream, messages, on_progress), on_progress)
        except av.FFmpegError as error:
            said = " ".join(text for _, _, text in messages)
            if "moov atom not found" in said and b"ftyp" in bytes_at(path, 0, 12):
                raise ClipError("the file is cut short or damaged: its index is missing") from error
            if "not on whitelist" in said:
                raise ClipError("not a video or an image in a format that is read") from error
            raise ClipError("not a video or an image, or its header is damaged or cut short") from error


def _describe(path: Path, stream: av.VideoStream, headers: Headers, on_progress: Callable[[], None]) -> Video:
    if any(width * height > MAX_FRAME_PIXELS for width, height in headers.sizes):
        raise ClipError(_TOO_LARGE)
    if not len(headers.keys):
        raise ClipError(_NO_FRAME)
    container, codec = stream.container, stream.codec_context
    pts_s, durations_s, timed = _times(stream, headers)
    width, height = codec.width, codec.height
    hidden, partial, before_gap = headers.hidden.copy(), headers.partial.copy(), headers.before_gap.copy()

    # A parser between the demuxer and us can move the flag of the last packet to one or two before it.
    cut_short = bool(partial[-3:].any() or headers.ends_badly or ends_early(path, stream))
    if cut_short and (partial[-3:].any() or container.format.name in _NEVER_FLAG_THE_END):
        hidden[-1], partial[-3:] = True, False  # what there is of the last frame
    # A broadcast stream also flags packets where two recordings were joined, usually two before a keyframe. Nearer to
    # one, the decoder is left to tell a join from a loss, but that of HEVC cannot.
    nearest_key = 2 if codec.name == "hevc" else 0
    for number in np.flatnonzero(partial):
        before_gap[number : number + 2] |= not headers.keys[number + nearest_key : number + 3].any()
    if headers.may_start_late and (first := _first_frame(path, stream.index, headers, on_progress)):
        hidden |= pts_s < pts_s[first.pts or 0]
        width, height = width or first.width, height or first.height

    if not (width and height and (order := display_order(pts_s, durations_s, headers.keys, hidden))):
        raise ClipError(_NO_FRAME)
    timeline, ranks, starts = order
    before_gap[: starts[0]] = False
    declared_s = declared_length_s(path, stream) if cut_short or before_gap.any() else 0.0
    cut_short &= not 0 < declared_s < timeline.end_s + 0.005  # where only an index or the like is missing
    plain_vp8 = (
        (container.format.name, codec.name) == ("matroska,webm", "vp8")
        and bool(container.duration and stream.average_rate)  # type: ignore[attr-defined]
        and len(container.streams.video) == len(headers.sizes) == 1
        and not (cut_short or has_alpha_layer(stream) or _MATROSKA_TURN.search(bytes_at(path, 0, 8192)))
        and timed
        and np.array_equal(ranks, np.arange(len(ranks)))
    )
    shown = np.argsort(ranks)[np.count_nonzero(ranks < 0) :]
    lengths_bytes, keys = headers.lengths_bytes[shown], np.flatnonzero(headers.keys[shown])
    longest_gap_s = np.diff(timeline.times_s[keys], prepend=0, append=timeline.end_s).max()
    return Video(
        path=path,
        stream=stream.index,
        codec=codec.name,
        size=working_size(width * float(stream.sample_aspect_ratio or 1), height),
        timeline=timeline,
        origin_s=float(np.nan_to_num(headers.pts_s[ranks.tolist().index(0)])),
        ranks=ranks,
        starts=starts,
        novelty=_novelty(lengths_bytes, keys),
        steady=len(set(np.diff(keys).tolist())) <= 1,
        keyframes=keys if timed and len(keys) < len(shown) and longest_gap_s <= LONGEST_CLIP_S else None,
        pts_s=headers.pts_s,
        lengths_bytes=headers.lengths_bytes,
        shown_packets=shown,
        holed=headers.holed,
        before_gap=before_gap,
        timed=timed,
        cut_short=cut_short,
        length_s=max(timeline.end_s, declared_s),
        plain_vp8=plain_vp8,
    )


def _novelty(lengths: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The first frame of a shot cannot be predicted from those before it, so its packet is large."""
    if len(keys) == len(lengths):  # none is predicted, so it is the change in size that tells
        return np.abs(np.diff(lengths, prepend=lengths[0]))
    gaps = np.diff(keys)
    lengths[keys[1:][gaps == gaps.max(initial=0)]] *= _DUE_KEYFRAME_WEIGHT
    return lengths


def _times(stream: av.VideoStream, headers: Headers) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each packet's display time and duration, and whether those times belong to the packets' own frames."""
    codec, container_format, pts_s = stream.codec_context, stream.container.format, headers.pts_s
    if av.format.Flags.ts_discont in av.format.Flags(container_format.flags):
        pts_s = without_clock_jumps(pts_s, headers.dts_s)
    # Second fields often have no time of their own. If frames lack one, they are counted at the stream's rate.
    stamps = pts_s[np.isfinite(pts_s)]
    interlaced = codec.field_order > _PROGRESSIVE
    if 3 * len(np.unique(stamps)) < len(pts_s) or (not interlaced and np.isnan(pts_s[:-3]).any()):
        durations_s = np.full(len(pts_s), 1 / float(stream.guessed_rate or 1 / DEFAULT_FRAME_S))
        return np.arange(len(pts_s)) * durations_s, durations_s, False
    if container_format.name == "avi" and codec.has_b_frames:  # AVI stores no display times, and guesses can be wrong
        return headers.dts_s, headers.durations_s, False
    # If the codec may reorder frames and the times show none of it, they may be decoding times under another name.
    may_reorder = codec.name in ("h264", "hevc") and codec.has_b_frames  # older codecs claim this even without B-frames
    return pts_s, headers.durations_s, not (may_reorder and (np.diff(stamps) >= 0).all())


def _first_frame(path: Path, stream: int, headers: Headers, on_progress: Callable[[], None]) -> av.VideoFrame | None:
    """The first that the decoder gives from the first keyframe on, with its packet's number as `pts`."""
    with opened(path) as container, suppress(av.FFmpegError):  # damage is for the decoding proper to deal with
        codec, start = decoder_for(container, stream), headers.keys.argmax()
        for number, packet in enumerate(packets(container, stream)):
            on_progress()
            packet.pts = number
            if number >= start and (frames := codec.decode(packet)):
                return frames[0]
    return None
