"""A video, a still image or an array to windows of sampled frames."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from vimem.errors import ClipError
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.damage import Damage
from vimem.video.frames import Cuts, Sampling, Source, Span, Window
from vimem.video.images.still import check_file, from_image, open_image
from vimem.video.media import Media
from vimem.video.picture import resize, working_size
from vimem.video.planner import Decoded, Planner
from vimem.video.shots import ShotFinder, cut_after, on_frames, spans_with_shots
from vimem.video.slack import repeatable_slots
from vimem.video.timeline import Timeline
from vimem.video.window import JUDGES, Judged, make_window, weighed


def read_windows(
    source: Source,
    samplings: Collection[Sampling],
    threads: int = 1,
    on_progress: Callable[[], None] = lambda: None,
    first: int = 0,
    sound: bool = False,
    cuts: Cuts = None,
    shortcuts: Shortcuts = EXACT,
) -> Iterator[Window]:
    """Each window of `source` that shows a picture, in order of their starts and while the later ones are decoded.

    An array is uint8 RGB, (T, H, W, 3) at 24 frames a second or one (H, W, 3) picture. `threads` is for the codec,
    and `on_progress` is called as packets are read. Windows with a number below `first` are left out. With `cuts`, the
    shots' windows come too. A source that cannot be read raises ClipError, which can come after some windows.
    """
    if isinstance(source, Path):
        opened = partial(_open, source, threads, on_progress, sound, shortcuts.decord)
    else:
        opened = partial(_from_array, source) if isinstance(source, np.ndarray) else partial(from_image, source)
    media, samplings = opened(), (JUDGES, *samplings)
    timeline, begin = media.timeline, max(0, first - 1)  # a window's durations depend on the one before it

    if isinstance(cuts, str) and len(timeline.times_s) == 1:
        cuts = ()
    elif isinstance(cuts, str) and any(
        sampling.run > 1 for sampling in samplings
    ):  # too many frames to hold until a cut
        (finder := ShotFinder(media, None)).decode_until(timeline.end_s)
        media, cuts = opened(), tuple(finder.cuts_s)
    planner = Planner(media, samplings, shortcuts.slack)
    if isinstance(cuts, str):
        decoded, begin = planner.with_found_shots(cuts == "find if likely"), 0
    elif cuts is None:
        decoded = planner.of_spans([Span(*span) for span in timeline.windows()[begin:]])
    else:
        cuts_s, begin = on_frames(timeline, cuts), 0
        decoded = planner.of_spans(list(spans_with_shots(timeline, lambda after_s, _: cut_after(cuts_s, after_s))))

    previous = None
    for window in weighed(_windows(media, decoded, begin, shortcuts.repeats), timeline, media.novelty):
        if previous:
            yield previous
        previous = window if window.number >= first else None
    if previous:  # held back until now, as damage may lie beyond it
        yield replace(previous, note=media.full_note())
    elif not first:
        which = "the picture is" if len(timeline.times_s) == 1 else "every frame that was sampled is"
        raise ClipError(f"blank: {which} one flat colour")


def _windows(media: Media, decoded: Decoded, first_number: int, repeats: bool) -> Iterator[Judged]:
    for number, (span, plan, pictures) in enumerate(decoded, first_number):
        intact = {index: picture for index, picture in pictures.items() if picture is not None}
        if judged := make_window(media.timeline, span, plan, intact):
            sound = media.sound.between(span.start_s, span.end_s) if media.sound else None
            slots = repeatable_slots(judged.indices, intact, media.keyframes) if repeats and span.regular else []
            window = replace(judged.window, repeatable=tuple(slots), number=number, note=media.full_note(), sound=sound)
            yield replace(judged, window=window)


def _open(path: Path, threads: int, on_progress: Callable[[], None], sound: bool, decord: bool) -> Media:
    check_file(path)
    if image := open_image(path, on_progress):
        return image

    # Stills and arrays have no need of FFmpeg, which is slow to load.
    from vimem.video.decode import decode, seek, skim, suits_decord
    from vimem.video.scan import scan
    from vimem.video.sound import Sound

    video = scan(path, on_progress)
    video = video if decord else replace(video, plain_vp8=False)
    damage = Damage(video.timeline, video.length_s, video.cut_short)
    return Media(
        video.timeline,
        partial(decode, video, damage=damage, threads=threads, on_progress=on_progress),
        damage=damage,
        sound=Sound(video, on_progress) if sound else None,
        novelty=video.novelty,
        seek=partial(seek, video, threads=threads, on_progress=on_progress),
        keyframes=video.keyframes,
        steady=video.steady,
        quick_skim=None
        if suits_decord(video)
        else partial(skim, video, damage=damage, threads=threads, on_progress=on_progress),
    )


def _from_array(array: np.ndarray) -> Media:
    if array.dtype != np.uint8 or array.ndim not in (3, 4) or array.shape[-1] != 3 or not array.size:
        raise ClipError(
            f"frames must be uint8 RGB of shape (T, H, W, 3) or (H, W, 3), not {array.dtype} of shape {array.shape}"
        )
    frames = array if array.ndim == 4 else array[None]
    _, height, width, _ = frames.shape
    size, some_pixels = working_size(width, height), frames[:, :: 1 + height // 16, :: 1 + width // 16].astype(np.int16)
    return Media(
        Timeline.steady(len(frames)),
        lambda wanted: (resize(Image.fromarray(frames[index]), size) for index in wanted),
        novelty=np.abs(np.diff(some_pixels, axis=0, prepend=some_pixels[:1])).mean((1, 2, 3)),
    )
