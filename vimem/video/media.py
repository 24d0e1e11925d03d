"""An opened video, animation, still or array, whatever library reads it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from vimem.video.damage import Damage
from vimem.video.picture import thumbnail
from vimem.video.timeline import Timeline

if TYPE_CHECKING:
    from vimem.video.sound import Sound

Keep = Callable[[int, np.ndarray], bool]  # from a frame's index and its thumbnail, whether its picture is wanted
Skimmed = tuple[np.ndarray, Image.Image | None]  # a frame's thumbnail, and its picture if that is wanted


@dataclass(frozen=True)
class Media:
    timeline: Timeline
    # Ascending frame indices to RGB pictures at the working size, or to None for a frame that is damaged.
    decode: Callable[[np.ndarray], Iterator[Image.Image | None]]
    note: str = ""  # what was done about a flaw that was found on opening
    damage: Damage | None = None  # what decoding finds
    sound: "Sound | None" = None
    novelty: np.ndarray | None = None  # (frames,) known without decoding; it peaks where a shot begins
    # Like `decode`, for a few frames anywhere. But it stops at any doubt, and counts no damage.
    seek: Callable[[np.ndarray], Iterator[Image.Image]] = lambda _: iter(())
    keyframes: np.ndarray | None = None  # their indices, if they come often and other frames take longer to decode
    steady: bool = False  # its keyframes come at one interval, so its encoder put none at a cut
    quick_skim: Callable[[Keep], Iterator[Skimmed | None]] | None = None  # makes no picture that is not wanted

    def skim(self, keep: Keep) -> Iterator[Skimmed | None]:
        """Every frame, or None for one that is damaged."""
        if self.quick_skim:
            yield from self.quick_skim(keep)
            return
        for index, picture in enumerate(self.decode(np.arange(len(self.timeline.times_s)))):
            small = None if picture is None else thumbnail(picture)
            yield None if small is None else (small, picture if keep(index, small) else None)

    def full_note(self) -> str:
        return "; ".join(filter(None, (self.note, *(part.note() for part in (self.damage, self.sound) if part))))
