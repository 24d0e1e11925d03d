"""Measure how well cuts are found, beside PySceneDetect: python -m scripts.check_cuts DATA/footage"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

from scripts.edits import FILM_CUTS, RATE, Edit, assemble, read_takes
from vimem.video.reader import read_windows

EXACT_S = 0.4 / RATE
TOLERANCES_S = {"cuts": EXACT_S, "cuts, variable rate": EXACT_S, "dissolves": 0.25, "fades": 0.25}


def by_vimem(path: Path) -> list[float]:
    return sorted({window.shot_start_s for window in read_windows(path, [], cuts="find") if window.shot_start_s})


def by_scenedetect(path: Path) -> list[float]:
    """Its default detector of cuts, and its detector of fades."""
    from scenedetect import AdaptiveDetector, SceneManager, ThresholdDetector, open_video

    manager = SceneManager()
    manager.add_detector(AdaptiveDetector(min_scene_len=5))
    manager.add_detector(ThresholdDetector())
    manager.detect_scenes(open_video(str(path), backend="pyav"))
    return [start.seconds for start, _ in manager.get_scene_list()[1:]]


def f1(found_s: list[float], true_s: list[float], tolerance_s: float) -> float:
    hits = (np.abs(np.subtract.outer(found_s, true_s)) <= tolerance_s).any(0).sum()
    return 2 * hits / (len(found_s) + len(true_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--shots", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2, help="the limits were chosen with 0 and 1")
    args = parser.parse_args()
    takes, rows = read_takes(args.footage), []
    with tempfile.TemporaryDirectory() as folder:
        edits = {
            kind: assemble(Path(folder, f"{number}.mp4"), takes, args.shots, 4 * args.seed + number, kind)
            for number, kind in enumerate(TOLERANCES_S)
        }
        edits["the film"] = Edit(args.footage / "tears_of_steel.webm", [cut / RATE for cut in FILM_CUTS])
        for kind, edit in edits.items():
            found = (find(edit.path) for find in (by_vimem, by_scenedetect))
            rows.append([kind, *(f1(cuts_s, edit.cuts_s, TOLERANCES_S.get(kind, EXACT_S)) for cuts_s in found)])
    print(tabulate(rows, ["F1", "vimem", "PySceneDetect"], "github", ".3f"))


if __name__ == "__main__":
    main()
