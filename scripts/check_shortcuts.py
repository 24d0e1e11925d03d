"""Measure how far a model's shortcuts move its scores on real footage: python -m scripts.check_shortcuts DATA"""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from tabulate import tabulate

import vimem
from scripts.edits import FILM_CUTS, RATE, write
from vimem.video.frames import WINDOW_S

ENCODINGS = {
    "a keyframe each second": {"crf": "18", "g": str(RATE), "sc_threshold": "0"},
    "one keyframe": {"crf": "23", "sc_threshold": "0"},
}
LENGTH_FRAMES, LEAST_FRAMES = round(WINDOW_S * RATE), RATE
PHOTOGRAPHS = 100


def real_clips(footage: Path) -> dict[str, list[list[np.ndarray]]]:
    """By kind, each clip's frames."""
    clips: dict[str, list[list[np.ndarray]]] = {"a film's shots": [], "a film, across cuts": [], "fixed cameras": []}
    for path in sorted([*footage.glob("*.mp4"), *footage.glob("*.webm")]):
        with av.open(str(path)) as video:
            frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        whole = range(0, len(frames), LENGTH_FRAMES)
        if path.name == "tears_of_steel.webm":
            edges = sorted({0, *FILM_CUTS})
            clips["a film's shots"] = [
                frames[a:b][: 2 * LENGTH_FRAMES] for a, b in pairwise(edges) if b - a >= LEAST_FRAMES
            ]
            clips["a film, across cuts"] = [frames[start:end] for start, end in pairwise(whole)]
        else:
            clips["fixed cameras"] += [frames[start:end] for start, end in pairwise(whole)]
    return clips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    args = parser.parse_args()
    models, rows = [vimem.load_model(args.model, exact=exact) for exact in (False, True)], []
    with tempfile.TemporaryDirectory() as folder:
        files = {"photographs": sorted((args.data / "osie/images").iterdir())[:PHOTOGRAPHS]}
        for kind, clips in real_clips(args.data / "footage").items():
            for encoding, options in ENCODINGS.items():
                paths = [Path(folder, f"{len(files)}-{number}.mp4") for number in range(len(clips))]
                files[f"{kind}, {encoding}"] = [write(*one, **options) for one in zip(paths, clips, strict=True)]
        for kind, paths in files.items():
            fast, exact = (vimem.predict(paths, model)["score"] for model in models)
            rows.append([kind, len(paths), (fast - exact).abs().mean(), (fast - exact).abs().max()])
    print(tabulate(rows, ["Change in score", "Clips", "Mean", "Largest"], "github", ".4f"))


if __name__ == "__main__":
    main()
