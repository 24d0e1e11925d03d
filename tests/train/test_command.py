"""The training and extraction commands, as processes."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from vimem.cache import Cache


def test_a_wrong_root_is_one_line_and_never_the_demo(command, tmp_path):
    done = command("vimem.train", "data.root=nowhere", status=2, cwd=tmp_path)
    assert done.stderr.startswith("error: nowhere") and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_one_failed_trial_loses_no_others_and_a_resumed_sweep_repeats_none(main, small):
    sweep = ("-m", *small, "model=paper", "model.optimiser.lr=1e30,0.001", "hydra.sweep.dir=sweep")
    assert "error in sweep/0: the loss became NaN" in main(*sweep, status=1)
    finished_ns = Path("sweep/1/metrics.json").stat().st_mtime_ns
    main(*sweep, "resume=true", status=1)
    assert Path("sweep/1/metrics.json").stat().st_mtime_ns == finished_ns


def test_a_running_run_keeps_its_folder_to_itself_and_once_killed_resumes_with_one_option(main, small, tmp_path):
    settings = [*small, "model.patience=200", "trainer.max_epochs=30", "seed=5", f"hydra.run.dir={tmp_path}"]
    with subprocess.Popen(
        [sys.executable, "-m", "vimem.train", *settings], stderr=subprocess.PIPE, text=True
    ) as process:
        while not (tmp_path / ".vimem-unfinished/fold0.ckpt").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "in use by another run" in main(*settings, status=2)
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    assert not (tmp_path / "model.safetensors").exists()
    assert "keeps its settings" in main(f"resume={tmp_path}", "seed=6", status=2)
    main(f"resume={tmp_path}")
    assert json.loads((tmp_path / "metrics.json").read_text())["seed"] == 5


def test_shards_run_side_by_side_and_fill_one_cache(command, small, empty_cache, tmp_path):
    launcher = ("hydra/launcher=submitit_local", f"hydra.sweep.dir={tmp_path / 'sweep'}")
    command("vimem.extract", "-m", *small, "shards=2", "shard=0,1", *launcher, cwd=Path.cwd())
    for feature in ("color_histogram", "fingerprint"):  # all that training takes from a clip
        assert len(list(Cache().entries.glob(f"{feature}-*/*/*"))) == 24
