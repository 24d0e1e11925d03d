import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from tests.clips import pan, write_clip
from vimem.cache import Cache, store
from vimem.errors import ClipError
from vimem.extraction import stream
from vimem.extraction.cached import extract
from vimem.features.base import Feature
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.head import Head
from vimem.video.frames import KEY, Sampling

pytestmark = pytest.mark.usefixtures("empty_cache")
FRAMES = Sampling(KEY, (8, 8))


@dataclass(eq=False)
class Brightness(Feature):
    name, samplings = "mean_level", (FRAMES,)
    gain: float = 1

    def __post_init__(self):
        self.batches, self.fits = [], 99

    def __call__(self, batch):
        if len(batch.windows) > self.fits:
            raise torch.OutOfMemoryError
        self.batches.append(len(batch.windows))
        return self.gain * batch.pixels(FRAMES).float().mean((2, 3, 4))


def values(paths, feature):
    found = dict(extract(paths, {"brightness": feature}, torch.device("cpu"), Cache()))
    return [
        found[n] if isinstance(found[n], ClipError) else found[n].values["brightness"].tolist()
        for n in range(len(paths))
    ]


@pytest.fixture
def clip(clips, tmp_path):
    return shutil.copy(clips / "coffee.mp4", tmp_path / "clip.mp4")


def test_a_rerun_a_copy_and_a_new_name_compute_nothing_twice(clip, tmp_path):
    feature = Brightness()
    first, copy = values([clip, shutil.copy(clip, tmp_path / "copy.mp4")], feature)
    assert first == copy == values([clip.rename(tmp_path / "renamed.mp4")], feature)[0]
    assert feature.batches == [1]


def test_finding_a_clip_does_not_read_it_again(clip, monkeypatch):
    first = values([clip], Brightness())
    monkeypatch.delattr(store.hashlib, "file_digest")
    assert values([clip], Brightness()) == first


def test_a_changed_clip_or_setting_never_gets_old_values(clip, clips):
    first = values([clip], Brightness())
    np.testing.assert_allclose(values([clip], Brightness(gain=2)), np.multiply(2, first))
    shutil.copy2(clips / "rocket.mp4", clip)
    assert values([clip], Brightness()) == values([clips / "rocket.mp4"], Brightness()) != first


def test_a_heads_weights_are_part_of_the_key():
    keys = [FrameMemorability(Head(("clip",), {"offset": np.array([value])})).cache_key for value in (1.0, 1.0, 2.0)]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_entry_is_rebuilt(clip, empty_cache, damage):
    feature = Brightness()
    first = values([clip], feature)
    for entry in filter(lambda path: path.is_file(), empty_cache.rglob("*")):
        entry.write_bytes(damage(entry.read_bytes()))
    assert values([clip], feature) == values([clip], feature) == first
    assert feature.batches == [1, 1]


def test_a_cache_that_cannot_be_written_costs_one_warning(clip, empty_cache, caplog):
    empty_cache.write_text("a file, so that not even root can make a folder here")
    assert np.shape(values([clip], Brightness())) == (1, 1, 3)
    assert caplog.text.count("cannot be written") == 1


def test_a_clip_that_changes_while_it_is_read_is_not_stored(clip):
    class Meddling(Brightness):
        def __call__(self, batch):
            clip.write_bytes(clip.read_bytes() + b"more")
            return super().__call__(batch)

    assert "changed or went missing" in str(values([clip], Meddling())[0])


def test_a_bad_file_costs_only_itself(clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    empty, good, missing = values([tmp_path / "empty.mp4", clip, tmp_path / "missing.mp4"], Brightness())
    assert "empty" in str(empty) and "cannot be read" in str(missing) and np.shape(good) == (1, 3)


def test_running_out_of_memory_shrinks_the_batch(clips, monkeypatch):
    paths, feature = sorted(clips.iterdir()), Brightness(gain=1.0)
    monkeypatch.setitem(stream.CLIPS_PER_BATCH, "cpu", 4)
    feature.fits = 1
    assert values(paths, feature) == values(paths, Brightness(gain=1))
    assert feature.batches == [1] * 4


def test_a_file_that_is_deleted_midway_does_not_fail_its_copy(clip, clips, tmp_path):
    class Deleting(Brightness):
        def __call__(self, batch):
            clip.unlink(missing_ok=True)
            return super().__call__(batch)

    gone, *copies = values([clip, *(shutil.copy(clip, tmp_path / name) for name in ("a.mp4", "b.mp4"))], Deleting())
    assert "went missing" in str(gone) and copies == values([clips / "coffee.mp4"], Brightness()) * 2


def test_an_interrupted_long_video_goes_on_from_its_finished_windows(photos, tmp_path, empty_cache):
    class Interrupted(Brightness):
        def __call__(self, batch):
            if batch.windows[0].start_s >= self.stop_s:
                raise KeyboardInterrupt
            return super().__call__(batch)

    film, feature = write_clip(tmp_path / "film.mp4", pan(photos["coffee"], 38, 200), rate=1), Interrupted()
    feature.stop_s = 21
    with pytest.raises(KeyboardInterrupt):
        values([film], feature)
    feature.stop_s, feature.batches = 99, []
    assert values([film], feature) == values([film], Brightness())
    assert len(feature.batches) == 3 and not list(empty_cache.glob("*/unfinished-*/*"))


def test_results_of_two_precisions_do_not_mix(clip, monkeypatch):
    feature = Brightness()
    for has_bfloat16 in (True, False, True):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda answer=has_bfloat16: answer)
        values([clip], feature)
    assert feature.batches == [1, 1]


def test_a_note_is_kept_with_the_features(photos, tmp_path):
    path = write_clip(tmp_path / "crash.mkv", pan(photos["coffee"], 48))
    path.write_bytes(path.read_bytes()[:-2000])
    for _ in range(2):
        [(_, clip)] = extract([path], {"brightness": Brightness()}, torch.device("cpu"), Cache())
        assert clip.note.startswith("cut short: scored the first 1.")
