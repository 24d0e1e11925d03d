"""A video's sound, window by window; for the features, mixed to mono at 16 kHz."""

from collections.abc import Callable, Iterator

import av
import numpy as np
from av.stream import Disposition

from vimem.video.container import opened, packets
from vimem.video.frames import SAMPLE_RATE_HZ
from vimem.video.scan import Video
from vimem.video.timestamps import CLOCK_JUMP_S

SILENCE = 10 ** (-70 / 20)  # a peak below this share of full scale is dither
JITTER_S = 0.05  # timestamps this close to the count of samples are only rounded


class Sound:
    """Decodes no further than the window that is asked for, and keeps nothing from before it."""

    def __init__(
        self, video: Video, on_progress: Callable[[], None], rate_hz: int = SAMPLE_RATE_HZ, stereo: bool = False
    ) -> None:
        self._video, self._on_progress, self._rate_hz, self._stereo = video, on_progress, rate_hz, stereo
        self._chunks = self._decode()
        self._held: list[tuple[int, np.ndarray]] = []  # (number of its first sample, (channels, samples))
        self._flaw = ""

    def between(self, start_s: float, end_s: float) -> np.ndarray | None:
        """(samples,) of the first channel, or None if they are silent."""
        sound = self.samples(start_s, end_s)[0]
        return sound if np.abs(sound).max(initial=0) > SILENCE else None

    def samples(self, start_s: float, end_s: float) -> np.ndarray:
        """(channels, samples) float32, with silence where the track has none. Calls come in order of their starts."""
        start, end = round(start_s * self._rate_hz), round(end_s * self._rate_hz)
        self._held = [(first, samples) for first, samples in self._held if first + samples.shape[1] > start]
        while not (self._held and self._held[-1][0] >= end) and (chunk := next(self._chunks, None)):
            if chunk[0] + chunk[1].shape[1] > start:
                self._held.append(chunk)
        sound = np.zeros((1 + self._stereo, end - start), np.float32)
        for first, samples in self._held:
            part, at = samples[:, max(0, start - first) : max(0, end - first)], max(0, first - start)
            sound[:, at : at + part.shape[1]] = part
        return np.nan_to_num(sound).clip(-1, 1)

    def note(self) -> str:
        return self._flaw

    def _decode(self) -> Iterator[tuple[int, np.ndarray]]:
        try:
            with opened(self._video.path) as container:
                if not (streams := container.streams.audio):
                    return
                stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
                if stream.codec_context is None:
                    self._flaw = "its sound is in a codec that FFmpeg cannot decode, and was taken for silence"
                    return
                clock_jumps = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
                yield from self._placed(self._frames(container, stream), clock_jumps)
        except av.FFmpegError:
            self._damaged()

    def _frames(self, container: av.container.InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        for packet in packets(container, stream.index):
            self._on_progress()
            try:
                yield from packet.decode()
            except av.FFmpegError:
                self._damaged()

    def _placed(self, frames: Iterator[av.AudioFrame], clock_jumps: bool) -> Iterator[tuple[int, np.ndarray]]:
        """Samples follow one another, except where the timestamps say that some are missing."""
        origin_s, due_s, position = self._video.origin_s, None, 0
        form, resampler = None, None
        for frame in frames:
            at_s = due_s or 0.0 if frame.time is None else frame.time - origin_s
            if due_s is not None and clock_jumps and not -JITTER_S < at_s - due_s < CLOCK_JUMP_S:  # joined recordings
                origin_s, at_s = origin_s + at_s - due_s, due_s
            if due_s is None or abs(at_s - due_s) > JITTER_S:
                due_s, position = at_s, round(at_s * self._rate_hz)
            due_s += frame.samples / frame.sample_rate
            if resampler is None or form != (frame.format.name, frame.layout.name, frame.sample_rate):
                form = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = av.AudioResampler(
                    "fltp", "stereo" if frame.layout.nb_channels > 1 else "mono", self._rate_hz
                )
            frame.pts = None
            for mixed in resampler.resample(frame):
                yield position, mixed.to_ndarray() if self._stereo else mixed.to_ndarray().mean(0, keepdims=True)
                position += mixed.samples

    def _damaged(self) -> None:
        self._flaw = "part of its sound is damaged, and was taken for silence"
