"""Near-duplicates are found among real files, and distinct clips are left apart."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from tests.clips import pan, write_clip
from vimem.cache import Cache
from vimem.extraction.compute import compute
from vimem.leaks.duplicates import duplicate_labels, find_duplicates, identical_labels
from vimem.leaks.fingerprint import Fingerprint

CPU = torch.device("cpu")


def fingerprints(arrays):
    found = dict(compute(arrays, {"it": Fingerprint()}, CPU))
    return [found[number].values["it"] for number in range(len(arrays))]


def test_every_kind_of_copy_joins_its_original_and_no_other(clips, photos, tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    paths, originals = [tmp_path / "broken.mp4"], ["broken"]
    for name, photo in photos.items():
        picture = Image.fromarray(photo)
        stills = {
            "small": picture.resize((128, 96)),
            "boxed": ImageOps.pad(picture, (640, 288)),
            "cropped": picture.crop((30, 25, 380, 288)),
            "wide": ImageOps.fit(picture, (320, 180)),
            "mirrored": ImageOps.mirror(picture),
        }
        for kind, still in stills.items():
            paths.append(tmp_path / f"{name}-{kind}.jpg")
            still.save(paths[-1], quality=40)
        trimmed = [frame[::2, ::2] for frame in pan(photo)[50:110]]
        paths += [clips / f"{name}.mp4", write_clip(tmp_path / f"{name}-trimmed.mp4", trimmed, crf=32)]
        originals += [name] * 7
    labels = find_duplicates(paths, CPU, Cache())
    assert len(set(zip(labels, originals, strict=True))) == len(set(labels)) == 5


def test_a_part_of_a_long_video_joins_it_and_a_shared_title_card_joins_nothing(photos):
    title, *others = ([photo[::3, ::3]] for photo in photos.values())
    clips = [title * 6 + others[0] * 42, title * 6 + others[1] * 42, others[2] * 300 + others[1] * 200]
    first, second, long = duplicate_labels(fingerprints([np.array(clip) for clip in clips]), Cache())
    assert first != second == long


@pytest.mark.parametrize(("ground", "ink"), [(90, 255), (3, 20)])
def test_plain_and_dark_shapes_are_told_apart_and_their_copies_found(ground, ink):
    places = [(x, y) for x in range(30, 140, 12) for y in range(24, 80, 12)]
    shapes = [cv2.circle(np.full((96, 160, 3), ground, np.uint8), place, 14, [ink] * 3, -1) for place in places]
    copy = cv2.resize(shapes[7], (120, 72), interpolation=cv2.INTER_AREA)
    *labels, of_copy = duplicate_labels(fingerprints([*shapes, copy]), Cache())
    assert len(set(labels)) == len(shapes) and of_copy == labels[7]


def test_one_fixed_camera_does_not_chain_into_one_set(photos):
    room = photos["coffee"][::2, ::2]
    places = [(x, y) for x in range(20, 180, 20) for y in range(20, 140, 25)]
    views = [cv2.circle(room.copy(), place, 7, (0, 255, 255), -1) for place in places]
    *labels, of_copy = duplicate_labels(fingerprints([*views, cv2.resize(views[3], (384, 288))]), Cache())
    assert np.bincount(labels).max() <= 8 and of_copy == labels[3]


def test_real_photographs_are_told_apart(open_data):
    paths = sorted((open_data / "memcat/images").iterdir())[:150]
    assert len(set(find_duplicates(paths, CPU, Cache()))) == 150


def test_identical_vectors_are_duplicates_unless_they_are_empty():
    vectors = [np.ones(3), None, np.zeros(3), np.ones(3), None, np.zeros(3), np.arange(3.0)]
    assert list(identical_labels(vectors)) == [0, 1, 2, 0, 4, 5, 6]
