"""Find clips that are copies of each other: re-encoded, resized, trimmed, letterboxed, slightly cropped or mirrored.

Coarse descriptors propose pairs of frames, and each pair is then aligned and compared in detail.
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
import xxhash
from scipy.fft import dctn

from vimem.cache import Cache, key_of
from vimem.data.splits import connect
from vimem.errors import ClipError
from vimem.extraction.cached import extract
from vimem.leaks.fingerprint import FRAMES, SIDE, Fingerprint
from vimem.progress import progress

log = logging.getLogger(__name__)

FREQUENCIES = 8  # a descriptor holds this many of the luma's lowest, in each direction
SIMILAR, REDUNDANT = 0.7, 0.99  # cosines of descriptors: worth comparing, and not worth searching for twice
CANDIDATES_PER_WINDOW = 6
SEARCH_CELLS = 2**23  # of the similarity matrix, at a time
MIN_SHARED = 0.3  # of one clip's frames; a common title card is less
CORRELATIONS = (0.8, 0.9, 0.95, 0.98, 0.995)  # of two aligned frames' detail: the first makes a link
SAME_PIXELS = 2.0  # a likeness above any correlation
MIN_OVERLAP = 0.5  # of the area of each
MIN_TEXTURED = 0.3  # of a frame; plain shapes on a flat ground can all be aligned with each other
NOISE_LEVELS = 2.0  # of 255
MAX_COPIES, MAX_COPIES_SHARE = 8, 0.1  # a larger set is more likely one camera or one template than one clip

CROPS = [(1, 1), (-1, 1), (0.9, 0.9), (0.8, 0.8), (1, 0.8), (0.8, 1), (0.92, 0.72), (0.72, 0.92)]  # -1 mirrors
# (2, 3) maps from the pixels of a copy to those of its original, from which alignment starts.
WARPS = np.array(
    [[[x, 0, (1 - x) * (SIDE - 1) / 2], [0, y, (1 - y) * (SIDE - 1) / 2]] for x, y in CROPS]
    + [[[0.9, 0, left], [0, 0.9, top]] for left in (0, SIDE / 10) for top in (0, SIDE / 10)],
    np.float32,
)


def find_duplicates(paths: Sequence[Path], device: torch.device, cache: Cache) -> np.ndarray:
    """(files,) integers, equal for near-duplicates. A file that cannot be read is the duplicate of none."""
    fingerprints: list[np.ndarray | None] = [None] * len(paths)
    for position, outcome in extract(paths, {Fingerprint.name: Fingerprint()}, device, cache):
        if not isinstance(outcome, ClipError):
            fingerprints[position] = outcome.values[Fingerprint.name]
    return duplicate_labels(fingerprints, cache)


def identical_labels(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
    """(arrays,) the position of the first array that equals each. None and all zeros equal nothing."""
    first: dict[bytes | int, int] = {}
    keys = (xxhash.xxh3_128_digest(a.tobytes()) if a is not None and a.any() else n for n, a in enumerate(arrays))
    return np.array([first.setdefault(key, position) for position, key in enumerate(keys)], int)


def duplicate_labels(fingerprints: Sequence[np.ndarray | None], cache: Cache) -> np.ndarray:
    """(clips,) integers, equal for near-duplicates, from each clip's `Fingerprint`."""
    originals = identical_labels(fingerprints)
    distinct = np.unique(originals)
    clips = {
        int(clip): fingerprint.reshape(-1, *fingerprint.shape[2:])
        for clip in distinct
        if (fingerprint := fingerprints[clip]) is not None
    }
    namespace = cache.namespace("duplicates", __name__)
    key = key_of({clip: xxhash.xxh3_64_hexdigest(frames.tobytes()) for clip, frames in clips.items()})
    if not (entry := cache.get(namespace, key)):
        entry = {"links": np.array([(*pair, likeness) for pair, likeness in _links(clips).items()], float)}
        cache.put(namespace, key, entry)
    links = {(int(clip), int(other)): likeness for clip, other, likeness in entry["links"]}
    return _without_chains(links, len(originals), len(distinct))[originals]


def _links(clips: dict[int, np.ndarray]) -> dict[tuple[int, int], float]:
    """How alike each pair of clips is that may be copies."""
    descriptors = {clip: _describe(frames) for clip, frames in clips.items()}
    links: dict[tuple[int, int], float] = {}
    for clip, frame, start, other, other_frame in _candidates(clips, descriptors):
        if (known := links.get(pair := (min(clip, other), max(clip, other)), 0)) == SAME_PIXELS:
            continue
        if not start and _same_pixels(clips[clip], clips[other], descriptors[clip], descriptors[other]):
            links[pair] = SAME_PIXELS
            continue
        correlation, warp = _align(clips[clip][frame], clips[other][other_frame], WARPS[start])
        if correlation > max(known, CORRELATIONS[0]) and _shared(clips[clip], warp, descriptors[other]) >= MIN_SHARED:
            links[pair] = correlation
    return links


def _without_chains(links: dict[tuple[int, int], float], count: int, distinct: int) -> np.ndarray:
    """Connect the links, asking more of them within any set that is too large to be the copies of one clip."""
    labels = connect(count, list(links))
    for least in (*CORRELATIONS[1:], SAME_PIXELS, np.inf):
        most = max(MAX_COPIES, distinct * (MAX_COPIES_SHARE if least < np.inf else 0.5))
        sizes = np.bincount(labels)[labels]
        links = {pair: likeness for pair, likeness in links.items() if likeness >= least or sizes[pair[0]] <= most}
        labels = connect(count, list(links))
    if sizes.max() > most:  # they could not be split at all
        log.warning("%d clips look the same at a small size, so only exact copies are found among them", sizes.max())
    return labels


def _describe(frames: np.ndarray, warp: np.ndarray = WARPS[0]) -> np.ndarray:
    """(frames, 64) unit vectors of the luma's low frequencies, weighted to undo their usual fall in amplitude."""
    luma = np.array([_warped(frame[:SIDE], warp) for frame in frames])
    frequency = np.hypot(*np.mgrid[:FREQUENCIES, :FREQUENCIES], dtype=np.float32)
    vectors = (dctn(luma, axes=(1, 2))[:, :FREQUENCIES, :FREQUENCIES] * frequency).reshape(len(frames), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1)


def _warped(luma: np.ndarray, warp: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(luma.astype(np.float32), warp, (SIDE, SIDE), flags=flags, borderMode=border)


def _candidates(clips: dict[int, np.ndarray], descriptors: dict[int, np.ndarray]) -> Iterator[tuple[int, ...]]:
    """(clip, frame, warp, other clip, its frame) for each clip's most similar frames among the other clips.

    Earlier and later clips are searched apart, so that each copy finds one before it and all of them are connected.
    """
    if len(clips) < 2:
        return
    kept = {clip: np.flatnonzero(np.diff(_runs(vectors), prepend=-1)) for clip, vectors in descriptors.items()}
    owners = np.concatenate([np.full(len(frames), clip) for clip, frames in kept.items()])
    numbers = np.concatenate(list(kept.values()))
    index = np.concatenate([descriptors[clip][frames] for clip, frames in kept.items()])
    for clip, frames in progress(kept.items(), "Finding duplicates", len(kept)):
        middles = np.arange(len(FRAMES.positions) // 2, len(clips[clip]), len(FRAMES.positions))
        asked = [(frame, 0) for frame in frames] + [(frame, warp) for warp in range(1, len(WARPS)) for frame in middles]
        queries = [descriptors[clip][frames], *(_describe(clips[clip][middles], warp) for warp in WARPS[1:])]
        start, stop = owners.searchsorted([clip, clip + 1])
        for first, last in ((0, start), (stop, len(index))):
            if first == last:
                continue
            cosines, rows = _nearest(np.concatenate(queries), index[first:last])
            found: dict[tuple[int, bool], tuple[int, ...]] = {}
            for query in np.argsort(-cosines)[: (cosines > SIMILAR).sum()]:
                (frame, warp), row = asked[query], first + rows[query]
                found.setdefault((owners[row], warp > 0), (clip, frame, warp, int(owners[row]), numbers[row]))
            yield from list(found.values())[: CANDIDATES_PER_WINDOW * len(middles) // 2]


def _runs(descriptors: np.ndarray) -> np.ndarray:
    """(frames,) for each frame, the first of the run of almost equal frames that it is in."""
    firsts = [0]
    for frame in range(1, len(descriptors)):
        firsts.append(firsts[-1] if descriptors[frame] @ descriptors[firsts[-1]] > REDUNDANT else frame)
    return np.array(firsts)


def _nearest(queries: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each query, its highest cosine with a row of `index`, and that row."""
    step = max(1, SEARCH_CELLS // len(index))
    rows = np.concatenate([(queries[at : at + step] @ index.T).argmax(1) for at in range(0, len(queries), step)])
    return (queries * index[rows]).sum(1), rows


def _shared(frames: np.ndarray, warp: np.ndarray, other: np.ndarray) -> float:
    """The larger of two shares: of the warped frames that are like one of the `other` descriptors, and the reverse."""
    own = _describe(frames, warp)
    return max(float(np.mean(_nearest(a, b)[0] > SIMILAR)) for a, b in ((own, other), (other, own)))


def _same_pixels(first: np.ndarray, second: np.ndarray, *descriptors: np.ndarray) -> bool:
    """Whether most frames of one clip are frames of the other, in every region and in colour."""
    for (own, other), pair in (((first, second), descriptors), ((second, first), descriptors[::-1])):
        gaps = own.astype(np.float32) - other[_nearest(*pair)[1]]
        worst = np.abs(gaps.reshape(len(own), -1, 2, SIDE // 2, 2).mean((2, 4))).max((1, 2))  # over blocks of 2x2
        if np.mean(worst <= NOISE_LEVELS + 0.2 * own[:, :SIDE].std((1, 2))) > 0.5:
            return True
    return False


def _align(frame: np.ndarray, other: np.ndarray, start: np.ndarray) -> tuple[float, np.ndarray]:
    """The correlation of two frames' detail under the best affine map near `start`, and that map."""
    luma, target = frame[:SIDE].astype(np.float32), other[:SIDE].astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
    try:
        _, warp = cv2.findTransformECC(target, luma, start.copy(), cv2.MOTION_AFFINE, criteria, None, 3)  # type: ignore[call-overload]
    except cv2.error:  # how it says that the frames do not converge
        return 0, start
    inside = _warped(np.ones_like(luma), warp, cv2.BORDER_CONSTANT) > 0.99
    if inside.mean() * min(1, abs(np.linalg.det(warp[:, :2]))) < MIN_OVERLAP:
        return 0, warp
    first, second = (_detail(picture)[inside] for picture in (_warped(luma, warp), target))
    if min(np.mean(first**2), np.mean(second**2)) < MIN_TEXTURED:
        return 0, warp
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second)), warp


def _detail(luma: np.ndarray) -> np.ndarray:
    """Band-passed and divided by its local contrast, so that every textured region counts alike."""
    band = cv2.GaussianBlur(luma, (0, 0), 0.6) - cv2.GaussianBlur(luma, (0, 0), 1.5)
    return band / np.sqrt(cv2.GaussianBlur(band**2, (0, 0), 1.5) + (NOISE_LEVELS / 2) ** 2)
