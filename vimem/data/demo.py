"""Generate a small data set in MediaEval's layout, with one signal planted for each of the model's forks."""

import argparse
import logging
import shutil
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from filelock import FileLock
from tqdm import tqdm

from vimem.data.layout import GENERATED_MARKER
from vimem.errors import VimemError, as_command

log = logging.getLogger(__name__)

VERSION = 2  # raise it with any change to the clips, so that old copies are replaced
FPS, FRAMES = 24, 168
HEIGHT, WIDTH = 96, 160
VECTOR_LENGTH = 16

# The planted word, from the least memorable to the most. The other words mean nothing.
_SUBJECTS = ("fog", "gravel", "fence", "bench", "boat", "dog", "dancer", "clown")
_ADJECTIVES = ("small", "large", "old", "new", "quiet", "distant", "plain", "lone", "pale", "dark")
_PLACES = ("field", "street", "river", "park", "beach", "hill", "market", "bridge", "garden", "road")
_COLD_RGB, _WARM_RGB = np.array([60, 115, 190]), np.array([190, 105, 50])


def write_demo(folder: Path, count: int = 160, seed: int = 0) -> Path:
    """Fill `folder`, unless it already holds the same set, and return it."""
    marker = f"vimem generated these clips and scores; no person saw them.\nversion={VERSION} {count=} {seed=}\n"
    if _is_whole(folder, marker, count):
        return folder
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if _is_whole(folder, marker, count):  # another process wrote it while this one waited
            return folder
        if target.exists() and any(target.iterdir()) and not (target / GENERATED_MARKER).exists():
            raise VimemError(f"{folder} holds other files; give the generated clips a folder of their own")
        log.info("Generating %d clips in %s", count, folder)
        draft = target.with_name(f".{target.name}.part")
        if target.exists():
            shutil.rmtree(draft, ignore_errors=True)
            target.rename(draft)  # at one stroke, so that a set which is half deleted never passes for a user's files
        shutil.rmtree(draft, ignore_errors=True)
        _write_set(draft, count, np.random.default_rng(seed))
        (draft / GENERATED_MARKER).write_text(marker)
        draft.rename(target)
    return folder


def _write_webm(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Encode (HEIGHT, WIDTH, 3) uint8 RGB frames as VP8."""
    options = {"deadline": "realtime", "cpu-used": "-12"}  # a negative speed is fixed, whatever the machine's load
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libvpx", rate=FPS, options=options)
        codec = stream.codec_context
        codec.height, codec.width, codec.bit_rate = HEIGHT, WIDTH, 150_000
        codec.thread_count = 1
        for frame in frames:
            planes: np.ndarray = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())


def _is_whole(folder: Path, marker: str, count: int) -> bool:
    marked = (folder / GENERATED_MARKER).is_file() and (folder / GENERATED_MARKER).read_text() == marker
    return marked and len(list(folder.glob("dev-set/sources/*.webm"))) == count


def _write_set(folder: Path, count: int, rng: np.random.Generator) -> None:
    dev_set = folder / "dev-set"
    (dev_set / "sources").mkdir(parents=True)
    (dev_set / "ground-truth").mkdir()
    names = [f"video{number}.webm" for number in range(1, count + 1)]
    offsets, warmths = (rng.permutation(np.linspace(0, 1, count)) for _ in range(2))
    subjects = rng.permutation(np.arange(count) % len(_SUBJECTS))
    for name, offset, warmth in zip(tqdm(names, unit="clip", disable=None, leave=False), offsets, warmths, strict=True):
        _write_webm(dev_set / "sources" / name, _frames(offset, warmth, rng))

    settings = list(product(_ADJECTIVES, ("near", "by", "at"), _PLACES))
    captions = [
        "{}-{subject}-{}-the-{}".format(*settings[rng.integers(len(settings))], subject=_SUBJECTS[subject])
        for subject in subjects
    ]
    lines = [f"{name}\t{caption}\n" for name, caption in zip(names, captions, strict=True)]
    (dev_set / "dev-set_video-captions.txt").write_text("".join(lines))
    _write_vectors(folder / "vectors.txt", rng)

    signals = {"saliency": offsets, "captions": subjects / (len(_SUBJECTS) - 1), "visual": warmths}
    planted = pd.DataFrame(signals, pd.Index(names, name="file"))
    planted.round(4).to_csv(folder / "planted.csv")
    signal = planted.mean(axis=1)
    labels = {
        "short-term_memorability": 0.55 + 0.4 * signal + rng.normal(0, 0.01, count),
        "nb_short-term_annotations": 36,
        "long-term_memorability": 0.4 + 0.5 * signal + rng.normal(0, 0.05, count),
        "nb_long-term_annotations": 13,
    }
    table = pd.DataFrame(labels).rename_axis("video")
    table.round(4).to_csv(
        dev_set / "ground-truth/ground-truth_dev-set.csv", encoding="utf-8-sig", lineterminator="\r\n"
    )


def _frames(offset: float, warmth: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A target, `offset` of the way from the centre to the edge, on a coloured ground that drifts behind it."""
    drift = FRAMES // 8
    grain = cv2.GaussianBlur(rng.normal(0, 40, (HEIGHT, WIDTH + drift)), (0, 0), 1.5)
    ground = (_COLD_RGB + warmth * (_WARM_RGB - _COLD_RGB) + grain[..., None]).clip(0, 255).astype(np.uint8)
    angle = rng.uniform(0, 2 * np.pi)
    radius = 12
    x = round(WIDTH / 2 + offset * np.cos(angle) * (WIDTH / 2 - radius - 2))
    y = round(HEIGHT / 2 + offset * np.sin(angle) * (HEIGHT / 2 - radius - 2))
    for index in range(FRAMES):
        frame = ground[:, index // 8 : index // 8 + WIDTH].copy()
        for ring, grey in enumerate((0, 255, 0, 255)):
            cv2.circle(frame, (x, y), radius - 3 * ring, (grey, grey, grey), cv2.FILLED)
        yield frame


def _write_vectors(path: Path, rng: np.random.Generator) -> None:
    """GloVe's text format. As with real vectors, what the planted words mean lies along one direction."""
    vocabulary = [*_SUBJECTS, *_ADJECTIVES, *_PLACES, "near", "by", "at", "the"]
    vectors = rng.normal(0, 0.15, (len(vocabulary), VECTOR_LENGTH))
    vectors[: len(_SUBJECTS)] += np.outer(np.linspace(-1, 1, len(_SUBJECTS)), rng.normal(0, 0.7, VECTOR_LENGTH))
    pd.DataFrame(vectors, vocabulary).to_csv(path, sep=" ", header=False, float_format="%.4f")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Generate 12 clips that the demo's training set does not hold.")
    parser.add_argument("folder", type=Path)
    with as_command():
        write_demo(parser.parse_args().folder, count=12, seed=1)
