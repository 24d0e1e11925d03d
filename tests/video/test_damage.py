"""What plays of a flawed video is read, and no frame that the decoder had to guess."""

import re

import av
import numpy as np
import pytest

from vimem.errors import ClipError
from vimem.video.frames import EVEN, KEY, Sampling
from vimem.video.reader import read_windows

SINGLES = Sampling(EVEN + KEY, (96, 128), "whole")
RUNS = Sampling((0.1, 0.5, 0.9), (96, 128), "whole", run=4)
EVERY_FRAME = Sampling((0.0,), (96, 128), "whole", run=192, step_s=1 / 48)

H264 = "-c:v libx264 -preset veryfast -crf 12"
FORMATS = {
    "index_first.mp4": f"{H264} -movflags faststart",
    "open_gop.mp4": f"{H264} -x264-params open-gop=1 -movflags faststart",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -crf 10 -x265-params pools=none -movflags faststart",
    "fragments.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "clip.webm": "-c:v libvpx -cpu-used 8 -b:v 400k",
    "live.webm": "-c:v libvpx -cpu-used 8 -b:v 400k -live 1",
    "vp9.webm": "-c:v libvpx-vp9 -cpu-used 8 -deadline realtime -b:v 400k",
    "clip.mkv": H264,
    "clip.avi": "-q:v 2 -bf 2",
    "clip.ts": H264,
    "open_gop.ts": f"{H264} -x264-params open-gop=1",
    "hevc.ts": "-c:v libx265 -preset ultrafast -crf 10 -x265-params pools=none",
    "refresh.ts": f"{H264} -bf 0 -x264-params intra-refresh=1",
    "clip.flv": H264,
    "clip.gif": "",
    "clip.wmv": "-q:v 2",
    "clip.mpg": "-q:v 2",
    "clip.ogv": "-q:v 8",
}
DECLARE_A_LENGTH = ["index_first.mp4", "clip.webm", "clip.mkv", "clip.avi", "clip.flv", "clip.wmv"]


@pytest.fixture(scope="module")
def whole(ffmpeg, tmp_path_factory):
    """The path of 4 seconds in one of the FORMATS, with a keyframe every half second."""
    folder = tmp_path_factory.mktemp("whole")

    def make(name):
        if not (folder / name).exists():
            source = ["-f", "lavfi", "-i", "testsrc2=s=128x96:d=4:r=24", "-threads", 1, "-g", 12]
            ffmpeg(*source, *FORMATS[name].split(), folder / name)
        return folder / name

    return make


def read(path, threads=1):
    return list(read_windows(path, [SINGLES, RUNS], threads))


def assert_only_intact_frames(windows, whole_path):
    [reference] = read_windows(whole_path, [EVERY_FRAME])
    intact = reference.frames[EVERY_FRAME].pixels.astype(np.int16)
    tolerance = 6 if whole_path.name == "clip.webm" else 0  # decord reads the whole one
    for frames in (frames for window in windows for frames in window.frames.values()):
        for pixels in frames.pixels:
            assert np.abs(intact - pixels).max(axis=(1, 2, 3)).min() <= tolerance


def changed(path, folder, start, new):
    content = bytearray(path.read_bytes())
    content[start : start + len(new)] = new
    (folder / path.name).write_bytes(content)
    return folder / path.name


def cut(path, folder, size):
    (folder / path.name).write_bytes(path.read_bytes()[: int(size)])
    return folder / path.name


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size, packet.is_keyframe) for packet in container.demux() if packet.size]


@pytest.mark.parametrize("name", FORMATS)
def test_a_whole_file_has_no_note(name, whole):
    assert read(whole(name))[0].note == ""


@pytest.mark.parametrize("share", [0.63, 0.91])
@pytest.mark.parametrize("name", FORMATS)
def test_a_recording_that_was_cut_short_is_read_as_far_as_it_goes(name, share, whole, tmp_path):
    [window] = read(cut(whole(name), tmp_path, whole(name).stat().st_size * share + 1))
    assert window.end_s == pytest.approx(4 * share, abs=0.9)
    assert window.note == f"cut short: scored the first {window.end_s:.1f} s" or (
        name == "clip.mpg" and window.note.startswith("damaged")  # it has no structure that shows a cut
    )
    assert_only_intact_frames([window], whole(name))


@pytest.mark.parametrize("name", DECLARE_A_LENGTH)
def test_less_than_half_of_the_declared_length_is_refused(name, whole, tmp_path):
    with pytest.raises(ClipError, match=r"cut short: only 1\.\d s of its 4\.\d s"):
        read(cut(whole(name), tmp_path, whole(name).stat().st_size * 0.35))


def test_cut_short_exactly_between_frames(whole, tmp_path):
    position, _, _ = packet_places(whole("clip.mkv"))[72]
    assert "cut short" in read(cut(whole("clip.mkv"), tmp_path, position - 3))[0].note


def test_a_missing_last_byte(whole, tmp_path):
    live, finished = (
        read(cut(path, tmp_path, path.stat().st_size - 1))[0] for path in map(whole, ("live.webm", "clip.webm"))
    )
    assert (live.end_s, live.note) == (pytest.approx(95 / 24, abs=0.002), "cut short: scored the first 4.0 s")
    assert (finished.end_s, finished.note) == (pytest.approx(4, abs=0.002), "")


def test_an_mp4_without_its_index_is_refused(ffmpeg, whole, tmp_path):
    ffmpeg("-i", whole("clip.mkv"), "-c", "copy", path := tmp_path / "index_last.mp4")
    with pytest.raises(ClipError, match="its index is missing"):
        read(cut(path, tmp_path, path.stat().st_size * 0.9))


@pytest.mark.parametrize("ending", [b"", b";" + bytes(500)], ids=["no trailer", "padded"])
def test_a_gif_needs_no_tidy_ending(ending, whole, tmp_path):
    (tmp_path / "a.gif").write_bytes(whole("clip.gif").read_bytes()[:-1] + ending)
    [window], [expected] = read(tmp_path / "a.gif"), read(whole("clip.gif"))
    assert window.note == "" and np.array_equal(window.frames[SINGLES].pixels, expected.frames[SINGLES].pixels)


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("clip.gif", "clip.mpg", "clip.wmv")])
def test_a_bad_sector_costs_the_frames_up_to_the_next_keyframe(name, whole, tmp_path):
    size, notes = whole(name).stat().st_size, []
    for start in np.random.default_rng(0).integers(size // 10, size * 9 // 10, 4):
        [window] = read(changed(whole(name), tmp_path, start, bytes(512)), threads=1 + start % 2)
        assert_only_intact_frames([window], whole(name))
        assert np.diff(window.frames[RUNS].times_s.reshape(3, 4)) == pytest.approx(1 / 24, abs=0.002)
        notes += re.findall(r"damaged at \d.\d s: scored intact frames in place of (\d.\d) s", window.note)
    assert notes and max(map(float, notes)) <= 1.5


def test_damage_to_a_frame_that_nothing_is_predicted_from_costs_only_it(ffmpeg, tmp_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "one_keyframe.mp4"
    source = ["-f", "lavfi", "-i", "testsrc2=s=128x96:d=4:r=24"]
    ffmpeg(*source, "-crf", 5, "-x264-params", "b-adapt=0:bframes=1:scenecut=0", path)
    position, size, _ = packet_places(path)[2]
    assert read(changed(path, tmp_path, position + size // 2, bytes(32)))[0].note.endswith("in place of 0.1 s")
    position, size, _ = packet_places(path)[3]
    with pytest.raises(ClipError, match=r"damaged at 0\.\d s: less than half of its 4\.0 s"):
        read(changed(path, tmp_path, position + size // 2, bytes(32)))


@pytest.mark.parametrize("name", ["open_gop.ts", "hevc.ts"])
def test_frames_before_a_late_start_do_not_count_as_damage(name, whole, tmp_path):
    keyframes = [position for position, _, key in packet_places(whole(name)) if key]
    path, content = tmp_path / name, bytearray(whole(name).read_bytes())
    content[keyframes[5] + 1000 : keyframes[5] + 1512] = bytes(512)
    path.write_bytes(content[keyframes[1] - 188 * 3 :])
    assert re.match(r"damaged at [12]\.\d s", read(path)[0].note)


@pytest.mark.parametrize("name", ["clip.ts", "hevc.ts"])
def test_recordings_that_were_joined_are_not_damaged(name, whole, tmp_path):
    (tmp_path / name).write_bytes(whole(name).read_bytes() * 2)
    assert read(tmp_path / name)[0].note == ""


@pytest.mark.parametrize("name", ["clip.ts", "hevc.ts"])
def test_a_broadcast_stream_that_lost_packets(name, whole, tmp_path):
    content = whole(name).read_bytes()
    middle = [position for position, _, key in packet_places(whole(name)) if key][4] + 188 * 3
    (tmp_path / "a.ts").write_bytes(content[:middle] + content[middle + 188 * 7 :])
    [window] = read(tmp_path / "a.ts")
    assert window.note.startswith("damaged at")
    assert_only_intact_frames([window], whole(name))


@pytest.mark.parametrize("name", ["index_first.mp4", "clip.mkv"])
def test_a_download_whose_end_is_still_zeros(name, whole, tmp_path):
    size = whole(name).stat().st_size
    [window] = read(changed(whole(name), tmp_path, size * 3 // 4, bytes(size - size * 3 // 4)))
    assert window.note
    assert_only_intact_frames([window], whole(name))
    with pytest.raises(ClipError, match=r"less than half|only 1\.\d s of"):
        read(changed(whole(name), tmp_path, size // 3, bytes(size - size // 3)))


def test_the_last_window_that_is_left_tells_of_damage_after_it(scene, write_video, tmp_path):
    path = write_video(tmp_path / "long.mp4", scene(28, 32, 32), times_ms=range(0, 28_000, 1000), g="1")
    places = packet_places(path)
    windows = read(changed(path, tmp_path, places[21][0], bytes(sum(size for _, size, _ in places[21:]))))
    assert [window.start_s for window in windows] == [0, 7, 14]
    assert windows[-1].note.startswith("damaged at 20.0 s")
