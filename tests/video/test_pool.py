import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from vimem.errors import ClipError
from vimem.video import pool
from vimem.video.frames import EVEN, Sampling, Window
from vimem.video.pool import DecoderPool, Job
from vimem.video.reader import read_windows

SMALL = Sampling(EVEN, (32, 32))
LARGE = Sampling(EVEN, (400, 400))  # more than a pipe holds
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(pool.__file__).parents[2])}


@pytest.fixture(scope="module")
def clip(tmp_path_factory, scene, write_video):
    return write_video(tmp_path_factory.mktemp("pool") / "clip.webm", scene(12), "libvpx")


@pytest.fixture(scope="module")
def film(tmp_path_factory, scene, write_video):
    """Twenty windows."""
    path = tmp_path_factory.mktemp("pool") / "film.mkv"
    return write_video(path, scene(141, 32, 32), times_ms=range(0, 141_000, 1000), bf="0")


def workers(pid=None):
    children = psutil.Process(pid).children()
    return [child for child in children if child.status() != "zombie" and "vimem.video.worker" in str(child.cmdline())]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def endings(events):
    return {index: event for index, event in events if not isinstance(event, Window)}


def test_gives_what_the_reader_gives_and_prints_nothing(clip, film, tmp_path, capfd):
    (tmp_path / "bad.mp4").write_text("no video here")
    with DecoderPool([Job(path, [SMALL]) for path in (film, tmp_path / "bad.mp4", clip)], workers=2) as decoders:
        events = list(decoders)
    assert not workers()
    assert capfd.readouterr() == ("", "")
    assert isinstance(endings(events)[1], ClipError)
    for job, path in ((0, film), (2, clip)):
        *windows, ending = (event for index, event in events if index == job)
        assert ending is None
        for window, expected in zip(windows, read_windows(path, [SMALL]), strict=True):
            assert np.array_equal(window.frames[SMALL].pixels, expected.frames[SMALL].pixels)
            assert window.frames[SMALL].pixels.flags.writeable


def test_no_jobs():
    with DecoderPool([]) as decoders:
        assert list(decoders) == []


def test_reads_ahead_from_entry_but_only_so_far(film, monkeypatch):
    monkeypatch.setattr(pool, "READ_AHEAD_BYTES", 10_000_000)
    with DecoderPool([Job(film, [LARGE])]) as decoders:
        wait_until(lambda: decoders._queued_bytes >= 10_000_000)
        monkeypatch.setattr(pool, "STALL_LIMIT_S", 1)
        time.sleep(2.2)  # a worker that waits for a slow consumer has not hung
        assert decoders._queued_bytes < 15_000_000
        monkeypatch.undo()
        assert endings(decoders) == {0: None}


@pytest.mark.parametrize(("fault", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "hung")])
def test_a_decoder_that_crashes_or_hangs_costs_one_file(fault, cause, clip, film, monkeypatch):
    monkeypatch.setattr(pool, "READ_AHEAD_BYTES", 1)
    with DecoderPool([Job(film, [LARGE]), Job(clip, [SMALL])], workers=1) as decoders:
        events = iter(decoders)
        next(events)
        monkeypatch.setattr(pool, "STALL_LIMIT_S", 2)
        workers()[0].send_signal(fault)
        ended = endings(events)
    assert cause in str(ended[0])
    assert ended[1] is None


@pytest.mark.parametrize("midway", [False, True])
def test_an_exception_in_the_consumer_ends_the_workers(midway, film):
    with pytest.raises(ZeroDivisionError), DecoderPool([Job(film, [LARGE])] * 4, workers=2) as decoders:
        if midway:
            next(iter(decoders))
        raise ZeroDivisionError
    assert not workers()


def test_an_unguarded_script_runs_once_and_lends_the_workers_no_module(clip, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts" / "run.py").write_text(f"""
import sys
from pathlib import Path
from vimem.video.pool import DecoderPool, Job
with DecoderPool([Job(Path({str(clip)!r}), [])]) as decoders:
    print(list(decoders)[-1], {{"av", "cv2", "decord", "torch", "pandas"}} & set(sys.modules))
""")
    done = subprocess.run([sys.executable, "scripts/run.py"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True)
    assert (done.stdout, done.stderr) == (b"(0, None) set()\n", b"")


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(end, film):
    script = f"""
import signal, time
from pathlib import Path
from vimem.video.frames import Sampling
from vimem.video.pool import DecoderPool, Job
signal.signal(signal.SIGINT, signal.default_int_handler)
with DecoderPool([Job(Path({str(film)!r}), [{LARGE!r}])] * 8, workers=2) as decoders:
    next(iter(decoders))
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script], env=ENVIRONMENT, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        left = workers(parent.pid)
        parent.send_signal(end)
    assert len(left) == 2
    wait_until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in left))
