"""The errors that a user can put right, and how a command shows them."""

import atexit
import gc
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

BROKEN_PIPE_STATUS = 141  # as a shell reports a program that SIGPIPE ended
# How PyTorch, C++, the dynamic loader and the threading module say it, none of them with MemoryError.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|(can't|cannot) allocate memory|not enough memory|bad_alloc|failed to map segment|start new thread",
    re.IGNORECASE,
)


class VimemError(Exception):
    """A fault in the input or the set-up. The message names the file and the cause, and says what to do."""


class ClipError(VimemError):
    """One file cannot be scored, and the others still can. The message is the cause alone."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that it was raised from, means that no memory is left."""
    if error is None:
        return False
    by_message = isinstance(error, RuntimeError | ImportError | OSError) and _OUT_OF_MEMORY.search(str(error))
    return isinstance(error, MemoryError) or bool(by_message) or is_out_of_memory(error.__cause__)


@contextmanager
def log_shown() -> Iterator[None]:
    """For a Python call: show vimem's log on stderr, unless the caller has set up logging of their own."""
    log, handler = logging.getLogger("vimem"), logging.StreamHandler()
    level = log.level
    if not log.hasHandlers():
        log.addHandler(handler)
    log.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def as_command() -> Iterator[None]:
    """Send vimem's log to stderr, and end on a user's mistake with one message and status 2."""
    log, handler = logging.getLogger("vimem"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    atexit.register(gc.freeze)  # or Python spends half a second on collecting garbage as it exits
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):  # unbuffered, it drops what one write cannot take
        raw = io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding, sys.stdout.errors, None, True)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # whatever read the output has all that it wants
        _discard_unwritten_output()
        sys.exit(BROKEN_PIPE_STATUS)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if is_out_of_memory(error):
            print("error: out of memory. Free some and run this again; finished clips are cached.", file=sys.stderr)
        elif isinstance(error, VimemError | OSError):
            print(f"error: {error}", file=sys.stderr)
        else:
            raise
        _discard_unwritten_output()
        sys.exit(2)
    finally:
        log.removeHandler(handler)


def _discard_unwritten_output() -> None:
    """Python would try again as it exits, and report that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
