"""Time vimem beside its baselines, as whole processes with a cold feature cache."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import joblib
import torch
from PIL import Image
from skimage import data as pictures

from scripts.bench.random_weights import write_backbones
from scripts.bench.timing import Timing, timed
from scripts.bench.training import overrides
from vimem.features.c3d import C3dNetwork

PYTHON = (sys.executable, "-m")
ROWS = ("predict", "memory", "features", "training")


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch
        self.vimem = (*PYTHON, "scripts.bench.random_weights") if args.random_weights else PYTHON

    def clips(self, count: int, codec: str, size: str = "1920x1080") -> Path:
        """A folder of `count` different clips, made once and kept."""
        made = self.args.clips_folder / f"{codec}-{size}-{count}"
        if not (made / "done").exists():
            source = self.args.data / "osie" if self.args.data else self._pictures(count)
            timed(*PYTHON, "scripts.make_clips", source, made, "--count", count, "--size", size, "--codec", codec)
            names = sorted(path.name for path in (made / "dev-set/sources").iterdir())
            (made / "scores.csv").write_text("file,score\n" + "".join(f"{n},{i}\n" for i, n in enumerate(names)))
            (made / "done").touch()
        return made / "dev-set/sources"

    def _pictures(self, count: int) -> Path:
        (self.scratch / "pictures/images").mkdir(parents=True, exist_ok=True)
        sources = [pictures.astronaut(), pictures.coffee(), pictures.chelsea(), pictures.rocket()]
        for number in range(count):
            Image.fromarray(sources[number % 4]).save(self.scratch / f"pictures/images/{number}.jpg")
        return self.scratch / "pictures"

    def cold(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def predict(self) -> None:
        count = self.args.clips
        for codec in ("vp8", "h264"):
            folder, single, cache = self.clips(count, codec), self.clips(1, codec), self.cold()
            one = min(
                (timed(*self.vimem, "vimem.predict", single, VIMEM_CACHE=self.cold()) for _ in range(3)), key=_seconds
            )
            show(f"predict 1 clip, {codec}", one, min((_baseline("resmem", single) for _ in range(3)), key=_seconds))
            first = timed(*self.vimem, "vimem.predict", folder, VIMEM_CACHE=cache)
            show(f"predict {count} clips, {codec}", first, _baseline("resmem", folder))
            if shutil.which("ffmpeg"):
                show(
                    "  one more clip, against ffmpeg",
                    Timing((first.seconds - one.seconds) / (count - 1)),
                    _ffmpeg(folder),
                )
            else:
                print("  ffmpeg is not installed, so the cost of decoding alone is not measured")
            show(
                "  rerun, against the first run", timed(*self.vimem, "vimem.predict", folder, VIMEM_CACHE=cache), first
            )
        show("predict --help", timed(*PYTHON, "vimem.predict", "--help"))
        show("import vimem", timed(sys.executable, "-c", "import vimem"))

    def memory(self) -> None:
        for count, size in ((4, "3840x2160"), (24, "320x180"), (240, "320x180")):
            folder = self.clips(count, "h264", size)
            show(
                f"predict {count} clips of {size}", timed(*self.vimem, "vimem.predict", folder, VIMEM_CACHE=self.cold())
            )

    def features(self) -> None:
        folder, weights = self.clips(self.args.clips // 2, "vp8"), self.scratch / "c3d.pt"
        torch.save(C3dNetwork(487).state_dict(), weights)
        settings = ["data=csv", f"data.root={folder.parents[1]}", "experiment=paper", f"features.c3d.weights={weights}"]
        ours = timed(
            *self.vimem,
            "vimem.extract",
            *settings,
            "+features.frame_memorability.head=default",
            VIMEM_CACHE=self.cold(),
        )
        show(f"the paper's features, {self.args.clips // 2} clips", ours, _baseline("paper_features", folder))

    def training(self) -> None:
        folder, cache, count = self.scratch / "labelled", self.cold(), self.args.cached_clips
        timed(*PYTHON, "scripts.bench.training", "fill", folder, count, VIMEM_CACHE=cache)
        epoch_s = json.loads(timed(*PYTHON, "scripts.bench.training", "epochs", folder, VIMEM_CACHE=cache).output)
        show(f"an epoch on {count} cached clips", *map(Timing, epoch_s))
        command = (*PYTHON, "vimem.train", *overrides(folder), f"hydra.run.dir={self.scratch / 'run'}")
        show(f"a default run on {count} cached clips", timed(*command, VIMEM_CACHE=cache))


def _seconds(timing: Timing) -> float:
    return timing.seconds


def _baseline(name: str, folder: Path) -> Timing:
    return timed(*PYTHON, "scripts.bench.baselines", name, folder)


def _ffmpeg(folder: Path) -> Timing:
    """Seconds per clip with every core decoding a clip of its own, which is quicker than sharing them."""
    clips, start = sorted(folder.iterdir()), perf_counter()
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(
            pool.map(
                lambda clip: subprocess.run(
                    ["ffmpeg", "-nostdin", "-v", "error", "-threads", "1", "-i", clip, "-f", "null", "-"], check=True
                ),
                clips,
            )
        )
    return Timing((perf_counter() - start) / len(clips))


def show(work: str, ours: Timing, baseline: Timing | None = None) -> None:
    def cells(timing: Timing) -> str:
        return f"{timing.seconds:9.2f} s" + (f"{timing.peak_bytes / 1e9:6.2f} GB" if timing.peak_bytes else " " * 9)

    beside = f"{cells(baseline)}{baseline.seconds / ours.seconds:8.2f}x" if baseline else ""
    print(f"{work:<38}{cells(ours)}{beside}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=ROWS)
    add("--data", type=Path, help="holds osie/images to make clips from; without it, scikit-image's pictures")
    add("--clips", type=int, default=96)
    add("--cached-clips", type=int, default=8000)
    add("--clips-folder", type=Path, default=Path("outputs/bench"), help="where the generated clips are kept")
    add("--random-weights", action="store_true", help="for a machine with no network")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.random_weights:
            write_backbones(Path(scratch) / "backbones")
            os.environ.update(VIMEM_BACKBONES=f"{scratch}/backbones", BENCH_RANDOM_WEIGHTS="1")
        device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
        print(f"Generated clips, {joblib.cpu_count()} cores, {device}{', random weights' * args.random_weights}")
        print(f"{'':<38}{'vimem':>11}{'baseline':>20}{'speed-up':>18}")
        for row in args.rows:
            getattr(Bench(args, Path(scratch)), row)()


if __name__ == "__main__":
    main()
