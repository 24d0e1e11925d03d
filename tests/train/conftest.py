import importlib
import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.hydra_config import HydraConfig
from PIL import Image


@pytest.fixture
def main(monkeypatch, capsys, tmp_path):
    """Run a training command in this process and in an empty directory. Returns what it wrote to stderr."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(HydraConfig.instance(), "cfg", None)
    root = logging.getLogger()
    monkeypatch.setattr(root, "handlers", [])  # Hydra replaces them
    level = root.level

    def run(*arguments, status=0, module="train"):
        monkeypatch.setattr(sys, "argv", [module, *arguments])
        try:
            importlib.import_module(f"vimem.{module}.__main__").main()
        except SystemExit as end:
            ended = end.code
        else:
            ended = 0
        message = capsys.readouterr().err
        assert ended == status and "Traceback" not in message, message
        return message

    yield run
    root.setLevel(level)


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    """Write generated pictures to a folder of the working directory, and return their labels: each one's red."""
    monkeypatch.chdir(tmp_path)

    def write(folder="set", count=40, seed=0, **columns):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {"file": [f"{number}.png" for number in range(count)], "score": rng.random(count).round(4)}
        )
        Path(folder).mkdir(parents=True, exist_ok=True)
        for file, red in table.to_numpy():
            pixels = rng.integers(64, size=(8, 8, 3)) + np.array([191 * red, 60, 60])
            Image.fromarray(pixels.astype(np.uint8)).resize((64, 64)).save(Path(folder, file))
        (table := table.assign(**columns)).to_csv(Path(folder, "scores.csv"), index=False)
        return table

    return write


@pytest.fixture
def quick():
    """Settings for `vimem.train` on set/, with the colour histogram as the one feature."""
    dropped = [f"~features.{name}" for name in ("inception", "saliency", "captions", "c3d")]
    return ["data=csv", "data.root=set", "features=paper_g1", *dropped, "logger=[]", "trainer.accelerator=cpu"]


@pytest.fixture
def small(main):
    """Overrides for a quick run on set/ in the working directory: 24 generated pictures with captions."""
    rng, folder = np.random.default_rng(0), Path("set")
    folder.mkdir()
    table = pd.DataFrame({"file": [f"{number}.png" for number in range(24)], "score": rng.random(24).round(3)})
    for file in table["file"]:
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize((64, 64)).save(folder / file)
    table.assign(caption=[f"a cat {number}" for number in range(24)]).to_csv(folder / "scores.csv", index=False)
    (folder / "vectors.txt").write_text("a 0.1 0.2 0.3\ncat 0.3 0.1 0.2\n")
    features = ["features=paper_g1", "~features.inception", "~features.saliency"]
    data = ["data=csv", "data.root=set", "features.captions.vectors=set/vectors.txt", "data.folds=1"]
    return [*data, *features, "model.kernel=false", "trainer.max_epochs=2", "trainer.accelerator=cpu"]
