from fractions import Fraction

import av
import numpy as np
import pytest

from vimem.video import decode
from vimem.video.damage import Damage
from vimem.video.runs import decode_runs
from vimem.video.scan import scan


def scanned(path):
    return scan(path, lambda: None)


def any_decoder(video, wanted, threads, on_progress):
    return decode.decode(video, wanted, Damage(video.timeline, video.length_s, False), threads, on_progress)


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
    decoded = dict(decode_runs(scanned(path), np.array(wanted), 1, lambda: None, may_seek=False))
    assert len(decoded) <= most_decoded
    assert all(np.array_equal(decoded[index].to_ndarray(), every[index]) for index in wanted)


def test_a_turned_webm_is_upright(scene, write_video, tmp_path):
    clip = scene(2)
    video = scanned(write_video(tmp_path / "turned.webm", clip, "libvpx", matrix=(0, -1, 1, 0)))
    assert np.abs(pictures(any_decoder, video, [0])[0] - np.rot90(clip[0])).mean() < 6


def test_packets_that_repeat_a_frame(scene, write_video, tmp_path):
    plain = write_video(tmp_path / "plain.avi", scene(12), "mpeg4", g="8", sc_threshold="1000000000")
    with av.open(plain) as source, av.open(tmp_path / "repeats.avi", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for number, packet in zip(range(12), source.demux(), strict=False):
            if 3 <= number < 8:
                packet = av.Packet(b"\x00\x00\x01\xb6" + (0b01_0_1_00000_1_0_01111 | number << 7).to_bytes(2))
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 24), number, number
            target.mux(packet)
    repeats = pictures(any_decoder, scanned(tmp_path / "repeats.avi"), [7, 10])
    assert np.array_equal(repeats, pictures(any_decoder, scanned(plain), [2, 10]))
