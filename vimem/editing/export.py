"""Write shots as files of their own, with their sound, and their best frames at full size."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from vimem.errors import ClipError, VimemError
from vimem.output import whole_file
from vimem.progress import progress
from vimem.video.container import opened
from vimem.video.damage import Damage
from vimem.video.decode import decode
from vimem.video.display import show
from vimem.video.scan import Video, scan
from vimem.video.sound import Sound
from vimem.video.source import SourceFile

CLOCK_HZ = 240_000  # a whole number of ticks for a frame at each standard rate
SOUND_HZ, SOUND_STEP_S = 48_000, 10.0
VIDEO_OPTIONS = {"crf": "16", "preset": "veryfast", "bf": "0"}
COLOUR_TAGS = ("color_primaries", "color_trc", "colorspace", "color_range")
LONGEST_STEM_BYTES = 200


def export_shots(folder: Path, shots: pd.DataFrame, numbers: list[int], source: SourceFile) -> list[Path]:
    """For rows of one file's table of shots, in order of time, whose `numbers` among its shots go in their names."""
    stem = source.path.stem.encode(errors="replace")[:LONGEST_STEM_BYTES].decode(errors="ignore")
    if not source.is_video:
        with _new_files(folder, stem, source.path.suffix) as (copy,), whole_file(copy) as draft:
            shutil.copyfile(source.path, draft)
        return [copy]
    written = []
    try:
        video = scan(source.path, lambda: None)
        times_s = video.timeline.times_s
        spans = [
            np.arange(*np.searchsorted(times_s, [shot.start_s - 1e-4, shot.end_s - 1e-4]))
            for shot in shots.itertuples()
        ]
        damage = Damage(video.timeline, video.length_s, video.cut_short)
        frames = decode(video, np.concatenate(spans), damage, 2, lambda: None, lambda _, frame: frame)
        sound = Sound(video, lambda: None, SOUND_HZ, stereo=True) if source.sound_channels else None
        jobs = list(zip(shots.itertuples(), numbers, spans, strict=True))
        for shot, number, indices in progress(jobs, "Exporting", unit="shot"):
            with _new_files(folder, f"{stem}-shot-{number:03}", ".mp4", ".png") as paths:
                best = int(video.timeline.on_screen(shot.best_frame_s))
                _write_shot(paths, video, source, zip(indices.tolist(), frames, strict=False), shot, best, sound)
            written += paths
    except (av.FFmpegError, ClipError) as error:
        raise VimemError(f"cannot export from {source.path} to {folder}: {error}") from error
    return written


@contextmanager
def _new_files(folder: Path, stem: str, *suffixes: str) -> Iterator[list[Path]]:
    """Names that nothing has, which are held until the block has filled them."""
    for attempt in count(1):
        paths = [folder / f"{stem}{f' ({attempt})' * (attempt > 1)}{suffix}" for suffix in suffixes]
        if not any(path.exists() or path.is_symlink() for path in paths):
            break
    held = []
    try:
        for path in paths:
            path.touch(exist_ok=False)
            held.append(path)
        yield paths
    except BaseException as error:
        for path in held:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise VimemError(f"cannot write to {folder}: {error.strerror or error}") from error
        raise


def _write_shot(
    paths: list[Path],
    video: Video,
    source: SourceFile,
    frames: Iterator[tuple[int, av.VideoFrame | None]],
    shot: Any,
    best: int,
    sound: Sound | None,
) -> None:
    """A damaged frame is left out, so the one before it stays on screen."""
    with opened(video.path) as original:
        aspect = original.streams[video.stream].sample_aspect_ratio or Fraction(1)  # type: ignore[attr-defined]
    ticks = np.round((np.append(video.timeline.times_s, video.timeline.end_s) - shot.start_s) * CLOCK_HZ).astype(int)
    options = {"movflags": "+faststart", "video_track_timescale": str(CLOCK_HZ)}
    with whole_file(paths[0]) as draft, av.open(f"file:{draft}", "w", "mp4", options) as container:
        container.metadata["timecode"] = source.timecode.at(shot.start_s)
        stream: Any = container.add_stream("libx264", source.timecode.rate, VIDEO_OPTIONS)
        sounds = (
            _sound_packets(container.add_stream("aac", SOUND_HZ, bit_rate=256_000), sound, shot) if sound else iter(())
        )
        durations: dict[int | None, int] = {}  # in ticks, by the time of a frame that is in the encoder

        def mux(packets: list[av.Packet]) -> None:
            for packet in packets:
                packet.duration = durations.pop(packet.pts)
                until_s = float((packet.pts or 0) / CLOCK_HZ)
                container.mux(packet)
                for other in sounds:  # in step with the picture, or the muxer would hold all of one
                    container.mux(other)
                    if (other.pts or 0) * (other.time_base or 0) > until_s:
                        break

        for index, frame in frames:
            if frame is None:
                continue
            if not stream.codec_context.is_open:
                _set_up(stream, frame, aspect)
            if index >= best and not paths[1].stat().st_size:
                picture = show(frame, (round(frame.width * aspect), frame.height), VideoReformatter())
                with whole_file(paths[1]) as still:
                    picture.save(still, "PNG", compress_level=3)
            frame.pts, frame.time_base, frame.pict_type = int(ticks[index]), Fraction(1, CLOCK_HZ), PictureType.NONE
            durations[frame.pts] = int(ticks[index + 1] - ticks[index])
            mux(stream.encode(frame))
        if not paths[1].stat().st_size:
            raise ClipError(f"the shot at {shot.start_s:.1f} s is damaged")
        mux(stream.encode())
        container.mux(list(sounds))


def _set_up(stream: Any, frame: av.VideoFrame, aspect: Fraction) -> None:
    """The picture keeps its size, depth, colours and turn. H.264 needs full chroma for an odd size."""
    codec = stream.codec_context
    codec.width, codec.height = frame.width, frame.height
    deep = frame.format.components[0].bits > 8
    codec.pix_fmt = f"yuv{'444' if frame.width % 2 or frame.height % 2 else '420'}p{'10le' * deep}"
    stream.time_base = codec.time_base = Fraction(1, CLOCK_HZ)
    codec.sample_aspect_ratio = aspect
    for tag in COLOUR_TAGS[: 2 if frame.format.is_rgb or frame.format.has_palette else None]:
        setattr(codec, tag, getattr(frame, tag))
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())


def _sound_packets(stream: Any, sound: Sound, shot: Any) -> Iterator[av.Packet]:
    position = 0
    for start_s in np.arange(shot.start_s, shot.end_s, SOUND_STEP_S).tolist():
        samples = sound.samples(start_s, min(start_s + SOUND_STEP_S, shot.end_s))
        if samples.size:
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = SOUND_HZ, position, Fraction(1, SOUND_HZ)
            position += frame.samples
            yield from stream.encode(frame)
    yield from stream.encode()
