"""An opened video, animation, still or array, whatever library reads it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from vimem.video.damage import Damage
from vimem.video.timeline import Timeline

if TYPE_CHECKING:
    from vimem.video.sound import Sound


@dataclass(frozen=True)
class Media:
    timeline: Timeline
    # Ascending frame indices to RGB pictures at the working size, or to None for a frame that is damaged.
    decode: Callable[[np.ndarray], Iterator[Image.Image | None]]
    note: str = ""  # what was done about a flaw that was found on opening
    damage: Damage | None = None  # what decoding finds
    sound: "Sound | None" = None

    def full_note(self) -> str:
        return "; ".join(filter(None, (self.note, *(part.note() for part in (self.damage, self.sound) if part))))
