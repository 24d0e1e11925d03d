"""The built wheel works by itself, away from the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def test_the_wheel_predicts_and_trains(tmp_path, clips, train):
    def run(*arguments):
        done = subprocess.run(list(map(str, arguments)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    venv.create(tmp_path / "env")
    programs = tmp_path / "env/bin"
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed. A folder in a .pth file does not bring its own .pth files, so not the checkout.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    code = f"import vimem; print(vimem.__file__, vimem.predict({str(clips)!r}).score.notna().sum())"
    location, scored = run(programs / "python", "-c", code).split()
    assert Path(location).is_relative_to(tmp_path) and scored == "4"
    run(programs / "vimem-predict", clips / "coffee.mp4", "--report", "page.html")
    assert (Path(location).parent / "checkpoints/accurate.safetensors").exists()
    assert "coffee.mp4" in (tmp_path / "page.html").read_text()
    settings = [
        "features=paper_g1",
        "~features.inception",
        "~features.saliency",
        "trainer.max_epochs=2",
        "data.folds=1",
    ]
    run(programs / "vimem-train", *settings, "trainer.accelerator=cpu")
    [metrics] = tmp_path.glob("outputs/*/metrics.json")
    assert json.loads(metrics.read_text())["val_mse"] == pytest.approx(train(*settings)[0]["val_mse"], rel=1e-3)


def test_the_shipped_files_stay_under_twenty_megabytes():
    assert 0 < sum(path.stat().st_size for path in (CHECKOUT / "checkpoints").iterdir()) < 20e6
