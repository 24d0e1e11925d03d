"""How far packaging moves a score: python -m scripts.check_robustness FOLDER_OF_PHOTOGRAPHS [MODEL]

Use photographs that the model has not seen. Needs the ffmpeg command.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import vimem
from scripts.make_clips import write_clip

PHOTOGRAPHS = 30
CHANGES = {
    "re-encoded at CRF 28": ["-crf", "28"],
    "half the size": ["-vf", "scale=320:240"],
    "twice the size": ["-vf", "scale=1280:960"],
    "15 frames a second": ["-r", "15"],
    "black bars": ["-vf", "pad=854:480:-1:-1"],
    "a second's fade from black": ["-vf", "fade=in:d=1"],
    "half a second blank": ["-vf", "drawbox=t=fill:c=white:enable='between(t,3,3.5)'"],
}


def main(photographs: list[Path], model: str, scratch: Path) -> None:
    def scores(paths: list[Path]) -> pd.Series:
        return vimem.predict(paths, model).set_index("file")["score"][list(map(str, paths))].reset_index(drop=True)

    def made(size: str | None, codec: str) -> list[Path]:
        (folder := scratch / f"{size}-{codec}").mkdir()
        return [
            folder / write_clip(n, path, folder=folder, size=size, codec=codec) for n, path in enumerate(photographs)
        ]

    clips, still = made("640x480", "h264"), scores(photographs)
    changes = {"a 480-line clip of the photograph": scores(clips) - still}
    changes["a 240-line VP8 clip of it"] = scores(made(None, "vp8")) - still
    changes["a clip of it, cut to 16:9"] = scores(made("854x480", "h264")) - still
    for number, (name, arguments) in enumerate(CHANGES.items()):
        copies = [clip.with_stem(f"{clip.stem}-{number}") for clip in clips]
        for clip, copy in zip(clips, copies, strict=True):
            subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-preset", "veryfast", *arguments, copy], check=True)
        changes[f"the clip, {name}"] = scores(copies) - scores(clips)
    table = pd.DataFrame(changes)
    print(pd.DataFrame({"mean": table.mean(), "mean size": table.abs().mean(), "largest": table.abs().max()}).round(3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sorted(Path(sys.argv[1]).iterdir())[:PHOTOGRAPHS], (*sys.argv[2:], "default")[0], Path(scratch))
