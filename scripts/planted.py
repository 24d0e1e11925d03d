"""Generate data sets whose labels are planted in the order of two shots, or in the sound. No person labelled them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from vimem.data.layout import GENERATED_MARKER
from vimem.video.frames import SAMPLE_RATE_HZ, Sampling
from vimem.video.reader import read_windows

SIZE = (320, 240)
Signal = Callable[[np.random.Generator, np.ndarray, float], np.ndarray]  # of times in seconds, and a label from 0 to 1


def write_clip(path: Path, shots: Sequence[tuple[Image.Image, float]], sound: np.ndarray | None = None) -> None:
    """Each picture is held for its seconds."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=10, width=SIZE[0], height=SIZE[1], options={"preset": "ultrafast"})
        audio = None if sound is None else container.add_stream("aac", rate=SAMPLE_RATE_HZ, layout="mono")
        ticks = np.cumsum([0, *(round(10 * seconds) for _, seconds in shots)])
        for (picture, _), start, end in zip(shots, ticks, ticks[1:], strict=False):
            frame = av.VideoFrame.from_image(ImageOps.fit(picture.convert("RGB"), SIZE))
            for frame.pts in (int(start), int(end - 1)):
                container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE_HZ, 0
            container.mux([*audio.encode(samples), *audio.encode()])


def write_order_set(folder: Path, kinds: Sequence[Sequence[Path]], count: int) -> Path:
    """Two shots, cut near the middle, of photographs of two `kinds`. The label is their kinds' difference."""
    rng, labels = np.random.default_rng(0), []
    unused = [list(rng.permutation(photographs)) for photographs in kinds]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        pair, cut_s = rng.choice(len(kinds), 2, replace=False), rng.uniform(2.5, 4.5)
        pictures = [Image.open(unused[kind].pop()) for kind in pair]
        write_clip(folder / f"{number}.mp4", list(zip(pictures, (cut_s, 7 - cut_s), strict=True)))
        labels.append(pair[0] - pair[1])
    return _labelled(folder, labels)


def write_sound_set(folder: Path, pictures: Sequence[Image.Image], signal: Signal, seconds: float = 7) -> Path:
    """A clip of each picture, whose sound has a random level and a little noise."""
    rng, times_s = np.random.default_rng(0), np.arange(round(seconds * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    labels = rng.random(len(pictures))
    folder.mkdir(parents=True, exist_ok=True)
    for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        sound = _unit(signal(rng, times_s, label)) + 0.02 * rng.normal(size=len(times_s))
        write_clip(folder / f"{number}.mp4", [(picture, seconds)], sound * 10 ** rng.uniform(-2, -1))
    return _labelled(folder, labels)


def pitch(rng: np.random.Generator, times_s: np.ndarray, label: float) -> np.ndarray:
    """A note from 110 to 1,760 Hz, with overtones of random strengths."""
    strengths = [1, *rng.uniform(0, 0.7, 3)]
    return sum(gain * np.sin(2 * np.pi * n * 110 * 16**label * times_s) for n, gain in enumerate(strengths, 1))


def loudness(rng: np.random.Generator, times_s: np.ndarray, label: float) -> np.ndarray:
    """A note of any pitch that fades or swells by up to 24 dB."""
    return pitch(rng, times_s, rng.random()) * 10 ** ((2 * label - 1) * 1.2 * times_s / times_s[-1])


def speech_in(recording: Path) -> Signal:
    """A random part of a recording, from 15 dB below noise of a random colour to 15 dB above it."""
    windows = read_windows(recording, [Sampling((0.5,), (8, 8))], sound=True)
    track = np.concatenate([window.sound for window in windows if window.sound is not None])

    def signal(rng: np.random.Generator, times_s: np.ndarray, label: float) -> np.ndarray:
        start, white = rng.integers(len(track) - len(times_s)), rng.normal(size=len(times_s))
        noise = np.convolve(white, rng.uniform(0, 0.95) ** np.arange(64), "same")
        return _unit(track[start : start + len(times_s)]) * 10 ** (1.5 * (label - 0.5)) + _unit(noise)

    return signal


def _unit(sound: np.ndarray) -> np.ndarray:
    return sound / sound.std()


def _labelled(folder: Path, labels: Sequence[float]) -> Path:
    files = [f"{number}.mp4" for number in range(len(labels))]
    (folder / GENERATED_MARKER).write_text("These clips and their labels are generated.\n")
    pd.DataFrame({"file": files, "score": labels}).to_csv(folder / "scores.csv", index=False)
    return folder
