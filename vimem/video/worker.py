"""The program that each of DecoderPool's processes runs: pickled jobs in on stdin, pickled events out on stdout."""

import importlib
import os
import pickle
import queue
import threading
import time
from contextlib import suppress
from typing import IO, Any

from vimem.errors import ClipError

HEARTBEAT = "still decoding"
HEARTBEAT_S = 0.5


# On Windows, loading a DLL can hang while another thread waits on stdin, so these are loaded before that thread starts.
DECODERS = (
    "vimem.video.reader",
    "vimem.video.decode",
    "vimem.video.sound",
    "decord",
    "PIL.AvifImagePlugin",
    "PIL.WebPImagePlugin",
)


def serve() -> None:
    requests, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a library that is loaded later finds no read under way on stdin
    os.dup2(2, 1)  # what a library prints must not land among the events
    for module in DECODERS:
        with suppress(Exception):  # one that is missing or broken is reported for the files that need it
            importlib.import_module(module)
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    sent_at = time.monotonic()

    def send(event: object) -> None:
        nonlocal sent_at
        pickle.dump(event, events, protocol=5)
        events.flush()
        sent_at = time.monotonic()

    def on_progress() -> None:
        if time.monotonic() - sent_at > HEARTBEAT_S:
            send(HEARTBEAT)

    while True:
        path, samplings, threads, *options = jobs.get()
        try:
            from vimem.video.reader import read_windows  # here, so that a broken installation is reported too

            for window in read_windows(path, samplings, threads, on_progress, *options):
                send(window)
            send(None)
        except ClipError as error:
            send(error)
        except Exception as error:
            send(ClipError(f"the decoder failed ({type(error).__name__}: {error})"))


def _listen(requests: IO[bytes], jobs: queue.SimpleQueue[Any]) -> None:
    """Pass jobs on, and end the process when stdin closes, as it does however the parent dies."""
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        os._exit(0)
