"""Open a video file safely, pick its stream, and learn from its packets when each frame is shown."""

import re
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from vimem.errors import ClipError
from vimem.video.picture import working_size
from vimem.video.timeline import DEFAULT_FRAME_S, Timeline
from vimem.video.truncation import bytes_at, ends_early

MAX_FRAME_PIXELS = 40_000_000  # 8K is 33 million
_TOO_LARGE = f"too large: the limit for a frame of video is {MAX_FRAME_PIXELS // 10**6} million pixels"
_NO_FRAME = "its video stream holds no readable frame"

# None of these follows a reference to another file, as playlists, concat scripts and image patterns do.
_VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,apng,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mpegvideo"
_SOUND_FORMATS = "mp3,wav,flac,aac"  # opened only to say that they hold no video
_LOST_ITS_PLACE = re.compile(r"at pos\b|[Ee]lement at|Packet mismatch|invalid block label")  # Matroska, FLV, GIF
_MATROSKA_TURN = re.compile(rb"\x76[\x73\x75][\x84\x88]")  # a ProjectionPoseYaw or Roll element
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_VP8_KEYFRAME = b"\x9d\x01\x2a"
_PROGRESSIVE = 1  # in FFmpeg's AVFieldOrder, where 0 is unknown
_CLOCK_JUMP_S = 10.0  # as in ffmpeg: in a broadcast stream, a longer step is a new clock and not a pause


@dataclass(frozen=True)
class Video:
    """What is known of a video before any of it is decoded. Packets are in the file's order."""

    path: Path
    stream: int
    codec: str
    size: tuple[int, int]  # the working (width, height), before any rotation
    timeline: Timeline
    ranks: np.ndarray  # (packets,) each one's index in the timeline, or -1 if it shows no frame
    starts: np.ndarray  # (packets,) the keyframe packet from which each one can be decoded
    timed: bool  # False if only decoding every frame reveals their order
    plain_vp8: bool  # WebM with a complete header and one upright stream of VP8, of one size, with no hidden frames


@dataclass(frozen=True)
class _Headers:
    """Of a stream's packets, each array (packets,). A missing time is NaN."""

    pts_s: np.ndarray
    dts_s: np.ndarray
    durations_s: np.ndarray
    keys: np.ndarray
    hidden: np.ndarray  # decoded but not shown
    partial: np.ndarray
    sizes: set[tuple[int, int]]  # every (width, height) that is known without decoding


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    options = {
        "format_whitelist": f"{_VIDEO_FORMATS},{_SOUND_FORMATS}",
        "protocol_whitelist": "file",
        "max_pixels": str(MAX_FRAME_PIXELS),
    }
    with av.open(f"file:{path.absolute()}", options=options, **_ANY_METADATA) as container:
        yield container


def packets(container: InputContainer, stream: int) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(container.streams[stream]) if packet.size)


def scan(path: Path, on_progress: Callable[[], None]) -> Video:
    """Read every packet's header. A file's own duration and frame count are too often wrong."""
    with _complaints() as complaints:
        try:
            with opened(path) as container:
                if any("exceeds specified max pixel count" in text for _, _, text in complaints):
                    raise ClipError(_TOO_LARGE)
                stream = _pick_stream(container)
                headers = _read_headers(container, stream, on_progress)
                demuxer_said = " ".join(text for _, source, text in complaints if source == container.format.name)
                _check(path, stream, headers, demuxer_said)
                return _describe(path, container, stream, headers)
        except av.FFmpegError as error:
            said = " ".join(text for _, _, text in complaints)
            if "moov atom not found" in said and b"ftyp" in bytes_at(path, 0, 12):
                raise ClipError("the file is cut short or damaged: its index is missing") from error
            if "not on whitelist" in said:
                raise ClipError("not a video or an image in a format that is read") from error
            raise ClipError("not a video or an image, or its header is damaged or cut short") from error


@contextmanager
def _complaints() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg's error messages, as (level, source, text). Some faults are reported in no other way."""
    level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as complaints:
            yield complaints
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip_repeated)


def _pick_stream(container: InputContainer) -> av.VideoStream:
    """As the ffmpeg command does: the largest, with a lead of 5 million pixels for one marked as the default."""

    def merit(stream: av.VideoStream) -> tuple[bool, int]:
        if stream.codec_context is None:
            return False, -1
        moves = stream.frames != 1  # a single frame beside a video is its poster
        return moves, stream.codec_context.width * stream.codec_context.height + 5_000_000 * bool(
            stream.disposition & Disposition.default
        )

    if container.metadata.get("major_brand") in ("heic", "heix", "mif1"):  # its streams are tiles of one picture
        raise ClipError("a HEIC image, which is not read: convert it to JPEG")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise ClipError("no video stream: the file holds audio only" if container.streams.audio else "no video stream")
    stream = max(streams, key=merit)
    if stream.codec_context is None:
        raise ClipError("its video is in a codec that FFmpeg cannot decode")
    return stream


def _read_headers(container: InputContainer, stream: av.VideoStream, on_progress: Callable[[], None]) -> _Headers:
    table, sizes = array("d"), {(stream.codec_context.width, stream.codec_context.height)}
    for packet in packets(container, stream.index):
        on_progress()
        hidden = packet.is_discard
        if stream.codec_context.name == "vp8":
            header = memoryview(packet)  # RFC 6386, section 9.1
            hidden |= not header[0] & 0x10
            if not header[0] & 1:
                if len(header) < 10 or header[3:6] != _VP8_KEYFRAME:
                    raise ClipError("the video is damaged: a keyframe has no valid header")
                width, height = struct.unpack_from("<HH", header, 6)
                sizes.add((width & 0x3FFF, height & 0x3FFF))
        pts, dts = (np.nan if stamp is None else stamp for stamp in (packet.pts, packet.dts))
        table.extend((pts, dts, packet.duration or 0, packet.is_keyframe, hidden, packet.is_corrupt))
    columns = np.frombuffer(table).reshape(-1, 6).T
    pts_s, dts_s, durations_s = columns[:3] * float(stream.time_base or 0)
    return _Headers(pts_s, dts_s, durations_s, columns[3] > 0, columns[4] > 0, columns[5] > 0, sizes)


def _check(path: Path, stream: av.VideoStream, headers: _Headers, demuxer_said: str) -> None:
    if any(width * height > MAX_FRAME_PIXELS for width, height in headers.sizes):
        raise ClipError(_TOO_LARGE)
    if headers.partial[-3:].any() or ends_early(path, stream) or "File ended prematurely" in demuxer_said:
        raise ClipError("the file is cut short")
    # A broadcast stream also flags packets where two recordings were joined, which is just before a keyframe.
    lost = any(not headers.keys[number : number + 3].any() for number in np.flatnonzero(headers.partial))
    if lost or _LOST_ITS_PLACE.search(demuxer_said):
        raise ClipError("the file is damaged: part of it is missing or cannot be parsed")
    if not len(headers.keys) or not stream.codec_context.width or not stream.codec_context.height:
        raise ClipError(_NO_FRAME)


def _describe(path: Path, container: InputContainer, stream: av.VideoStream, headers: _Headers) -> Video:
    codec = stream.codec_context
    pts_s, durations_s = headers.pts_s, headers.durations_s
    if av.format.Flags.ts_discont in av.format.Flags(container.format.flags):
        pts_s = pts_s + _clock_corrections_s(headers.dts_s)
    # Second fields often have no time of their own. If frames lack one, they are counted at the stream's rate.
    stamps = pts_s[np.isfinite(pts_s)]
    interlaced = codec.field_order > _PROGRESSIVE
    timed = 3 * len(np.unique(stamps)) >= len(pts_s) and (interlaced or not np.isnan(pts_s[:-3]).any())
    if not timed:
        durations_s = np.full(len(pts_s), 1 / float(stream.guessed_rate or 1 / DEFAULT_FRAME_S))
        pts_s = np.arange(len(pts_s)) * durations_s
    elif container.format.name == "avi" and codec.has_b_frames:
        timed, pts_s = False, headers.dts_s  # AVI stores no display times, and the demuxer's guesses can be wrong
    timeline, ranks, starts = _order(pts_s, durations_s, headers.keys, headers.hidden)

    plain_vp8 = (
        (container.format.name, codec.name) == ("matroska,webm", "vp8")
        and bool(container.duration and stream.average_rate)
        and len(container.streams.video) == len(headers.sizes) == 1
        and not _MATROSKA_TURN.search(bytes_at(path, 0, 8192))
        and timed
        and np.array_equal(ranks, np.arange(len(ranks)))
    )
    size = working_size(
        stream.codec_context.width * float(stream.sample_aspect_ratio or 1), stream.codec_context.height
    )
    return Video(path, stream.index, codec.name, size, timeline, ranks, starts, timed, plain_vp8)


def _clock_corrections_s(dts_s: np.ndarray) -> np.ndarray:
    """What to add to each packet's time so that recordings that were joined follow one another."""
    known = np.flatnonzero(np.isfinite(dts_s))
    steps_s, corrections_s = np.diff(dts_s[known]), np.zeros(len(dts_s))
    jumps = (steps_s < -0.1) | (steps_s > _CLOCK_JUMP_S)
    if jumps.any() and not jumps.all():
        corrections_s[known[1:][jumps]] = np.median(steps_s[~jumps]) - steps_s[jumps]
    return corrections_s.cumsum()


def _order(
    pts_s: np.ndarray, durations_s: np.ndarray, keys: np.ndarray, hidden: np.ndarray
) -> tuple[Timeline, np.ndarray, np.ndarray]:
    """The timeline, and each packet's rank and start."""
    keyframes = np.flatnonzero(keys) if keys.any() else np.array([0])
    # A frame that is stored after a keyframe but shown before it needs the keyframe before that one.
    group = np.searchsorted(keyframes, np.arange(len(pts_s)), side="right") - 1
    group -= pts_s < pts_s[keyframes[group]]
    shown = np.flatnonzero((group >= 0) & ~hidden & np.isfinite(pts_s))
    if not len(shown):
        raise ClipError(_NO_FRAME)
    shown = shown[np.argsort(pts_s[shown], kind="stable")]
    ranks = np.full(len(pts_s), -1)
    ranks[shown] = np.arange(len(shown))
    times_s = pts_s[shown] - pts_s[shown[0]]
    last_s = durations_s[shown[-1]]
    if last_s <= 0:
        last_s = times_s[-1] / (len(shown) - 1) if times_s[-1] else DEFAULT_FRAME_S
    return Timeline(times_s, float(times_s[-1] + last_s)), ranks, keyframes[np.maximum(group, 0)]
