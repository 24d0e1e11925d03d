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

from vimem.video.damage import Damage
from vimem.video.display import scaled, show
from vimem.video.frames import THUMBNAIL_SIZE
from vimem.video.media import Keep, Skimmed
from vimem.video.recovery import Render, intact_pictures
from vimem.video.runs import decode_runs
from vimem.video.scan import Video
from vimem.video.timestamps import REORDER_FRAMES

MAX_DECORD_BYTES = 50_000_000  # decord is handed the file's bytes, never its name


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
    done = 0
    try:
        for picture in _quickly(video, wanted, threads, on_progress, render):
            yield picture
            done += 1
    except _OutOfOrderError:
        video = replace(video, timed=False)
    # The short cuts stop at the first doubt: some keyframes cannot start a decode, and some packets hold no frame of
    # their own. Decoding everything tells those apart from damage.
    if done < len(wanted):
        yield from intact_pictures(video, wanted[done:], damage, on_progress, render or at_working_size(video))


def seek(video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None]) -> Iterator[Image.Image]:
    with suppress(_OutOfOrderError):
        yield from _quickly(video, wanted, threads, on_progress, may_seek=True)


def _quickly(
    video: Video,
    wanted: np.ndarray,
    threads: int,
    on_progress: Callable[[], None],
    render: Render | None = None,
    may_seek: bool = False,
) -> Iterator[Any]:
    if video.holed.any() or video.before_gap.any():
        return iter(())
    if render is None and suits_decord(video):
        return with_decord(video, wanted, threads, on_progress)
    return with_pyav(video, wanted, threads, on_progress, render, may_seek)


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
    video: Video,
    wanted: np.ndarray,
    threads: int,
    on_progress: Callable[[], None],
    render: Render | None = None,
    may_seek: bool = False,
) -> Iterator[Any]:
    render, waiting = render or at_working_size(video), deque(wanted.tolist())
    unconfirmed: deque[tuple[int, Any]] = deque()  # a frame that these are predicted from may yet prove corrupt
    last_rank = -1
    with suppress(av.FFmpegError):
        for rank, frame in decode_runs(video, wanted, threads, on_progress, may_seek):
            if (frame and frame.is_corrupt) or (waiting and rank > waiting[0]):
                return
            if rank <= last_rank:
                raise _OutOfOrderError
            last_rank = rank
            if frame and waiting and rank == waiting[0]:
                unconfirmed.append((waiting.popleft(), render(rank, frame)))
            while unconfirmed and unconfirmed[0][0] + REORDER_FRAMES < rank:
                yield unconfirmed.popleft()[1]
        yield from (picture for _, picture in unconfirmed)
