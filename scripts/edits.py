"""Edits that are assembled from real footage, so that their cuts are known."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import numpy as np

RATE = 24
# The frames at which the shots of tears_of_steel.webm begin, as a model read them from contact sheets.
FILM_CUTS = [52, 122, 158, 221, 309, 715, 788, 872, 901, 987, 1127, 1157, 1203, 1234, 1246, 1284, 1345, 1378, 1430]
FILM_CUTS += [1472, 1525, 1571, 1618, 1650, 1689]


@dataclass(frozen=True)
class Edit:
    path: Path
    cuts_s: list[float]  # of a fade or a dissolve, its middle


def read_takes(folder: Path, size: tuple[int, int] = (320, 180)) -> list[list[av.VideoFrame]]:
    """The film's shots of over 1.2 s, and each fixed camera's first 400 frames."""
    takes = []
    for path in sorted([*folder.glob("*.mp4"), *folder.glob("*.webm")]):
        is_film = path.name == "tears_of_steel.webm"
        with av.open(str(path)) as video:
            numbered = zip(range(FILM_CUTS[-1] if is_film else 400), video.decode(video=0), strict=False)
            frames = [frame.reformat(*size, interpolation="AREA") for _, frame in numbered]
        takes += [frames[start:end] for start, end in pairwise([0, *FILM_CUTS])] if is_film else [frames]
    return [take for take in takes if len(take) > 1.2 * RATE]


def assemble(path: Path, takes: list[list[av.VideoFrame]], count: int, seed: int, kind: str = "cuts") -> Edit:
    """`count` parts of the takes, joined by "cuts", "cuts, variable rate", "dissolves" or "fades"."""
    random, frames, cuts, previous = np.random.default_rng(seed), [], [], -1
    gradual, usable = kind in ("dissolves", "fades"), [n for n, take in enumerate(takes) if len(take) >= 2 * RATE]
    for _ in range(count):
        previous = random.choice([n for n in (usable if gradual else range(len(takes))) if n != previous])
        length = min(len(take := takes[previous]), random.integers(2 * RATE if gradual else 10, 4 * RATE))
        start = random.integers(len(take) - length + 1)
        part = [frame.to_ndarray(format="rgb24") for frame in take[start : start + length]]
        overlap = random.integers(6, RATE - 2) * (gradual and bool(frames))
        cuts += [len(frames) - overlap // 2] * bool(frames)
        for step, weight in enumerate((np.arange(overlap) + 0.5) / max(overlap, 1)):
            out, into = (1 - weight, weight) if kind == "dissolves" else (1 - 2 * weight, 2 * weight - 1)
            frames[step - overlap] = (max(out, 0) * frames[step - overlap] + max(into, 0) * part[step]).astype(np.uint8)
        frames += part[overlap:]
    shown = np.arange(len(frames))
    if kind == "cuts, variable rate":  # drops a third of the frames
        shown = np.union1d(shown[random.random(len(shown)) > 1 / 3], [0, *cuts])
    write(path, [frames[number] for number in shown], shown)
    return Edit(path, [cut / RATE for cut in cuts])


def write(path: Path, frames: list[np.ndarray], numbers: np.ndarray | None = None, **options: str) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=RATE, options={"crf": "23", "preset": "veryfast"} | options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for number, pixels in zip(range(len(frames)) if numbers is None else numbers, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = int(number), Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
