"""Open a video file safely with FFmpeg, and pick its stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from vimem.errors import ClipError

MAX_FRAME_PIXELS = 40_000_000  # 8K is 33 million

# None of these follows a reference to another file, as playlists, concat scripts and image patterns do.
_VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,apng,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mpegvideo"
_VIDEO_FORMATS += ",mjpeg,rm,wtv,gxf,dhav,obu,av1,vvc"
_SOUND_FORMATS = "mp3,wav,flac,aac"  # opened only to say that they hold no video
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told not to.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore a WebM's alpha layer

Messages = list[tuple[int, str, str]]  # (level, source, text)


@contextmanager
def opened(path: Path, **more_options: str) -> Iterator[InputContainer]:
    options = {
        "format_whitelist": f"{_VIDEO_FORMATS},{_SOUND_FORMATS}",
        "protocol_whitelist": "file",
        "max_pixels": str(MAX_FRAME_PIXELS),
    }
    with av.open(f"file:{path.absolute()}", options=options | more_options, **_ANY_METADATA) as container:
        yield container


def pick_stream(container: InputContainer) -> av.VideoStream:
    """As the ffmpeg command does: the largest, with 5 million pixels added for one marked as the default."""

    def merit(stream: av.VideoStream) -> tuple[bool, int]:
        if (codec := stream.codec_context) is None:
            return False, -1
        moves = stream.frames != 1  # a single frame beside a video is its poster
        return moves, codec.width * codec.height + 5_000_000 * bool(stream.disposition & Disposition.default)

    if container.metadata.get("major_brand") in ("heic", "heix", "mif1"):  # its streams are tiles of one picture
        raise ClipError("the HEIC image is cut short or damaged")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise ClipError("no video stream: the file holds audio only" if container.streams.audio else "no video stream")
    stream = max(streams, key=merit)
    if stream.codec_context is None:
        raise ClipError("its video is in a codec that FFmpeg cannot decode")
    return stream


def packets(container: InputContainer, stream: int) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(container.streams[stream]) if packet.size)


def has_alpha_layer(stream: av.VideoStream) -> bool:
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    return stream.codec_context.name in _ALPHA_DECODERS and tags.get("alpha_mode") == "1"


def decoder_for(container: InputContainer, stream: int, threads: int = 1, **options: str) -> av.VideoCodecContext:
    chosen = container.streams[stream]
    assert isinstance(chosen, av.VideoStream)
    codec = chosen.codec_context
    if has_alpha_layer(chosen):
        codec = av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")  # type: ignore[assignment]
        for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(codec, tag, getattr(chosen.codec_context, tag))
    codec.thread_type, codec.thread_count = "AUTO", threads
    codec.options = {"max_pixels": str(MAX_FRAME_PIXELS), **options}
    return codec


@contextmanager
def logged() -> Iterator[Messages]:
    """What FFmpeg logs on this thread, from warnings up. Some faults are reported in no other way."""
    level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as messages:
            yield messages
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip_repeated)
