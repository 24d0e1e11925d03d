"""An opened video, animation, still or array, whatever library reads it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vimem.video.timeline import Timeline


@dataclass(frozen=True)
class Media:
    timeline: Timeline
    decode: Callable[[np.ndarray], Iterator[Image.Image]]  # ascending frame indices to RGB at the working size
    note: str = ""  # what was done about a flaw
