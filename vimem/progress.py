"""The one style of progress bar."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, label: str, total: float | None = None, unit: str = "clip") -> tqdm:
    """A bar on stderr that appears only once the work has proved slow, and that spares a log file most updates."""
    quiet_s = 0.2 if sys.stderr.isatty() else 10
    layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} [{remaining} left, {rate_fmt}]"
    return tqdm(items, label, total, False, unit=unit, delay=2, mininterval=quiet_s, smoothing=0.05, bar_format=layout)
