"""Turn photographs into 7-second pan-and-zoom clips, laid out like the MediaEval 2018 dev set.

    python -m scripts.make_clips DATA/memcat OUT                       small VP8 clips with human scores
    python -m scripts.make_clips DATA/osie OUT --count 24 --size 1920x1080 --codec h264       for timing

The scores are those that people gave the photograph, so motion carries no signal. The long-term
column holds `replication_score` where the source has one: a second study, not a longer delay.
"""

import argparse
import csv
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

LENGTH_S = 7
GRAIN_SD = 3  # levels of luma


class Encoding(NamedTuple):
    encoder: str
    suffix: str
    options: dict[str, str]
    frame_rate: int = 24
    bits_per_pixel: float = 2.0  # each second
    grain: bool = False


CODECS = {
    "vp8": Encoding("libvpx", ".webm", {"deadline": "realtime", "cpu-used": "-8"}),
    "h264": Encoding("libx264", ".mp4", {"preset": "veryfast"}),
    # As cameras write them, with a keyframe each second: 16 Mb/s at 1080p, and 45 Mb/s at 4K.
    "phone": Encoding("libx264", ".mp4", {"preset": "veryfast", "g": "30", "sc_threshold": "0"}, 30, 7.7, True),
    "hevc": Encoding(
        "libx265",
        ".mp4",
        {"preset": "ultrafast", "x265-params": "keyint=30:scenecut=0:open-gop=0:log-level=error"},
        30,
        5.4,
        True,
    ),
}


def write_clip(number: int, photo: Path, *, folder: Path, size: str | None, codec: str) -> str:
    cv2.setNumThreads(1)
    image = cv2.imread(str(photo))
    photo_h, photo_w = image.shape[:2]
    if size:
        width, height = map(int, size.split("x"))
    else:
        width, height = (2 * round(side * 120 / min(photo_w, photo_h)) for side in (photo_w, photo_h))
    rng = np.random.default_rng(number)
    (zoom_from, zoom_to), (pan_from, pan_to) = rng.uniform(1.0, 1.12, 2), rng.uniform(0, 1, (2, 2))
    encoder, suffix, options, frame_rate, bits_per_pixel, grain = CODECS[codec]
    noise = rng.normal(0, GRAIN_SD, 2 * height * width).round().astype(np.int16) if grain else None
    path = folder / f"video{number}{suffix}"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(encoder, rate=frame_rate, options=options, width=width, height=height)
        stream.codec_context.bit_rate = max(400_000, round(bits_per_pixel * width * height))
        stream.codec_context.thread_count = 1  # one process per clip already fills the cores
        for t in np.linspace(0, 1, round(LENGTH_S * frame_rate)):
            scale = max(width / photo_w, height / photo_h) * (zoom_from + t * (zoom_to - zoom_from))
            x, y = (pan_from + t * (pan_to - pan_from)) * (width - scale * photo_w, height - scale * photo_h)
            view = np.array([[scale, 0, x], [0, scale, y]])
            pixels = cv2.warpAffine(image, view, (width, height), borderMode=cv2.BORDER_REPLICATE)
            yuv = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
            if noise is not None:
                some = noise[rng.integers(height * width) :][: height * width].reshape(height, width)
                yuv[:height] = cv2.add(yuv[:height], some, dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(yuv, format="yuv420p")))
        container.mux(stream.encode())
    return path.name


def write_tables(dev_set: Path, names: list[str], rows: list[dict]) -> None:
    """Match the official bytes: a byte-order mark, CRLF and no final newline in the ground truth."""
    lines = ["video,short-term_memorability,nb_short-term_annotations,long-term_memorability,nb_long-term_annotations"]
    for name, row in zip(names, rows, strict=True):
        count = row.get("responses", 80)
        lines.append(f"{name},{row['score']},{count},{row.get('replication_score', row['score'])},{count}")
    (dev_set / "ground-truth").mkdir(exist_ok=True)
    (dev_set / "ground-truth/ground-truth_dev-set.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    if "subcategory" in rows[0]:
        captions = ("-".join(f"{row['category']} {row['subcategory']}".lower().split()) for row in rows)
        text = "".join(f"{name}\t{caption}\n" for name, caption in zip(names, captions, strict=True))
        (dev_set / "dev-set_video-captions.txt").write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="a folder with images/ and, for labels, scores.csv")
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--size", help="WIDTHxHEIGHT; default: the photograph's shape, 240 on the short side")
    parser.add_argument("--codec", choices=CODECS, default="vp8")
    args = parser.parse_args()

    scores = args.source / "scores.csv"
    if scores.exists():
        rows = list(csv.DictReader(scores.read_text().splitlines()))[: args.count]
    else:
        rows = [{"file": path.name} for path in sorted((args.source / "images").iterdir())][: args.count]
    sources = args.out / "dev-set/sources"
    sources.mkdir(parents=True, exist_ok=True)
    write = partial(write_clip, folder=sources, size=args.size, codec=args.codec)
    with ProcessPoolExecutor() as pool:
        names = list(pool.map(write, range(1, len(rows) + 1), (args.source / "images" / row["file"] for row in rows)))
    if scores.exists():
        write_tables(sources.parent, names, rows)
    print(f"{len(names)} clips in {sources}")


if __name__ == "__main__":
    main()
