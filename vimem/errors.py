"""The errors that a user can put right, and how a command shows them."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class VimemError(Exception):
    """A fault in the input or the set-up. The message names the file and the cause, and says what to do."""


class ClipError(VimemError):
    """One file cannot be scored, and the others still can. The message is the cause alone."""


@contextmanager
def as_command() -> Iterator[None]:
    """Send vimem's log to stderr, and end on a user's mistake with one message and status 2."""
    log, handler = logging.getLogger("vimem"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except (VimemError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    finally:
        log.removeHandler(handler)
