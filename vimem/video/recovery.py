"""Decode every frame of a video that may be damaged, and tell the intact frames from the rest.

A decoder conceals what it cannot decode, and flags at most that frame. Every frame that is predicted from it is wrong
too, so a frame is intact only if nothing since its keyframe was damaged.
"""

import re
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType

from vimem.video.bitstream import Bitstream
from vimem.video.container import decoder_for, logged, opened, packets
from vimem.video.damage import Damage
from vimem.video.scan import Video
from vimem.video.timestamps import REORDER_FRAMES

MAX_HELD_FRAMES = 2  # packets in a row that may give no frame, as a second field does

Render = Callable[[int, av.VideoFrame], Any]  # makes a picture of a frame, given its index in the timeline

# What the decoders of Motion JPEG, ProRes, DNxHD and HEVC log, as their only sign of an unfinished picture.
_UNFINISHED = re.compile(r"error y=|tex damaged|invalid plane data size|undecodable NALU: [12]?\d\b")


@dataclass(frozen=True)
class _Shown:
    rank: int
    packets: tuple[int, ...]  # its own, and that of the frame that it repeats; none if there is nothing to show
    keyframe: int  # the first packet that it may depend on
    picture: Any  # only where it is wanted


class _Faults:
    """The damaged packets."""

    def __init__(self) -> None:
        self._all: set[int] = set()
        self._referenced: list[int] = []  # those that other frames may be predicted from, ascending

    def add(self, packet: int, disposable: bool) -> None:
        self._all.add(packet)
        if not disposable:
            insort(self._referenced, packet)

    def spare(self, shown: _Shown) -> bool:
        if not shown.packets or not self._all.isdisjoint(shown.packets):
            return False
        return bisect_left(self._referenced, shown.keyframe) >= bisect_left(self._referenced, max(shown.packets))


def intact_pictures(
    video: Video, wanted: np.ndarray, damage: Damage, on_progress: Callable[[], None], render: Render
) -> Iterator[Any]:
    """The picture of each of the ascending timeline indices `wanted`, or None where it is not intact."""
    faults, is_wanted = _Faults(), set(wanted.tolist())
    unjudged: deque[_Shown] = deque()
    for shown in chain(_every_rank(video, is_wanted, _every_frame(video, faults, on_progress), render), [None]):
        unjudged.extend([shown] if shown else [])
        while len(unjudged) > (REORDER_FRAMES if shown else 0):
            oldest = unjudged.popleft()
            if not (intact := faults.spare(oldest)):
                damage.add(oldest.rank)
            if oldest.rank in is_wanted:
                yield oldest.picture if intact else None


def _every_rank(video: Video, wanted: set[int], frames: Iterator[av.VideoFrame], render: Render) -> Iterator[_Shown]:
    """What is on screen at each index of the timeline. A packet that gives no frame repeats the one before."""
    packet_of = video.shown_packets.tolist()
    most_held = np.inf if video.codec == "mpeg4" else MAX_HELD_FRAMES  # MPEG-4 may mark any frame as a repeat
    keyframe = last_key = 0
    held_rank, held = -1, None

    def shown(rank: int, packet: int, frame: av.VideoFrame | None) -> _Shown:
        if frame is None:
            return _Shown(rank, (), keyframe, None)
        picture = render(rank, frame) if rank in wanted else None
        return _Shown(rank, (packet, frame.pts or 0), keyframe, picture)

    def repeats(until: int, frame: av.VideoFrame | None) -> Iterator[_Shown]:
        for rank in range(held_rank + 1, until):
            yield shown(rank, packet_of[rank], frame if rank - held_rank <= most_held else None)

    for frame in frames:
        packet = frame.pts or 0
        is_key = frame.key_frame or video.starts[packet] == packet
        rank = int(video.ranks[packet])
        if rank >= 0 and not video.timed:  # frames are counted, and a keyframe makes up for any that were lost
            rank = max(held_rank + 1, rank if is_key else 0)
        if held_rank < rank < len(packet_of):
            yield from repeats(rank, held or frame)
        if is_key:  # with gradual refresh, a keyframe is a predicted frame at which one whole refresh has ended
            keyframe, last_key = last_key if frame.pict_type == PictureType.P else packet, packet
        if held_rank < rank < len(packet_of):
            yield shown(rank, packet, frame)
            held_rank, held = rank, frame
    yield from repeats(len(packet_of), held)


def _every_frame(video: Video, faults: _Faults, on_progress: Callable[[], None]) -> Iterator[av.VideoFrame]:
    """Frames in the order shown, each with its packet's number as `pts`. One thread ties each fault to its packet."""
    # In older codecs, nothing is predicted from a B-frame. H.264 and HEVC say so in each packet.
    disposable = (video.ranks >= 0) & (video.ranks < np.maximum.accumulate(video.ranks))
    # Frames that follow the first keyframe and would be shown before it lack their references, and nothing needs them.
    first_shown = np.flatnonzero(video.ranks >= 0)[:2]
    leading = range(first_shown[0] + 1, first_shown[-1])

    def checked(frames: list[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        for frame in frames:
            if frame.pts is not None:
                if frame.is_corrupt:
                    faults.add(frame.pts, disposable[frame.pts])
                yield frame

    with opened(video.path) as container:
        codec = decoder_for(container, video.stream)
        bitstream = Bitstream(codec)
        for number, packet in zip(range(len(video.ranks)), packets(container, video.stream), strict=False):
            on_progress()
            if number < video.starts[0]:
                continue
            packet.pts = number
            if number in leading:
                disposable[number] = True
            elif bitstream.has_slices:
                disposable[number] = bitstream.is_disposable(bytes(packet))
            with logged() as messages:
                try:
                    frames, failed = codec.decode(packet), False
                except av.FFmpegError:
                    frames, failed = [], True
            if failed and not (disposable[number] or video.holed[number]):
                faults.add(number - 1, disposable[number - 1])  # the damage may begin unnoticed at its end
            if video.before_gap[number]:
                faults.add(number, disposable=False)
            elif failed or video.holed[number] or any(_UNFINISHED.search(text) for _, _, text in messages):
                faults.add(number, disposable[number])
            yield from checked(frames)
        with suppress(av.FFmpegError):
            yield from checked(codec.decode(None))
