"""An animation that Pillow reads: a WebP file, or an image that a caller has opened."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from PIL import Image

from vimem.errors import ClipError
from vimem.video.damage import LEAST_INTACT_SHARE
from vimem.video.images.partial import DECODING_ERRORS
from vimem.video.images.render import render
from vimem.video.media import Media
from vimem.video.timeline import Timeline

MAX_ANIMATION_PIXELS = 40_000_000
SHORTEST_FRAME_MS, UNTIMED_FRAME_MS = 10, 100  # browsers show a frame of 10 ms or less for 100


def is_animation(image: Image.Image) -> bool:
    """The frames of other formats are pages, layers or views of one scene."""
    return image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False)


def from_animation(image: Image.Image, on_progress: Callable[[], None]) -> Media:
    """Pillow gives a frame's duration only by decoding it, and each frame is drawn over the one before."""
    if image.width * image.height > MAX_ANIMATION_PIXELS:
        raise ClipError(f"too large: the limit for an animation is {MAX_ANIMATION_PIXELS // 10**6} million pixels")
    first = int(image.info.get("default_image", False))  # an APNG may start with a picture for viewers of stills
    frames, kept_share = getattr(image, "n_frames", 1) - first, image.info.get("kept_share", 1)
    current, durations_ms = image.tell(), []
    with suppress(*DECODING_ERRORS):
        for index in range(frames):
            on_progress()
            _seek(image, first + index)
            image.load()
            duration_ms = image.info.get("duration", 0)
            durations_ms.append(duration_ms if duration_ms > SHORTEST_FRAME_MS else UNTIMED_FRAME_MS)
    _seek(image, current)

    times_s = np.cumsum([0, *durations_ms]) / 1000
    flaw = "damaged" if len(durations_ms) < frames else "cut short" if kept_share < 1 else ""
    if len(durations_ms) / frames * kept_share < LEAST_INTACT_SHARE:
        raise ClipError(f"the animation is {flaw}: less than half of it can be decoded")

    def decode(wanted: np.ndarray) -> Iterator[Image.Image]:
        for index in wanted.tolist():
            on_progress()
            _seek(image, first + index)
            picture, _ = render(image)
            if index == wanted[-1]:
                _seek(image, current)  # a reader asks for no more, so there is no later moment to do it
            yield picture

    notes = [f"{flaw}: scored the first {times_s[-1]:.1f} s"] if flaw else []
    return Media(Timeline(times_s[:-1], float(times_s[-1])), decode, "; ".join(notes + render(image)[1]))


def _seek(image: Image.Image, index: int) -> None:
    if image.format == "PNG" and index < image.tell():  # Pillow loses its place if it rewinds from any other frame
        image.seek(getattr(image, "n_frames", 1) - 1)
        image.load()
    image.seek(index)
