"""Check an installed vimem as a user would meet it: score a folder, train the demo, fine-tune, and score again.

    python scripts/check_install.py [FOLDER]

FOLDER is the `videos` folder of the test data. Without it, only generated clips are scored.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd

WITHOUT_FOOTAGE = {"audio_only.mp4", "black.mp4", "tiny.mp4", "av1.mkv", "edit_list.mp4", "hevc_10bit.mp4"}


def main() -> None:
    print(f"Python {sys.version.split()[0]}:", *(f"{name} {version(name)}" for name in ("torch", "av", "pillow")))
    with tempfile.TemporaryDirectory() as folder:

        def run(module: str, *arguments: str | Path, status: int = 0) -> str:
            command = [sys.executable, "-m", module, *arguments]
            done = subprocess.run(command, cwd=folder, env=os.environ | {"VIMEM_CACHE": folder}, stdout=subprocess.PIPE)
            assert done.returncode == status, f"{module} ended with status {done.returncode}"
            return done.stdout.decode()

        for videos in sys.argv[1:]:
            scores = pd.read_csv(io.StringIO(run("vimem.predict", Path(videos).resolve(), status=1)), index_col="file")
            assert set(scores.index[scores["score"].isna()]) == WITHOUT_FOOTAGE, scores
            shots = "shots.edl" if sys.version_info < (3, 14) else "shots.csv"
            run("vimem.predict", Path(videos, "portrait.mp4").resolve(), "--shots", shots, "--export", "shots")
        run("vimem.train", "task=short_term", "hydra.run.dir=run")
        assert json.loads(Path(folder, "run/metrics.json").read_text(encoding="utf-8"))["val_spearman"] > 0.8
        run("vimem.data.demo", "clips")
        run("vimem.predict", "clips", "--model", "run", "--report", "report.html", "--output", "scores.parquet")
        assert pd.read_parquet(Path(folder, "scores.parquet"))["score"].nunique() > 1
        # What the defaults leave unused: PEFT, timm and transformers.
        Path(folder, "clips/scores.csv").write_text(
            "file,score,caption\n" + "".join(f"video{n},{n},{n} dogs\n" for n in range(1, 13))
        )
        own = [
            "experiment=finetune",
            "model.finetune.blocks=1",
            "model.finetune.epochs=1",
            "data.folds=1",
            "~features.captions",
        ]
        own += ["+features.action.backbone=microsoft/xclip-base-patch32"]
        own += [
            "features.embedding.backbones=[timm/resnet18.a1_in1k]",
            "features.sequence.backbones=[microsoft/resnet-50]",
        ]
        own += ["features.text.encoders=[sentence-transformers/all-MiniLM-L6-v2]"]
        run("vimem.train", "data=csv", "data.root=clips", *own, "hydra.run.dir=own")


if __name__ == "__main__":
    main()
