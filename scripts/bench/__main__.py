"""Time vimem beside its baselines, as whole processes with a cold feature cache."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import joblib
import torch

from scripts.bench.inputs import Inputs
from scripts.bench.random_weights import write_backbones
from scripts.bench.timing import Timing, timed
from scripts.bench.training import overrides
from vimem.backbones.c3d import C3dNetwork

PYTHON = (sys.executable, "-m")
ROWS = ("clips", "start", "large", "options", "avx2", "stills", "features", "networks", "training", "devices")
KINDS = {"phone": "phone-like", "h264": "H.264 with one keyframe", "vp8": "VP8"}
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
BASELINE_MINUTES = 3  # of the long video, from which its baseline is scaled up


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch, self.inputs = args, scratch, Inputs(args.clips_folder.absolute(), args.data)
        self.vimem = (*PYTHON, "scripts.bench.random_weights") if args.random_weights else PYTHON
        self.some = args.clips // 4  # for the rows that are many, or slow

    def cold(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, module: str, *arguments: object, **environment: object) -> Timing:
        return timed(*self.vimem, module, *arguments, **{"VIMEM_CACHE": self.cold()} | environment)

    def predict(self, *arguments: object, **environment: object) -> Timing:
        return self.run("vimem.predict", *arguments, **environment)

    def clips(self) -> None:
        for codec, kind in KINDS.items():
            folder, cache = self.inputs.clips(self.args.clips, codec), self.cold()
            first = self.predict(folder, VIMEM_CACHE=cache)
            show(f"{self.args.clips} clips, {kind}", first, _baseline("resmem", folder))
            show("  against decoding every frame", first, _decoding(folder))
        show("  a rerun, against the first run", self.predict(folder, VIMEM_CACHE=cache), first)

    def start(self) -> None:
        single = self.inputs.clips(1, "phone")
        rounds = [(self.predict(single), _baseline("resmem", single)) for _ in range(3)]
        show("one clip, phone-like", *(min(side, key=lambda one: one.seconds) for side in zip(*rounds, strict=True)))
        show("predict --help", timed(*PYTHON, "vimem.predict", "--help"))
        show("import vimem", timed(sys.executable, "-c", "import vimem"))

    def large(self) -> None:
        folder = self.inputs.clips(self.some // 3, "hevc", "3840x2160")
        show(f"{self.some // 3} clips, 4K HEVC", ours := self.predict(folder), _baseline("resmem", folder))
        show("  against decoding every frame", ours, _decoding(folder))
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            ours = self.predict(self.inputs.long_video(self.args.minutes, Path(folder)))
        part_s = _decoding(self.inputs.long_video(BASELINE_MINUTES, self.cold())).seconds
        show(
            f"{self.args.minutes} minutes, against decoding",
            ours,
            Timing(part_s * self.args.minutes / BASELINE_MINUTES),
        )

    def options(self) -> None:
        for codec in ("phone", "vp8"):
            plain = self.predict(folder := self.inputs.clips(self.some, codec))
            print(f"{self.some} clips, {KINDS[codec]}, against scores alone")
            show("  --top", self.predict(folder, "--top", 3), plain)
            show("  --report", self.predict(folder, "--report", self.cold() / "report.html"), plain)
        show("  --exact", self.predict(folder, "--exact"), plain)
        show("  --model accurate", self.predict(folder, "--model", "accurate"), plain)
        edit, shots = self.inputs.long_video(1, self.cold()), ("--shots", self.cold() / "shots.csv")
        theirs = _baseline("resmem_shots", edit) if find_spec("scenedetect") else None
        show("--shots of a minute's edit", ours := self.predict(edit, *shots), theirs)
        show(
            "  with --top 1 --export, against that",
            self.predict(edit, *shots, "--top", 1, "--export", self.cold()),
            ours,
        )

    def avx2(self) -> None:
        for codec in ("phone", "vp8"):
            arguments = (self.inputs.clips(2 * self.some, codec), "--device", "cpu")
            ours, exact = self.predict(*arguments, **AVX2), self.predict(*arguments, "--exact", **AVX2)
            show(f"AVX2, {2 * self.some} clips, {KINDS[codec]}, against --exact", ours, exact)

    def stills(self) -> None:
        folder = self.inputs.stills(count := 4 * self.args.clips)
        show(f"{count} stills", ours := self.predict(folder), _baseline("resmem_stills", folder))
        show("  against --exact", ours, self.predict(folder, "--exact"))

    def features(self) -> None:
        folder = self.inputs.clips(2 * self.some, "vp8")
        ours = self.run("vimem.extract", "data=csv", f"data.root={folder.parent}")
        show(f"the default features, {2 * self.some} clips, against decoding", ours, _decoding(folder))
        folder, weights = self.inputs.clips(self.some, "vp8"), self.scratch / "c3d.pt"
        torch.save(C3dNetwork(487).state_dict(), weights)
        settings = ["data=csv", f"data.root={folder.parent}", "experiment=paper", f"features.c3d.weights={weights}"]
        ours = self.run("vimem.extract", *settings, "+features.frame_memorability.head=default")
        show(f"the paper's features, {self.some} clips", ours, _baseline("paper_features", folder))

    def networks(self) -> None:
        (clip,) = self.inputs.clips(1, "h264").iterdir()
        for name, *times_s in map(json.loads, self.run("scripts.bench.networks", clip).output.splitlines()):
            show(name, *map(Timing, times_s))

    def devices(self) -> None:
        if not torch.cuda.is_available():
            return
        folder = self.inputs.clips(self.args.clips, "phone")
        show("prediction, GPU against CPU", *(self.predict(folder, "--device", name) for name in ("cuda", "cpu")))
        settings, times = ("experiment=finetune", "data.folds=1", "model.kernel=false"), []  # on the demo's clips
        for name in ("cuda", "cpu"):
            cache, device = self.cold(), f"trainer.accelerator={name}"
            self.run("vimem.extract", *settings, device, VIMEM_CACHE=cache)
            times.append(self.run("vimem.train", *settings, device, f"hydra.run.dir={self.cold()}", VIMEM_CACHE=cache))
        show("fine-tuning, GPU against CPU", *times)

    def training(self) -> None:
        folder, cache, count = self.scratch / "labelled", self.cold(), self.args.cached_clips
        self.run("scripts.bench.training", "fill", folder, count, VIMEM_CACHE=cache)
        epoch_s = json.loads(self.run("scripts.bench.training", "epochs", folder, VIMEM_CACHE=cache).output)
        show(f"an epoch on {count} cached clips", *map(Timing, epoch_s))
        command = ("vimem.train", *overrides(folder), f"hydra.run.dir={self.scratch / 'run'}")
        show(f"a default run on {count} cached clips", self.run(*command, VIMEM_CACHE=cache))


def _baseline(name: str, folder: Path) -> Timing:
    return timed(*PYTHON, "scripts.bench.baselines", name, folder)


def _decoding(folder: Path) -> Timing:
    return timed(*PYTHON, "scripts.bench.decoding", folder)


def show(work: str, ours: Timing, baseline: Timing | None = None) -> None:
    def cells(timing: Timing) -> str:
        return f"{timing.seconds:9.3f} s" + (f"{timing.peak_bytes / 1e9:6.2f} GB" if timing.peak_bytes else " " * 9)

    beside = f"{cells(baseline)}{baseline.seconds / ours.seconds:8.2f}x" if baseline else ""
    print(f"{work:<52}{cells(ours)}{beside}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=ROWS)
    add("--data", type=Path, help="holds osie/images to make clips from; without it, scikit-image's pictures")
    add("--clips", type=int, default=96)
    add("--minutes", type=int, default=60, help="of the long video")
    add("--cached-clips", type=int, default=8000)
    add("--clips-folder", type=Path, default=Path("outputs/bench"), help="where the generated clips are kept")
    add("--random-weights", action="store_true", help="for a machine with no network")
    add("--cuda-tests", action="store_true", help="first check the GPU against the CPU")
    args = parser.parse_args()
    if args.cuda_tests and not torch.cuda.is_available():
        parser.error("--cuda-tests: PyTorch finds no GPU")
    with tempfile.TemporaryDirectory() as scratch:
        if args.random_weights:
            write_backbones(Path(scratch) / "backbones")
            os.environ.update(VIMEM_BACKBONES=f"{scratch}/backbones", BENCH_RANDOM_WEIGHTS="1")
        bench = Bench(args, Path(scratch))
        failed = args.cuda_tests and subprocess.run([*bench.vimem, "pytest", "tests/test_cuda.py"]).returncode
        device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
        print(f"Generated clips, {joblib.cpu_count()} cores, {device}{', random weights' * args.random_weights}")
        print(f"{'':<52}{'vimem':>11}{'baseline':>20}{'speed-up':>18}")
        for row in args.rows:
            getattr(bench, row)()
    sys.exit("Some of the CUDA tests failed." if failed else 0)


if __name__ == "__main__":
    main()
