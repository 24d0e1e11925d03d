"""What a shipped model makes of pictures that are not footage: python -m scripts.check_screening DATA

Nothing here is of a kind or a source that the screening head was fitted on, but for the photographs that are marked so.
It needs the ffmpeg command, whose generators make the patterns and the slates.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import skimage.data
from PIL import Image, ImageFilter
from tabulate import tabulate

import vimem
from vimem.results import BLURRED, GRAPHIC, PATTERN, UNFAMILIAR

SIZE = "s=960x540"
GREY = f"color=gray:{SIZE}"
PATTERNS = {name: f"{name}={SIZE}" for name in ("smptebars", "smptehdbars", "pal75bars", "pal100bars")}
PATTERNS |= {name: f"{name}={SIZE}" for name in ("testsrc", "testsrc2", "rgbtestsrc", "yuvtestsrc")}
PATTERNS |= {
    "snow": f"{GREY},geq=random(1)*255:128:128",
    "colour noise": f"{GREY},noise=alls=100:allf=t",
    "coarse noise": "color=gray:s=160x90,noise=alls=90:allf=t+u,scale=960:540",
    "faint noise": "color=0x303030:s=480x270,noise=c0s=60:allf=t",
}


def _slate(ground: str, text: str, ink: str = "white", size: int = 70, more: str = "") -> str:
    return f"{ground}{more},drawtext=text='{text}':fontcolor={ink}:fontsize={size}:x=(w-tw)/2:y=(h-th)/2"


SLATES = {
    "offline": _slate(f"color=0xa01010:{SIZE}", "Media Offline"),
    "title": _slate(f"color=black:{SIZE}", "A Film About Nothing", size=44),
    "paper": _slate(f"color=0xf4efe0:{SIZE}", "Three years later", "0x402010"),
    "logo": _slate(f"color=white:{SIZE}", "ACME", "white", 120, ",drawbox=280:170:400:200:0x1060c0:fill"),
    "gradient": _slate(f"gradients={SIZE}:seed=3", "BUY NOW 50 OFF", "yellow", 90),
    "leader": _slate(GREY, "8", "black", 380, ",drawgrid=w=480:h=270:t=4:c=white"),
}
BLURS = (0.005, 0.01, 0.02, 0.05)  # a Gaussian's deviation, as a share of the picture's height


def generate(source: str, path: Path, seconds: float = 1) -> Path:
    """A picture or a video, by the suffix."""
    length = ["-frames:v", "1"] if path.suffix == ".png" else ["-t", str(seconds), "-r", "5", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, *length, path], check=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--step", type=int, default=1, help="take every so many of the photographs")
    args = parser.parse_args()

    def scored(clips: object) -> pd.DataFrame:
        return vimem.predict(clips, args.model)

    with tempfile.TemporaryDirectory() as folder:
        tables = {
            kind: scored([generate(source, Path(folder, f"{name}.mp4")) for name, source in sources.items()])
            for kind, sources in {"FFmpeg's patterns and noise": PATTERNS, "FFmpeg's slates": SLATES}.items()
        }
    textures = ("brick", "grass", "gravel", "moon", "hubble_deep_field", "coins", "camera", "retina")
    tables["scikit-image's textures and photographs"] = scored(
        [Image.fromarray(getattr(skimage.data, name)()) for name in textures]
    )
    for name in ("footage", "videos"):
        tables[f"{name}/"] = scored(args.data / name)
    for name in ("osie", "lnsim", "memcat"):
        tables[f"{name}/, partly fitted on"] = scored(sorted((args.data / name / "images").iterdir())[:: args.step])
    rows = []
    for kind, table in tables.items():
        refused = table["error"].str.contains(PATTERN) | table["note"].str.contains(PATTERN)
        notes = (table["note"].str.contains(part).sum() for part in (GRAPHIC, BLURRED, UNFAMILIAR))
        rows.append([kind, len(table), refused.sum(), *notes])
    print(tabulate(rows, ["Pictures", "Count", "Skipped", "Graphic", "Blurred", "Unfamiliar"], "github"), "\n")

    paths = [path for name in ("osie", "lnsim") for path in sorted((args.data / name / "images").iterdir())[1:90:3]]
    photographs = [Image.open(path).convert("RGB") for path in paths]
    sharp, rows = scored(photographs)["score"], []
    for share in BLURS:
        changes = (
            scored([one.filter(ImageFilter.GaussianBlur(share * one.height)) for one in photographs])["score"] - sharp
        )
        rows.append([f"{share:.1%}", changes.mean(), changes.max()])
    print(tabulate(rows, [f"Blur of {len(paths)} photographs", "Mean change", "Largest rise"], "github", ".3f"))


if __name__ == "__main__":
    main()
