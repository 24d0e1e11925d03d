"""Decode the wanted frames of a video, and as little else as the codec allows."""

import importlib.util
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from vimem.video.container import decoder_for, opened, packets
from vimem.video.damage import Damage
from vimem.video.display import scaled, show
from vimem.video.frames import THUMBNAIL_SIZE
from vimem.video.media import Keep, Skimmed
from vimem.video.recovery import Render, intact_pictures
from vimem.video.scan import Video
from vimem.video.timestamps import REORDER_FRAMES

MAX_DECORD_BYTES = 50_000_000  # decord is handed the file's bytes, never its name
THREADED_PIXELS = 10_000_000  # each codec thread holds frames of its own, so large ones get fewer threads
NEVER_FLAG_FRAMES = ("hevc", "mjpeg", "prores", "dnxhd")  # so these decoders are asked to fail at any fault


class _OutOfOrderError(Exception):
    """The decoder gives the frames in another order than their timestamps do."""


def decode(
    video: Video,
    wanted: np.ndarray,
    damage: Damage,
    threads: int,
    on_progress: Callable[[], None],
    render: Render | None = None,
) -> Iterator[Any]:
    """The picture of each of the ascending timeline indices `wanted`, or None where it cannot be decoded cleanly.

    With `render`, what that makes of each frame takes the picture's place.
    """
    done, by_decord, render = 0, render is None and suits_decord(video), render or at_working_size(video)
    if not (video.holed.any() or video.before_gap.any()):
        arguments = (video, wanted, threads, on_progress)
        try:
            for picture in with_decord(*arguments) if by_decord else with_pyav(*arguments, render):
                yield picture
                done += 1
        except _OutOfOrderError:
            video = replace(video, timed=False)
    # The short cuts stop at the first doubt: some keyframes cannot start a decode, and some packets hold no frame of
    # their own. Decoding everything tells those apart from damage.
    if done < len(wanted):
        yield from intact_pictures(video, wanted[done:], damage, on_progress, render)


def at_working_size(video: Video) -> Render:
    scaler = VideoReformatter()
    return lambda _, frame: show(frame, video.size, scaler)


def skim(
    video: Video, keep: Keep, damage: Damage, threads: int, on_progress: Callable[[], None]
) -> Iterator[Skimmed | None]:
    picture_of, scaler = at_working_size(video), VideoReformatter()

    def render(index: int, frame: av.VideoFrame) -> Skimmed:
        small = scaled(frame, scaler, "rgb24", THUMBNAIL_SIZE, "AREA")
        return small, picture_of(index, frame) if keep(index, small) else None

    return decode(video, np.arange(len(video.timeline.times_s)), damage, threads, on_progress, render)


def suits_decord(video: Video) -> bool:
    """MediaEval's kind of file. decord is wrong about too many others, and cannot skip safely through a long one."""
    return (
        video.plain_vp8
        and len(video.timeline.windows()) == 1
        and video.path.stat().st_size <= MAX_DECORD_BYTES
        and importlib.util.find_spec("decord") is not None
    )


def with_decord(
    video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None]
) -> Iterator[Image.Image]:
    import decord

    width, height = video.size
    # A skip that would reach a keyframe becomes a seek, which can land elsewhere. So the frame before one is read.
    stops = np.union1d(wanted, video.starts[(video.starts > 0) & (video.starts <= wanted[-1])] - 1)
    position = 0
    with suppress(decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError, StopIteration):
        with video.path.open("rb") as file:
            reader = decord.VideoReader(file, width=width, height=height, num_threads=threads, fault_tol=0)
        for stop in stops.tolist():
            if stop > position:
                reader.skip_frames(stop - position)
            frame, position = reader.next(), stop + 1
            on_progress()
            if stop in wanted:
                yield Image.fromarray(frame.asnumpy())


def with_pyav(
    video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None], render: Render | None = None
) -> Iterator[Any]:
    render, waiting = render or at_working_size(video), deque(wanted.tolist())
    unconfirmed: deque[tuple[int, Any]] = deque()  # a frame that these are predicted from may yet prove corrupt
    last_rank = -1
    with suppress(av.FFmpegError):
        for rank, frame in _frames(video, wanted, threads, on_progress):
            if frame.is_corrupt or (waiting and rank > waiting[0]):
                return
            if rank <= last_rank:
                raise _OutOfOrderError
            last_rank = rank
            if waiting and rank == waiting[0]:
                unconfirmed.append((waiting.popleft(), render(rank, frame)))
            while unconfirmed and unconfirmed[0][0] + REORDER_FRAMES < rank:
                yield unconfirmed.popleft()[1]
        yield from (picture for _, picture in unconfirmed)


def _frames(
    video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None]
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames in the order shown, with their timeline indices: at least the `wanted` ones."""
    is_wanted = np.isin(video.ranks, wanted) if video.timed else video.ranks >= 0
    numbers = np.flatnonzero(is_wanted)
    # A packet is needed if it lies between a wanted one and that one's keyframe.
    begun, ended = (np.bincount(at, minlength=len(video.ranks) + 1) for at in (video.starts[numbers], numbers + 1))
    needed = (begun - ended).cumsum() > 0

    with opened(video.path) as container:
        source = container.streams[video.stream].codec_context
        assert isinstance(source, av.VideoCodecContext)
        threads = min(threads, max(2, THREADED_PIXELS // max(1, source.width * source.height)))
        strictness = "explode" if video.codec in NEVER_FLAG_FRAMES else "0"
        codec = decoder_for(container, video.stream, threads, err_detect=strictness)
        count = 0
        for number, packet in zip(range(numbers[-1] + 1), packets(container, video.stream), strict=False):
            on_progress()
            if not needed[number]:
                continue
            packet.pts = int(video.ranks[number])  # the decoder hands it on to the packet's frame
            if video.codec in ("h264", "hevc"):
                codec.skip_frame = "DEFAULT" if is_wanted[number] else "NONREF"
            frames = codec.decode(packet)
            if not needed[number + 1]:
                frames += codec.decode(None)
                codec.flush_buffers()
            for frame in frames:
                if frame.pts is not None and frame.pts >= 0:
                    yield frame.pts if video.timed else count, frame
                    count += 1
