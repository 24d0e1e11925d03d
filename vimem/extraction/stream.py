"""Run a computation over batches of windows while the next ones decode. Every command reads clips through here."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TypeVar

import joblib
import torch

from vimem.device import plain_autograd
from vimem.errors import ClipError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.progress import progress
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.frames import Cuts, Sampling, Source, Window
from vimem.video.pool import DecoderPool, Event, Job

Result = TypeVar("Result")

CLIPS_PER_BATCH = {"cpu": 1, "cuda": 16}  # one clip's frames fill a core's matrix units
STILLS_PER_CLIP = 8
MOST_PARALLEL_BATCHES = {"cpu": 8, "cuda": 2}


def stream(
    sources: Mapping[int, Source],
    features: Collection[Feature],
    samplings: Collection[Sampling],
    compute: Callable[[Batch], list[Result]],
    device: torch.device,
    first_windows: Mapping[int, int] | None = None,
    cuts: Callable[[int], Cuts] = lambda _: None,
    shortcuts: Shortcuts = EXACT,
) -> Iterator[tuple[int, Result | ClipError | None]]:
    """Yield (source number, result) per window, then None for a source that ended well, or a ClipError.

    `first_windows` holds the window at which some files are to be taken up, and `cuts` gives a source's shots.

    Several batches run side by side, each on a thread with its own share of the cores. While the decoders compete for
    those cores, this is much quicker than one batch on all of them, whose threads would keep waiting for each other.
    """
    cores, all_threads = joblib.cpu_count(), torch.get_num_threads()
    parallel_batches = min(cores, MOST_PARALLEL_BATCHES[device.type])
    batch_clips = float(CLIPS_PER_BATCH[device.type])

    def run(windows: list[tuple[int, Window]]) -> list[Result]:
        nonlocal batch_clips
        try:
            with torch.no_grad():
                batch = Batch([window for _, window in windows], device, [number for number, _ in windows], shortcuts)
                return compute(batch) if windows else []
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise
        half = len(windows) // 2  # out here the failed attempt's tensors have been freed
        batch_clips = min(batch_clips, sum(_clips(window) for _, window in windows[:half]))
        return run(windows[:half]) + run(windows[half:])

    with ExitStack() as stack:
        sound, firsts = any(feature.needs_sound for feature in features), first_windows or {}
        jobs = {n: Job(source, samplings, firsts.get(n, 0), sound, cuts(n), shortcuts) for n, source in sources.items()}
        events = _decode(jobs, stack)
        with plain_autograd():
            for feature in features:
                feature.prepare(device, shortcuts.int8)
        stack.callback(torch.set_num_threads, all_threads)
        executor = ThreadPoolExecutor(
            parallel_batches, initializer=torch.set_num_threads, initargs=(cores // parallel_batches,)
        )
        stack.callback(executor.shutdown, cancel_futures=True)

        bar = stack.enter_context(progress(None, "Reading", len(sources)))
        shares_done: dict[int, float] = defaultdict(float)  # of the files under way
        running: deque[tuple[list[tuple[int, Event]], Future[list[Result]]]] = deque()

        def finish_oldest() -> Iterator[tuple[int, Result | ClipError | None]]:
            done, future = running.popleft()
            results = iter(future.result())
            for number, event in done:
                share = event.share if isinstance(event, Window) else 1 - shares_done.pop(number, 0)
                bar.update(min(share, len(sources) - bar.n))
                if isinstance(event, Window):
                    shares_done[number] += share
                yield number, next(results) if isinstance(event, Window) else event

        for chunk in _chunks(events, lambda: batch_clips):
            windows = [(number, event) for number, event in chunk if isinstance(event, Window)]
            running.append((chunk, executor.submit(run, windows)))
            while running and (len(running) > parallel_batches or running[0][1].done()):
                yield from finish_oldest()
        while running:
            yield from finish_oldest()


def _decode(jobs: dict[int, Job], stack: ExitStack) -> Iterable[tuple[int, Event]]:
    numbers = [number for number, job in jobs.items() if isinstance(job.source, Path)]
    pool = stack.enter_context(DecoderPool([jobs.pop(number) for number in numbers]))
    return chain(*map(_read_here, jobs, jobs.values()), ((numbers[index], event) for index, event in pool))


def _read_here(number: int, job: Job) -> Iterator[tuple[int, Event]]:
    from vimem.video.reader import read_windows  # frames in memory need no decoder, and so no worker

    try:
        windows = read_windows(job.source, job.samplings, cuts=job.cuts, shortcuts=job.shortcuts)
        yield from ((number, window) for window in windows)
        yield number, None
    except ClipError as error:
        yield number, error


def _chunks(events: Iterable[tuple[int, Event]], size: Callable[[], float]) -> Iterator[list[tuple[int, Event]]]:
    chunk: list[tuple[int, Event]] = []
    clips = 0.0
    for number, event in events:
        chunk.append((number, event))
        clips += _clips(event) if isinstance(event, Window) else 0
        if clips >= size() or not clips:  # a file's end does not wait for a batch that it has no part in
            yield chunk
            chunk, clips = [], 0
    yield chunk


def _clips(window: Window) -> float:
    """How much of a batch a window fills."""
    return 1 if window.end_s - window.start_s > 0.1 else 1 / STILLS_PER_CLIP
