import av
import numpy as np
import pytest

from vimem.video import decode
from vimem.video.container import scan


def scanned(path):
    return scan(path, lambda: None)


def pictures(decoder, video, wanted):
    return np.stack(list(decoder(video, np.array(wanted), 1, lambda: None))).astype(int)


@pytest.mark.parametrize("size", [(96, 128), (540, 960), (95, 127)])
def test_decord_and_pyav_give_the_same_pixels(size, scene, write_video, tmp_path):
    pytest.importorskip("decord")
    path = write_video(tmp_path / "clip.webm", scene(30, *size), "libvpx", g="6", deadline="realtime")
    video = scanned(path)
    assert decode.suits_decord(video)
    for wanted in ([0, 5, 6, 7, 18, 29], [12], [4, 25]):
        errors = np.abs(pictures(decode.with_decord, video, wanted) - pictures(decode.with_pyav, video, wanted))
        assert errors.mean(axis=(1, 2, 3)).max() < 2


@pytest.mark.parametrize(("name", "codec", "frames"), [("a.webm", "libvpx", 400), ("a.mkv", "libx264", 4)])
def test_other_files_go_to_pyav(name, codec, frames, scene, write_video, tmp_path):
    assert not decode.suits_decord(scanned(write_video(tmp_path / name, scene(frames, 16, 16), codec)))


@pytest.mark.parametrize(
    ("codec", "options", "most_decoded"),
    [
        ("libx264", {"x264-params": "keyint=24:scenecut=0:b-adapt=0:open-gop=1"}, 30),
        ("libx265", {"x265-params": "keyint=24:scenecut=0:b-adapt=0:pools=none"}, 30),
        ("mpeg4", {"g": "12", "bf": "2"}, 36),
    ],
)
def test_short_cuts_skip_most_frames_and_change_no_pixel(codec, options, most_decoded, scene, write_video, tmp_path):
    path = write_video(tmp_path / "clip.mp4", scene(96), codec, **options)
    with av.open(path) as container:
        every = [frame.to_ndarray() for frame in container.decode(video=0)]
    wanted = [3, 47, 74]  # 47 is stored after a keyframe and shown before it
    decoded = dict(decode._frames(scanned(path), np.array(wanted), 1, lambda: None))
    assert len(decoded) <= most_decoded
    assert all(np.array_equal(decoded[index].to_ndarray(), every[index]) for index in wanted)
