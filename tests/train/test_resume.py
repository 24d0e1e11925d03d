"""A resumed run ends as an unbroken one would have, or is refused."""

import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.train.test_folder import contents
from vimem.model.file import read_model_file
from vimem.train import dataset, results, run
from vimem.train.module import ViMemModule

LONGER = ("model=paper", "trainer.max_epochs=4", "model.optimiser.lr=0.01")


@pytest.fixture
def interrupt(main, monkeypatch):
    """Run a command, with Ctrl-C pressed as a function is called."""

    def interrupted(*arguments, at=(results, "predict_held_out")):
        def stop(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(*at, stop)
            main(*arguments, status=130)

    return interrupted


@pytest.mark.parametrize("stop", ["in extraction", "in an epoch", "after the last epoch"])
def test_a_resumed_run_ends_as_an_unbroken_one(main, small, interrupt, monkeypatch, stop):
    main(*small, *LONGER, "hydra.run.dir=unbroken")
    begin, epochs = ViMemModule.on_train_epoch_start, []

    def counted(module):
        epochs.append(module.current_epoch)
        if epochs == [0, 1, 2] and stop == "in an epoch":
            raise KeyboardInterrupt
        begin(module)

    monkeypatch.setattr(ViMemModule, "on_train_epoch_start", counted)
    at = (run, "load_data") if stop == "in extraction" else (results, "predict_held_out")
    interrupt(*small, *LONGER, "hydra.run.dir=run", at=at)
    assert not Path("run/model.safetensors").exists()

    Path("elsewhere").mkdir()
    shutil.move("run", "elsewhere/moved")
    monkeypatch.chdir("elsewhere")
    main("resume=moved")
    assert epochs.count(0) == 1
    np.testing.assert_equal(read_model_file("moved").arrays, read_model_file("../unbroken").arrays)


def test_changed_data_is_refused_and_the_run_is_left_as_it_was(main, small, interrupt, monkeypatch):
    interrupt(*small, "hydra.run.dir=run")
    before, rows = contents("run"), Path("set/scores.csv").read_text().splitlines()
    changes = [
        ("labels", "scores.csv", "\n".join(rows[:-1]).encode()),
        ("labels", "scores.csv", "\n".join([*rows[:-1], "23.png,0.123,a cat 23"]).encode()),
        ("captions", "scores.csv", "\n".join(rows).replace("cat 23", "dog").encode()),
        ("clips", "0.png", Path("set/1.png").read_bytes()),
        ("word vectors", "vectors.txt", b"a 0.1 0.2 0.3\ncat 0.9 0.1 0.2\n"),
    ]
    for part, name, changed in changes:
        original = Path("set", name).read_bytes()
        Path("set", name).write_bytes(changed)
        assert f"the {part} have changed" in main("resume=run", status=2)
        Path("set", name).write_bytes(original)
    with monkeypatch.context() as patch:
        patch.setattr(dataset, "split_clips", lambda *_: [(np.arange(5, 24), np.arange(5))])
        assert "the splits have changed" in main("resume=run", status=2)
    assert contents("run") == before
    main("resume=run")


def test_data_that_has_moved_is_found_or_can_be_named(main, small, interrupt):
    interrupt(*small, "hydra.run.dir=run")
    Path("project").mkdir()
    for folder in ("set", "run"):
        shutil.move(folder, "project")
    interrupt("resume=project/run")
    shutil.move("project/set", "other")
    assert "If it has moved, add data.root=PATH" in main("resume=project/run", status=2)
    main("resume=project/run", "data.root=other", "features.captions.vectors=other/vectors.txt")
    assert "already finished" in main("resume=project/run")


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_full_disk_is_one_line_and_the_run_can_be_resumed(main, small, monkeypatch):
    limits, begin = resource.getrlimit(resource.RLIMIT_FSIZE), ViMemModule.on_train_epoch_start

    def fill_up(module):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]) if module.current_epoch else limits)
        begin(module)

    try:
        with monkeypatch.context() as patch:
            patch.setattr(ViMemModule, "on_train_epoch_start", fill_up)
            message = main(*small, "logger=tensorboard", "hydra.run.dir=run", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.splitlines()[-1].startswith("error: cannot write")
    main("resume=run")


def test_a_sweep_is_not_finished_on_other_labels(main, small, interrupt):
    sweep = ("-m", *small, "seed=0,1", "hydra.sweep.dir=sweep")
    interrupt(*sweep)
    before = contents("sweep")
    Path("set/scores.csv").write_text(Path("set/scores.csv").read_text().replace("png,0.", "png,0.1"))
    assert "the labels have changed" in main(*sweep, "resume=true", status=2)
    assert contents("sweep") == before
