"""Find hard cuts, fades and dissolves in a run of thumbnails."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vimem.video.frames import THUMBNAIL_SIZE

CONTEXT_S = 2.5  # what is said of a frame depends on no frame that is further away

NEIGHBOURS = 5  # on each side of a frame, whose changes say how much motion explains
OFFSETS = [offset for offset in range(-NEIGHBOURS, NEIGHBOURS + 1) if offset]
OTHER_COLOURS, COLOUR_RATIO = 0.6, 1.8
UNRELATED = 0.6  # the least distance between unrelated pictures, most of which are about 1.1 apart
SAME_SHOT = 0.4  # what block matching may leave between frames that surely have no cut between them
LEAST_JUMP, JUMP_RATIO = 0.1, 2.5  # by how much a cut exceeds the changes around it
MATCHED_JUMP = 0.18  # or, in fast motion, what block matching leaves of them
HELD_S = 0.5  # after a frame that is held for longer, the neighbours say little
FLASH_FRAMES, JERK_S = 3, 0.6

BLANK_DEVIATION = 2.5  # in levels of 255
BLINK_S, LONGEST_FADE_GAP_S = 0.3, 1.0  # blank frames that last longer are a shot of their own

DISSOLVE_REACHES_S = (0.14, 0.27, 0.5, 1.0)  # from the middle of a dissolve to about its ends
DISSOLVE_RATE_HZ, DISSOLVE_DOUBT = 15, 0.33
LEAST_CHANGE = 9  # of the median pixel, in levels of 255


def find_cuts(thumbnails: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The ascending indices of the frames that begin a shot, among (T, H, W, 3) uint8 thumbnails.

    A fade or a dissolve is divided in its middle.
    """
    if len(thumbnails) < 2:
        return np.zeros(0, int)
    pixels = np.ascontiguousarray(thumbnails.transpose(0, 3, 1, 2), np.float32)
    pictures, deviations = standardised(pixels)
    cuts = _with_fades(_hard_cuts(thumbnails, pictures, times_s), pictures, deviations < BLANK_DEVIATION, times_s)
    return np.sort(np.array([*cuts, *_dissolves(pixels, pictures, times_s, cuts)], int))


def look_alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two (H, W, 3) thumbnails differ by little but a slow motion, and are not blank."""
    pictures, deviations = standardised(np.stack([one, other]).transpose(0, 3, 1, 2).astype(np.float32, order="C"))
    apart = _matched_distance(*pictures.reshape(2, 3, *THUMBNAIL_SIZE[::-1]))
    return bool(apart < SAME_SHOT and deviations.min() >= BLANK_DEVIATION)


def standardised(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, 3, H, W) -> (T, D) vectors that a change of exposure moves little, and (T,) each picture's contrast."""
    means = pixels.mean((2, 3), keepdims=True)
    pictures = (pixels - means).reshape(len(pixels), -1)
    deviations = _size(pictures)
    pictures += np.repeat(0.3 * means[..., 0, 0], pixels[0, 0].size, 1)  # flat colours still differ
    return pictures / (deviations[:, None] + 10), deviations


def distance(one: np.ndarray, other: np.ndarray) -> float:
    """Between two (H, W, 3) thumbnails, on the scale of the limits above."""
    first, second = standardised(np.stack([one, other]).transpose(0, 3, 1, 2).astype(np.float32, order="C"))[0]
    return float(_size(first - second))


def _size(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors) / vectors.shape[-1])


def _hard_cuts(thumbnails: np.ndarray, pictures: np.ndarray, times_s: np.ndarray) -> list[int]:
    """A change that is far greater than those around it, and that lasts."""
    changes, steps_s = _size(np.diff(pictures, axis=0)), np.diff(times_s)

    def around(values: np.ndarray) -> np.ndarray:
        return np.delete(sliding_window_view(np.pad(values, NEIGHBOURS), 2 * NEIGHBOURS + 1), NEIGHBOURS, 1)

    @cache
    def beyond_motion(step: int) -> float:
        inside = 0 <= step < len(changes)
        return _matched_distance(*pictures[step : step + 2].reshape(2, 3, *THUMBNAIL_SIZE[::-1])) if inside else 0.0

    @cache
    def recolouring(step: int) -> float:
        return _colour_distance(*thumbnails[step : step + 2]) if 0 <= step < len(changes) else 0.0

    def changes_colour(step: int) -> bool:
        """However fast the motion, it keeps most of the colours."""
        if changes[step] < UNRELATED or recolouring(step) < OTHER_COLOURS:
            return False
        others = np.sort(around(changes)[step] * [recolouring(step + offset) for offset in OFFSETS])
        return bool(changes[step] * recolouring(step) > COLOUR_RATIO * others[-2])

    def stands_out_of_motion(step: int) -> bool:
        if changes[step] < UNRELATED or beyond_motion(step) < UNRELATED:
            return False
        others = [beyond_motion(step + offset) for offset in OFFSETS]
        usual = np.sort(others * stretch[step] ** 0.35)[-2]
        return steps_s[step] > HELD_S or beyond_motion(step) > usual + MATCHED_JUMP

    # The second largest passes over another cut, and over repeated frames. Where frames were dropped, more has moved.
    stretch = np.clip(steps_s[:, None] / np.maximum(around(steps_s), 1e-6), 0.5, 5)
    motion = np.sort(around(changes) * stretch**0.75, 1)[:, -2]

    def stands_out_of_calm(step: int) -> bool:
        """A small change may be a jump cut, or a step of a jerky motion, which has others like it near by."""
        if changes[step] <= LEAST_JUMP + JUMP_RATIO * motion[step]:
            return False
        if changes[step] > UNRELATED:
            return True
        near = changes[np.abs(times_s[1:] - times_s[step + 1]) < JERK_S]
        jerks = np.count_nonzero((near > 0.6 * changes[step]) & (near < UNRELATED))
        return jerks == 1 and _beyond_shift(*pictures[step : step + 2]) > 0.8 * changes[step]

    cuts = []
    for step in np.flatnonzero(changes > LEAST_JUMP).tolist():
        if stands_out_of_calm(step) or stands_out_of_motion(step) or changes_colour(step):
            near = np.arange(max(0, step + 1 - FLASH_FRAMES), min(len(pictures), step + 1 + FLASH_FRAMES))
            near = near[(np.abs(times_s[near] - times_s[step + 1]) < HELD_S) | (near == step)]
            before, after = pictures[near[near <= step]], pictures[near[near > step]]
            if _size(before[:, None] - after).min() > 0.6 * changes[step]:  # after a flash, the picture comes back
                cuts.append(step + 1)
    return cuts


def _colour_distance(before: np.ndarray, after: np.ndarray) -> float:
    """Hellinger's, from 0 to 1, between two thumbnails' histograms of brightness and two colour differences."""
    roots = []
    for red, green, blue in (one.reshape(-1, 3).T.astype(int) for one in (before, after)):
        bins = np.clip([(red + green + blue) // 96, (red - green) // 8 + 8, (blue - green) // 8 + 8], 0, 15)
        roots.append(np.sqrt(np.bincount([256, 16, 1] @ bins, minlength=2048) / len(red)))
    return float(np.linalg.norm(roots[0] - roots[1]) / 2**0.5)


def _beyond_shift(before: np.ndarray, after: np.ndarray) -> float:
    """The distance that is left once a shift of under a pixel is allowed for (Lucas and Kanade, 1981)."""
    slopes = np.gradient((before + after).reshape(3, *THUMBNAIL_SIZE[::-1]), axis=(1, 2))
    columns = np.stack(slopes).reshape(2, -1).T
    return float(_size(after - before - columns @ np.linalg.lstsq(columns, after - before)[0]))


def _matched_distance(before: np.ndarray, after: np.ndarray) -> float:
    """Between two (3, 27, 48) pictures, once each of 3 x 6 blocks has been moved to where it fits best."""
    moved = sliding_window_view(np.pad(before, ((0, 0), (3, 3), (5, 5)), "edge"), after.shape[1:], (1, 2))
    errors = np.square(moved - after[:, None, None]).mean(0).reshape(-1, 3, 9, 6, 8).mean((2, 4))
    return float(np.sqrt(errors.min(0).mean()))


def _with_fades(cuts: list[int], pictures: np.ndarray, blank: np.ndarray, times_s: np.ndarray) -> list[int]:
    """Add a cut for each run of blank frames, or one at each of its ends if it is long."""
    found = set(cuts)
    for start, end in np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2).tolist():
        length_s = times_s[min(end, len(blank) - 1)] - times_s[start]
        inner_ends, hard = {start, end} - {0, len(blank)}, found & set(range(start - 1, end + 2))
        if length_s > LONGEST_FADE_GAP_S:
            found |= {edge for edge in inner_ends if not hard & {edge - 1, edge + 1}}
        elif length_s <= BLINK_S and (hard or len(inner_ends) < 2):
            found -= hard - ({max(hard)} if len(inner_ends) == 2 else set())
        elif not hard and len(inner_ends) == 2:
            sides = pictures[max(0, start - FLASH_FRAMES)], pictures[min(len(blank), end + FLASH_FRAMES) - 1]
            if end - start >= FLASH_FRAMES or _size(sides[0] - sides[1]) > UNRELATED:
                found.add((start + end) // 2)
    return sorted(found)


def _dissolves(pixels: np.ndarray, pictures: np.ndarray, times_s: np.ndarray, cuts: list[int]) -> list[int]:
    """A blend lies near the mean of two unrelated frames around it, and has weaker edges. Motion only moves edges."""
    frames = np.unique((times_s * DISSOLVE_RATE_HZ).round(), return_index=True)[1]
    at_s, shots, luma = times_s[frames], np.searchsorted(cuts, frames, side="right"), pixels[frames].mean(1)
    gradients = np.concatenate([np.diff(luma, axis=axis).reshape(len(luma), -1) for axis in (1, 2)], 1)
    edges = 1e-3 + _size(gradients)
    pixels, pictures = pixels[frames].reshape(len(frames), -1), pictures[frames]

    candidates = []
    for reach_s in DISSOLVE_REACHES_S:
        middle = np.flatnonzero((at_s - reach_s >= at_s[0]) & (at_s + reach_s <= at_s[-1]))
        first, last = (np.searchsorted(at_s, at_s[middle] + side * reach_s - 0.02) for side in (-1, 1))
        apart = _size(pictures[first] - pictures[last])
        shared = (gradients[first] * gradients[last]).mean(1) / (
            edges[first] * edges[last]
        )  # as when the light changes
        possible = (apart > UNRELATED) & (shared < 0.35) & (shots[first] == shots[last])
        first, middle, last, apart = first[possible], middle[possible], last[possible], apart[possible]
        off_mean = _size(pixels[middle] - (pixels[first] + pixels[last]) / 2) / _size(pixels[first] - pixels[last])
        sharpness = 2 * edges[middle] / (edges[first] + edges[last])
        doubt = off_mean + sharpness / 3 - apart / 4  # weights from a logistic regression on assembled edits
        # A fade that never quite goes blank, as against a flash, which is over in a frame or two
        faintest = np.maximum(2 * edges[middle], np.maximum(edges[middle - 1], edges[middle + 1]))
        dipped = faintest < 0.6 * np.minimum(edges[first], edges[last])
        for n in np.flatnonzero(((doubt < DISSOLVE_DOUBT) & (sharpness < 0.97)) | dipped):
            change = pixels[last[n]] - pixels[first[n]]
            if np.median(np.abs(change - np.median(change))) > LEAST_CHANGE:  # and not only where something came in
                candidates.append((sharpness[n] - 1 if dipped[n] else doubt[n], int(frames[middle[n]]), reach_s))

    found: list[int] = []
    for _, frame, reach_s in sorted(candidates):
        if all(abs(times_s[frame] - times_s[other]) > max(0.6, reach_s) for other in found + cuts):
            found.append(frame)
    return found
