"""A video, a still image or an array to windows of sampled frames."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from vimem.errors import ClipError
from vimem.video.damage import Damage
from vimem.video.frames import EVEN, Frames, Sampling, Source, Window
from vimem.video.images.still import check_file, from_image, open_image
from vimem.video.media import Media
from vimem.video.picture import Box, contrast, fit, inside_bars, resize, working_size
from vimem.video.timeline import Timeline

FADED = 0.4  # of the window's median contrast

# These frames are always decoded, and they alone judge bars and fades, so no sampling affects another.
_JUDGES = Sampling(EVEN, size=(0, 0))


def read_windows(
    source: Source,
    samplings: Collection[Sampling],
    threads: int = 1,
    on_progress: Callable[[], None] = lambda: None,
    after_s: float = 0.0,
    sound: bool = False,
) -> Iterator[Window]:
    """Each window of `source` that shows a picture, in order and while the later ones are decoded.

    An array is uint8 RGB, (T, H, W, 3) at 24 frames a second or one (H, W, 3) picture. `threads` is for the codec,
    and `on_progress` is called as packets are read. Windows that end by `after_s` are left out. A source that cannot be
    read raises ClipError, which can come after some windows.
    """
    if isinstance(source, Path):
        media = _open(source, threads, on_progress, sound)
    else:
        media = _from_array(source) if isinstance(source, np.ndarray) else from_image(source)
    previous = None
    for window in _windows(media, samplings, after_s):
        if previous:
            yield previous
        previous = window
    if previous:  # held back until now, as damage may lie beyond it
        yield replace(previous, note=media.full_note())
    elif not after_s:
        which = "the picture is" if len(media.timeline.times_s) == 1 else "every frame that was sampled is"
        raise ClipError(f"blank: {which} one flat colour")


def _windows(media: Media, samplings: Collection[Sampling], after_s: float) -> Iterator[Window]:
    timeline = media.timeline
    every_span = timeline.windows()
    if not (spans := [span for span in every_span if span[1] > after_s]):
        return
    plans = [{sampling: timeline.choose(sampling, *span) for sampling in (_JUDGES, *samplings)} for span in spans]
    needs = [np.concatenate(list(plan.values())) for plan in plans]
    wanted = np.unique(np.concatenate(needs))
    decoded = zip(wanted.tolist(), media.decode(wanted), strict=True)

    pictures: dict[int, Image.Image | None] = {}
    for span, plan, need in zip(spans, plans, needs, strict=True):
        first = timeline.on_screen(span[0])  # the last window overlaps the one before, and reuses its pictures
        pictures = {index: picture for index, picture in pictures.items() if index >= first}
        while need.max() not in pictures:
            pictures.update([next(decoded)])
        intact = {index: picture for index, picture in pictures.items() if picture is not None}
        if window := _window(timeline, span, plan, intact):
            sound = media.sound.between(*span) if media.sound else None
            yield replace(window, share=1 / len(every_span), note=media.full_note(), sound=sound)
    next(decoded, None)  # lets the decoder finish, and so count any damage after the last frame that was wanted


def _open(path: Path, threads: int, on_progress: Callable[[], None], sound: bool) -> Media:
    check_file(path)
    if image := open_image(path, on_progress):
        return image

    # Stills and arrays have no need of FFmpeg, which is slow to load.
    from vimem.video.decode import decode
    from vimem.video.scan import scan
    from vimem.video.sound import Sound

    video = scan(path, on_progress)
    damage = Damage(video.timeline, video.length_s, video.cut_short)
    pictures = partial(decode, video, damage=damage, threads=threads, on_progress=on_progress)
    return Media(video.timeline, pictures, damage=damage, sound=Sound(video, on_progress) if sound else None)


def _from_array(array: np.ndarray) -> Media:
    if array.dtype != np.uint8 or array.ndim not in (3, 4) or array.shape[-1] != 3 or not array.size:
        raise ClipError(
            f"frames must be uint8 RGB of shape (T, H, W, 3) or (H, W, 3), not {array.dtype} of shape {array.shape}"
        )
    frames = array if array.ndim == 4 else array[None]
    size = working_size(frames.shape[2], frames.shape[1])
    return Media(
        Timeline.steady(len(frames)), lambda wanted: (resize(Image.fromarray(frames[i]), size) for i in wanted)
    )


def _window(
    timeline: Timeline, span: tuple[float, float], plan: dict[Sampling, np.ndarray], pictures: dict[int, Image.Image]
) -> Window | None:
    """The window with the frames that `plan` lists for each sampling, or None if it is blank.

    `pictures` lacks the frames that are damaged.
    """
    judges = [index for index in np.unique(plan[_JUDGES]).tolist() if index in pictures and contrast(pictures[index])]
    if not judges:
        return None
    box = inside_bars([pictures[index] for index in judges])
    singles = {index for sampling, indices in plan.items() if sampling.run == 1 for index in indices.tolist()}
    contrasts = {index: contrast(pictures[index], box) for index in singles & pictures.keys()}
    if not (judges := [index for index in judges if contrasts[index]]):
        return None
    least = FADED * np.median([contrasts[index] for index in judges])
    good = [index for index in judges if contrasts[index] >= least]

    def nearest(index: int, candidates: list[int]) -> int:
        return int(np.abs(timeline.times_s[candidates] - timeline.times_s[index]).argmin())

    def usable(runs: list[list[int]]) -> list[int]:
        """A run that is damaged gives way to the nearest one that is not, or else to the nearest good frame."""
        intact = [run for run in runs if pictures.keys() >= set(run)]
        spares = intact or [[index] * len(runs[0]) for index in good]
        starts = [spare[0] for spare in spares]
        return [index for run in runs for index in (run if run in intact else spares[nearest(run[0], starts)])]

    frames = {}
    for sampling, indices in plan.items():
        if sampling is _JUDGES:
            continue
        if sampling.run == 1:
            taken = [i if contrasts.get(i, 0) >= least else good[nearest(i, good)] for i in indices.tolist()]
        else:
            taken = usable(indices.reshape(-1, sampling.run).tolist())
        frames[sampling] = Frames(timeline.times_s[taken], _pixels(pictures, taken, box, sampling))
    width, height = pictures[good[0]].size
    left, top, right, bottom = box
    return Window(*span, (top / height, left / width, bottom / height, right / width), frames)


def _pixels(pictures: dict[int, Image.Image], taken: list[int], box: Box, sampling: Sampling) -> np.ndarray:
    fitted = {index: fit(pictures[index], box, sampling) for index in set(taken)}
    return np.stack([fitted[index] for index in taken])
