"""Decode the wanted frames of a video, and as little else as the codec allows."""

import importlib.util
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from vimem.errors import ClipError
from vimem.video.container import MAX_FRAME_PIXELS, Video, opened, packets
from vimem.video.display import show

MAX_DECORD_BYTES = 50_000_000  # decord is handed the file's bytes, never its name
THREADED_PIXELS = 10_000_000  # each codec thread holds frames of its own, so large ones get fewer threads
MAX_HELD_FRAMES = 2  # packets in a row that may give no frame, as a second field does


def decode(video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None]) -> Iterator[Image.Image]:
    """The picture of each of the ascending timeline indices `wanted`."""
    return (with_decord if suits_decord(video) else with_pyav)(video, wanted, threads, on_progress)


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
    try:
        with video.path.open("rb") as file:
            reader = decord.VideoReader(file, width=width, height=height, num_threads=threads, fault_tol=0)
        for stop in stops.tolist():
            if stop > position:
                reader.skip_frames(stop - position)
            frame, position = reader.next(), stop + 1
            on_progress()
            if stop in wanted:
                yield Image.fromarray(frame.asnumpy())
    except (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError, StopIteration) as error:
        raise _damaged(video, position) from error


def with_pyav(video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None]) -> Iterator[Image.Image]:
    scaler, waiting = VideoReformatter(), deque(wanted.tolist())
    if video.timed:
        with suppress(av.FFmpegError):
            for rank, frame in _frames(video, wanted, threads, on_progress):
                if frame.is_corrupt or rank > waiting[0]:
                    break
                if rank == waiting[0]:
                    yield show(frame, video.size, scaler)
                    waiting.popleft()
                    if not waiting:
                        return

    # The short cuts lost a frame: some keyframes cannot start a decode, and some packets hold no frame of their own.
    # Decoding everything tells those apart from damage.
    most_held = np.inf if video.codec == "mpeg4" else MAX_HELD_FRAMES  # MPEG-4 may mark any frame as a repeat
    held_rank, held = -1, None
    try:
        for rank, frame in _frames(video, None, threads, on_progress):
            while waiting and waiting[0] < rank:
                if waiting.popleft() - held_rank > most_held:
                    raise _damaged(video, held_rank + 1)
                yield show(held or frame, video.size, scaler)
            if not waiting:
                return
            if frame.is_corrupt:
                raise _damaged(video, rank)
            held_rank, held = rank, frame
        for index in waiting:
            if held is None or index - held_rank > most_held:
                raise _damaged(video, held_rank + 1)
            yield show(held, video.size, scaler)
    except av.FFmpegError as error:
        raise _damaged(video, held_rank + 1) from error


def _frames(
    video: Video, wanted: np.ndarray | None, threads: int, on_progress: Callable[[], None]
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames in the order shown, with their timeline indices: at least the `wanted` ones, or all for None."""
    is_wanted = np.ones(len(video.ranks), bool) if wanted is None else np.isin(video.ranks, wanted)
    needed = np.zeros(len(video.ranks) + 1, bool)
    for number in np.flatnonzero(is_wanted).tolist():
        needed[video.starts[number] : number + 1] = True

    with opened(video.path) as container:
        codec = container.streams[video.stream].codec_context
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_type = "AUTO"
        codec.thread_count = min(threads, max(2, THREADED_PIXELS // (codec.width * codec.height)))
        codec.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        count = 0
        for number, packet in zip(range(len(video.ranks)), packets(container, video.stream), strict=False):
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


def _damaged(video: Video, index: int) -> ClipError:
    times_s = video.timeline.times_s
    return ClipError(
        f"the video is damaged or cut short: decoding fails after {times_s[min(index, len(times_s) - 1)]:.1f} s"
    )
