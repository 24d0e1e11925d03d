"""Decode many files at once, in processes that may hang or crash at the cost of one file."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import joblib

from vimem.errors import ClipError
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.frames import Cuts, Sampling, Source, Window
from vimem.video.worker import HEARTBEAT

READ_AHEAD_BYTES = 150_000_000
STALL_LIMIT_S = 60

Event = Window | ClipError | None


class Job(NamedTuple):
    source: Source  # a DecoderPool takes files alone
    samplings: Collection[Sampling]
    first: int = 0  # windows with a lower number are left out
    sound: bool = False
    cuts: Cuts = None
    shortcuts: Shortcuts = EXACT


# A fresh interpreter, where multiprocessing would fork CUDA's state or run the user's script again. -P keeps the
# current directory off its path, and the package comes from wherever this copy of it lies.
_COMMAND = (
    sys.executable,
    "-P",
    "-c",
    "import sys; sys.path.insert(0, sys.argv[1]); import vimem; del sys.path[0]; "
    "import vimem.video.worker; vimem.video.worker.serve()",
    str(Path(__file__).parents[2]),
)


class DecoderPool:
    """Starts decoding on entry, and iterates over (index of the job, event).

    A file's events are its Windows in order, then None if it ended well, or a ClipError that voids them.
    The events of different files interleave.
    """

    def __init__(self, jobs: Sequence[Job], workers: int | None = None) -> None:
        cores = joblib.cpu_count()
        self._workers = [_Worker() for _ in range(min(len(jobs), workers or cores))]
        self._codec_threads = max(1, cores // max(1, len(self._workers)))
        self._jobs = deque(enumerate(jobs))
        self._unfinished = len(jobs)
        self._events: deque[tuple[int, Event]] = deque()
        self._queued_bytes = 0
        self._failure: BaseException | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._threads = [threading.Thread(target=self._drive, args=(worker,), daemon=True) for worker in self._workers]
        self._threads.append(threading.Thread(target=self._watch, daemon=True))

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        for worker in self._workers:
            worker.kill()
        for thread in self._threads:
            thread.join()

    def __iter__(self) -> Iterator[tuple[int, Event]]:
        while self._unfinished:
            with self._changed:
                self._changed.wait_for(lambda: self._events or self._failure)
                if self._failure:
                    raise self._failure
                index, event = self._events.popleft()
                self._queued_bytes -= _bytes(event)
                self._changed.notify_all()
            self._unfinished -= not isinstance(event, Window)
            yield index, event

    def _drive(self, worker: "_Worker") -> None:
        """Feed one worker, and queue what it sends."""
        try:
            while numbered := self._next_job():
                index, job = numbered
                for event in worker.read(job, self._codec_threads):
                    with self._changed:
                        self._changed.wait_for(lambda: self._queued_bytes < READ_AHEAD_BYTES or self._closed.is_set())
                        if self._closed.is_set():
                            return
                        self._events.append((index, event))
                        self._queued_bytes += _bytes(event)
                        self._changed.notify_all()
        except Exception as error:  # such as no memory to start a process: no fault of the file
            with self._changed:
                self._failure = error
                self._changed.notify_all()
        finally:
            worker.stop()

    def _next_job(self) -> tuple[int, Job] | None:
        with self._changed:
            return self._jobs.popleft() if self._jobs and not self._closed.is_set() else None

    def _watch(self) -> None:
        """Count seconds, and not the clock's time, so that a suspended program does not look like a hung decoder."""
        while not self._closed.wait(1):
            for worker in self._workers:
                worker.tick()


class _Worker:
    """One decoding process, which is replaced when it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False
        self._awaited = False
        self._silent_s = 0

    def read(self, job: Job, threads: int) -> Iterator[Event]:
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout and isinstance(job.source, Path)
        try:
            process.stdin.write(pickle.dumps((job.source.absolute(), tuple(job.samplings), threads, *job[2:])))
            process.stdin.flush()
            while not self._killed:
                self._silent_s, self._awaited = 0, True
                event = pickle.load(process.stdout)
                self._awaited = False
                if event != HEARTBEAT:
                    yield event
                    if not isinstance(event, Window):
                        return
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            if self._silent_s > STALL_LIMIT_S:
                yield ClipError(f"the decoder hung: it made no progress for {STALL_LIMIT_S} s")
            else:
                yield ClipError(f"the decoder crashed (exit status {process.returncode})")

    def tick(self) -> None:
        if self._awaited and (process := self._process):
            self._silent_s += 1
            if self._silent_s > STALL_LIMIT_S:
                process.kill()

    def kill(self) -> None:
        """End the work for good, from another thread."""
        self._killed = True
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        process, self._process, self._awaited = self._process, None, False
        if process:
            with suppress(BrokenPipeError), process:  # closes the pipes, and waits
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        _COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is the parent's to handle
    )
    if sys.platform == "linux" and process.stdout:
        import fcntl

        # Each read from the pipe waits its turn for the interpreter's lock, so fewer and larger ones are faster.
        with suppress(PermissionError):
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
    return process


def _bytes(event: Event) -> int:
    if not isinstance(event, Window):
        return 0
    return sum(frames.pixels.nbytes for frames in event.frames.values()) + getattr(event.sound, "nbytes", 0)
