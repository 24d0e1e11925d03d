"""A run loses nothing that its folder held, and shares none of the user's paths."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import vimem
from vimem.backbones.x3d import X3d
from vimem.evaluate.sweeps import settings_table
from vimem.train.results import RESULTS


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_a_second_run_keeps_the_first_whole_and_the_users_files_in_place(main, small):
    main(*small, "hydra.run.dir=run")
    first = contents("run")
    assert b"24 clips" in first[Path("train.log")] and Path(".hydra/overrides.yaml") in first
    for own in ("error.txt", "csv/mine.csv"):
        Path("run", own).write_text("mine")
    assert "earlier-runs/1" in main(*small, "hydra.run.dir=run", "model.dropout=0.1")
    assert contents("run/earlier-runs/1") == first
    assert Path("run/error.txt").read_text() == Path("run/csv/mine.csv").read_text() == "mine"
    assert settings_table([Path("run")]).inputs == [Path("run/metrics.json")]

    used = contents("run")
    main(*small, "hydra.run.dir=run", "data.root=sett", status=2)
    for picture in Path("set").glob("*.png"):  # which shows only once the clips are decoded
        picture.write_text("no picture")
    for folder in ("run", "new/run"):
        assert "cannot be read" in main(*small, f"hydra.run.dir={folder}", status=2)
    assert contents("run") == used and not Path("new").exists()


@pytest.mark.parametrize("name", ["predictions.csv", "run.yaml"])
def test_a_users_own_file_is_never_overwritten(main, small, name):
    Path(name).write_text("mine: 1")
    before = contents(".")
    assert name in main(*small, "hydra.run.dir=.", status=2)
    assert contents(".") == before


def test_a_second_sweep_keeps_the_first_and_is_not_mixed_with_it(main, small):
    main("-m", *small, "seed=0,1", "hydra.sweep.dir=sweep")
    first = contents("sweep/1")
    main("-m", *small, "seed=2", "hydra.sweep.dir=sweep")
    assert contents("sweep/1/earlier-runs/1") == first
    assert settings_table([Path("sweep")]).inputs == [Path("sweep/0/metrics.json")]


def test_a_tilde_is_the_home_folder_in_every_path(main, small, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.chdir(tmp_path)
    settings = [setting.replace("=set", "=~/set") for setting in small]
    main(*settings, "hydra.run.dir=~/run")
    assert "already finished" in main("resume=~/run")
    main("-m", *settings, "hydra.sweep.dir=~/sweep")
    assert Path("work/sweep/0/metrics.json").exists() and not Path("~").exists()


def test_a_model_holds_no_paths_and_still_finds_its_weights(main, small, monkeypatch, empty_cache, tmp_path):
    private = Path("ann lee/clips").absolute()
    private.parent.mkdir()
    shutil.move("set", private)
    torch.save(X3d().state_dict(), private / "x3d.pt")
    for picture in sorted(private.glob("*.png"))[12:]:
        picture.unlink()
    monkeypatch.setenv("PRIVATE", str(private))
    paths = ["data.root=${oc.env:PRIVATE}", "features.captions.vectors=${data.root}/vectors.txt"]
    paths += [f"+features.action.weights={private}/x3d.pt", "model.kernel=true", "data.val_fraction=0.3"]
    main(*small, *paths, "hydra.run.dir=run")
    for name in set(RESULTS) - {"test_predictions.csv"}:
        assert b"ann lee" not in Path("run", name).read_bytes(), name

    def score(seed):  # of a new picture each time, so that the weights are needed
        picture = np.random.default_rng(seed).integers(256, size=(64, 64, 3), dtype=np.uint8)
        return vimem.predict(picture, tmp_path / "work/run")["score"][0]

    monkeypatch.chdir(tmp_path)
    shutil.rmtree(empty_cache / "vimem-entries")
    assert np.isfinite(score(0))
    moved = (private / "x3d.pt").rename(tmp_path / "renamed.pt")
    with pytest.raises(vimem.VimemError, match=r"x3d\.pt is missing.*beside the model"):
        score(1)
    moved.rename(tmp_path / "work/run/renamed.pt")
    assert np.isfinite(score(2))
