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
