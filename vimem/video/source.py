"""What an editing program needs to know of a file."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av

from vimem.errors import ClipError
from vimem.video.container import opened, pick_stream
from vimem.video.suffixes import IMAGE_SUFFIXES
from vimem.video.timecode import Timecode, usual_rate

STILL_RATE = Fraction(24)


@dataclass(frozen=True)
class SourceFile:
    path: Path
    timecode: Timecode
    is_video: bool = False
    length_s: float = 0.0  # as its header says
    size: tuple[int, int] = (1920, 1080)  # (width, height)
    sound_channels: int = 0


def describe(path: Path) -> SourceFile:
    """From the header alone. An image has none of this to give."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return SourceFile(path, Timecode(STILL_RATE))
    try:
        with opened(path, skip_frame="all") as container:
            stream = pick_stream(container)
            rates = [rate for rate in (stream.guessed_rate, stream.average_rate) if rate and rate <= 300]
            tags = [stream.metadata, container.metadata, *(one.metadata for one in container.streams)]
            start = next((text for some in tags for key, text in some.items() if key.lower() == "timecode"), None)
            sounds = [one.codec_context for one in container.streams.audio if one.codec_context]
            return SourceFile(
                path,
                Timecode.starting_at(
                    start, usual_rate(Fraction(rates[0].numerator, rates[0].denominator)) if rates else STILL_RATE
                ),
                is_video=True,
                length_s=(container.duration or 0) / av.time_base,
                size=(stream.codec_context.width, stream.codec_context.height),
                sound_channels=sounds[0].channels if sounds else 0,
            )
    except (av.FFmpegError, ClipError):
        return SourceFile(path, Timecode(STILL_RATE))
