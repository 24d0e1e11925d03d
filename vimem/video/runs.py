"""Decode runs of packets, each from a keyframe to the last frame that is wanted of it, and pass over the rest."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from itertools import chain, count, dropwhile, groupby, takewhile

import av
import numpy as np
from av.container import InputContainer

from vimem.video.container import decoder_for, opened, packets
from vimem.video.scan import Video

THREADED_PIXELS = 24_000_000  # each thread holds frames of its own, so large ones get fewer threads
SHORT_RUN_PACKETS, SHORT_RUN_FRAMES = 300, 6  # the most that a thread may hold, before and after decoding
NEVER_FLAG_FRAMES = ("hevc", "mjpeg", "prores", "dnxhd")  # so these decoders are asked to fail at any fault
SEEK_MARGIN_S = 2  # in a file with no index, a seek lands only about where it was sent

Run = Iterable[tuple[int, av.Packet]]  # with their numbers
Ranked = tuple[int, av.VideoFrame | None]  # an index in the timeline, with its frame if that is wanted or corrupt


def decode_runs(
    video: Video, wanted: np.ndarray, threads: int, on_progress: Callable[[], None], may_seek: bool
) -> Iterator[Ranked]:
    """Frames in the order shown: at least the `wanted` ones, unless a seek goes astray."""
    is_wanted = np.isin(video.ranks, wanted) if video.timed else video.ranks >= 0
    numbers = np.flatnonzero(is_wanted)
    # A packet is needed if it lies between a wanted one and that one's keyframe.
    begun, ended = (np.bincount(at, minlength=len(video.ranks) + 1) for at in (video.starts[numbers], numbers + 1))
    needed = (begun - ended).cumsum() > 0
    run_of, kept, counted = (~needed).cumsum(), set(wanted.tolist()), count()

    def needed_packets(container: InputContainer) -> Run:
        for number, packet in _numbered(container, video, int(needed.argmax()) * may_seek, numbers[-1] + 1):
            on_progress()
            if needed[number]:
                packet.pts = int(video.ranks[number])  # the decoder hands it on to the packet's frame
                yield number, packet

    def decoded(codec: av.VideoCodecContext, run: Run) -> Iterator[Ranked]:
        for number, packet in chain(run, [(-1, None)]):
            if packet is not None and video.codec in ("h264", "hevc"):
                codec.skip_frame = "DEFAULT" if is_wanted[number] else "NONREF"
            for frame in codec.decode(packet):
                if frame.pts is not None and frame.pts >= 0:
                    rank = frame.pts if video.timed else next(counted)
                    yield rank, frame if frame.is_corrupt or rank in kept else None
        codec.flush_buffers()

    with ExitStack() as stack:
        container = stack.enter_context(_reopened(video))
        source = container.streams[video.stream].codec_context
        assert isinstance(source, av.VideoCodecContext)
        threads = min(threads, max(2, THREADED_PIXELS // max(1, source.width * source.height)))
        strictness = "explode" if video.codec in NEVER_FLAG_FRAMES else "0"
        runs = (run for _, run in groupby(needed_packets(container), lambda numbered: run_of[numbered[0]]))
        lengths, frames = np.bincount(run_of[needed]), np.bincount(run_of[numbers])
        short = video.timed and lengths.max() <= SHORT_RUN_PACKETS and frames.max() <= SHORT_RUN_FRAMES
        if short and (threads_used := min(threads, int(np.count_nonzero(lengths)))) > 1:
            # A codec's own threads would stand idle at the end of each run, so each thread gets a codec.
            copies = [stack.enter_context(_reopened(video)) for _ in range(threads_used - 1)]
            codecs = [decoder_for(one, video.stream, err_detect=strictness) for one in (container, *copies)]
            yield from _side_by_side(decoded, codecs, runs)
        else:
            codec = decoder_for(container, video.stream, threads, err_detect=strictness)
            for run in runs:
                yield from decoded(codec, run)


def _reopened(video: Video) -> AbstractContextManager[InputContainer]:
    """Otherwise FFmpeg would decode the first frames of H.264, to learn what the scan has already found."""
    return opened(video.path, **({"skip_frame": "all"} if video.codec == "h264" else {}))


def _numbered(container: InputContainer, video: Video, first: int, end: int) -> Run:
    """The packets up to number `end`, from the keyframe `first` or before. A seek that goes astray ends them."""
    stream, first_s = container.streams[video.stream], video.pts_s[first]
    if not (first and stream.time_base and first_s - video.origin_s > 2 * SEEK_MARGIN_S):
        return zip(range(end), packets(container, video.stream), strict=False)
    container.seek(round((first_s - SEEK_MARGIN_S) / stream.time_base), stream=stream)
    pts = round(first_s / stream.time_base)
    found = dropwhile(lambda one: not one.is_keyframe or (one.pts or 0) < pts, packets(container, video.stream))
    numbered = zip(range(first, end), found, strict=False)
    return takewhile(
        lambda one: one[1].size == video.lengths_bytes[one[0]] and (one[0] > first or one[1].pts == pts), numbered
    )


def _side_by_side(
    decoded: Callable[[av.VideoCodecContext, Run], Iterator[Ranked]],
    codecs: list[av.VideoCodecContext],
    runs: Iterator[Run],
) -> Iterator[Ranked]:
    """Each run's frames, in order."""
    own, unused, pending = threading.local(), list(codecs), deque[Future[list[Ranked]]]()
    with ThreadPoolExecutor(len(codecs), initializer=lambda: setattr(own, "codec", unused.pop())) as pool:
        for run in runs:
            pending.append(pool.submit(lambda held: list(decoded(own.codec, held)), list(run)))
            if len(pending) > len(codecs):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
