"""Awkward files give the pictures and times that the ffmpeg command gives."""

import re

import av
import numpy as np
import pytest

from vimem.video.frames import EVEN, KEY, Sampling
from vimem.video.reader import read_windows

SHOWN = Sampling(EVEN + KEY, (96, 128), "whole")
RUNS = Sampling((0.0, 0.4, 1.0), (96, 128), "whole", run=4)

MADE = {
    "b_frames.mp4": "-c:v libx264 -g 12",
    "open_gop.mp4": "-c:v libx264 -x264-params open-gop=1:keyint=8:scenecut=0:b-adapt=0",
    "intra_refresh.mp4": "-c:v libx264 -x264-params intra-refresh=1:keyint=6",
    "hevc_temporal_layers.mp4": "-c:v libx265 -x265-params temporal-layers=1:keyint=16:b-adapt=0:pools=none",
    "wide_pixels.mp4": "-vf scale=96:96,setsar=4/3",
    "narrow_pixels.mkv": "-vf scale=192:96,setsar=2/3",
    "wide_pixels_vp8.webm": "-vf scale=96:96,setsar=4/3 -c:v libvpx",
    "variable_rate.mp4": "-vf setpts='(N+N*N/12)/24/TB' -fps_mode vfr",
    "variable_rate_vp8.webm": "-vf setpts='(N+N*N/12)/24/TB' -fps_mode vfr -c:v libvpx -g 10",
    "late_start.mkv": "-output_ts_offset 100",
    "clock_wraps.ts": "-c:v libx264 -output_ts_offset 95441.5",
    "ten_bit.mp4": "-pix_fmt yuv420p10le",
    "bt2020_matrix.mp4": "-pix_fmt yuv420p10le -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc",
    "full_range.mp4": "-pix_fmt yuvj420p",
    "full_range_vp9.webm": "-vf scale=out_range=pc -color_range pc -c:v libvpx-vp9 -cpu-used 8",
    "bt709.mp4": "-vf scale=out_color_matrix=bt709 -colorspace bt709",
    "bt709_vp8.webm": "-vf scale=out_color_matrix=bt709 -colorspace bt709 -c:v libvpx",
    "full_range_vp8.webm": "-vf scale=out_range=pc -color_range pc -c:v libvpx",
    "untagged_hd.mp4": "-vf scale=1280:960 -preset ultrafast -frames:v 4",
    "grey.mkv": "-pix_fmt gray -c:v ffv1",
    "odd_size.mp4": "-vf scale=127:95 -pix_fmt yuv444p",
    "odd_size_vp8.webm": "-vf scale=127:95 -c:v libvpx",
    "one_frame.mp4": "-frames:v 1",
    "one_frame_vp8.webm": "-frames:v 1 -c:v libvpx",
    "animated.gif": "-r 10",
    "animated.png": "-f apng -r 10",
    "prores.mov": "-c:v prores",
    "motion_jpeg.avi": "-c:v mjpeg -pix_fmt yuvj420p",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2 -r 25 -q:v 2",
    "mpeg2.ts": "-c:v mpeg2video -bf 2 -r 25",
    "flash.flv": "-c:v libx264",
    "windows.wmv": "",
    "theora.ogv": "-q:v 8",
}
REAL = [
    "av1.mkv",
    "edit_list.mp4",
    "fragmented.mp4",
    "hevc_10bit.mp4",
    "late_start.mp4",
    "mpeg4.avi",
    "no_duration.webm",
    "portrait.mp4",
    "rotated_mirrored.mp4",
    "transport_stream.ts",
    "two_video_streams.mp4",
    "vp8_30_seconds.webm",
    "vp9_square.webm",
]


@pytest.fixture(scope="module")
def source(tmp_path_factory, scene, write_video):
    return write_video(tmp_path_factory.mktemp("source") / "source.mp4", scene(48), crf="10", g="24")


@pytest.fixture
def check(ffmpeg):
    def compare(path, reference=None, filters="null", tolerance=3):
        """Assert that every frame read from `path` is ffmpeg's at that time, and return the windows."""
        windows = list(read_windows(path, [SHOWN, RUNS]))
        _, height, width, _ = windows[0].frames[SHOWN].pixels.shape
        filters = f"showinfo=checksum=0,{filters},scale={width}:{height},format=rgb24"
        done = ffmpeg("-i", reference or path, "-vf", filters, "-fps_mode", "passthrough", "-f", "rawvideo", "-")
        log = done.stderr.decode(errors="replace")
        pictures = np.frombuffer(done.stdout, np.uint8).reshape(-1, height, width, 3)
        times_s = np.array(re.findall(r"pts_time:(\S+)", log), float)
        times_s -= times_s[0]

        across, down, full_width, full_height = map(int, re.search(r"sar:(\d+)/(\d+) s:(\d+)x(\d+)", log).groups())
        assert width / height == pytest.approx(full_width / full_height * (across / down or 1), rel=0.02)
        assert times_s[-1] < windows[-1].end_s <= times_s[-1] + np.diff(times_s).max(initial=0.04) + 0.003
        for frames in (frames for window in windows for frames in window.frames.values()):
            for time_s, pixels in zip(frames.times_s, frames.pixels, strict=True):
                index = np.abs(times_s - time_s).argmin()
                assert times_s[index] == pytest.approx(time_s, abs=0.002)
                errors = np.abs(pictures[max(0, index - 1) : index + 2] - pixels.astype(int)).mean(axis=(1, 2, 3))
                assert errors[min(index, 1)] < min(tolerance, errors.min() + 0.1), f"at {time_s} s"
        return windows

    return compare


@pytest.mark.parametrize("name", REAL)
def test_real_file(name, open_data, check):
    # ffmpeg shrinks in one step and halves the colour's resolution after it, which shows on a sharp test pattern.
    check(open_data / "videos" / name, filters="format=rgb24" if name == "hevc_10bit.mp4" else "null")


@pytest.mark.parametrize("name", MADE)
def test_made_file(name, source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, "-threads", 1, *MADE[name].split(), tmp_path / name)
    check(tmp_path / name)


@pytest.mark.parametrize(
    "matrix",
    [
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (-1, 0, 0, -1),
        (0, 1, -1, 0),
        (0, -1, 1, 0),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
        (0.866, 0.5, -0.5, 0.866),
    ],
)
def test_rotation_and_mirroring(matrix, scene, write_video, check, tmp_path):
    check(write_video(tmp_path / "turned.mp4", scene(6), matrix=matrix), tolerance=5)


@pytest.mark.parametrize("name", ["h264.avi", "no_timestamps.h264", "some_timestamps.mpg"])
def test_reordered_frames_without_display_times(name, source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, "-c", "copy", "-bsf:v", "h264_mp4toannexb", tmp_path / name)
    [window] = check(tmp_path / name, reference=source)
    assert window.frames[RUNS].times_s * 24 == pytest.approx([0, 1, 2, 3, 17, 18, 19, 20, 44, 45, 46, 47])


def test_edit_list_hides_the_frames_before_a_cut(source, ffmpeg, check, tmp_path):
    ffmpeg("-ss", 0.5, "-i", source, "-c", "copy", tmp_path / "cut.mp4")
    assert check(tmp_path / "cut.mp4")[0].end_s == pytest.approx(1.5)


def test_broadcast_recording_that_starts_between_keyframes(source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, "-c", "copy", tmp_path / "whole.ts")
    stream = (tmp_path / "whole.ts").read_bytes()
    (tmp_path / "late.ts").write_bytes(stream[len(stream) // 188 // 4 * 188 :])
    assert check(tmp_path / "late.ts")[0].end_s == pytest.approx(1, abs=0.01)


def test_joined_recordings_of_two_sizes(source, ffmpeg, tmp_path):
    ffmpeg("-i", source, "-crf", 10, tmp_path / "a.ts")
    ffmpeg("-i", source, "-crf", 10, "-s", "256x192", tmp_path / "b.ts")
    (tmp_path / "both.ts").write_bytes((tmp_path / "a.ts").read_bytes() + (tmp_path / "b.ts").read_bytes())
    [window] = read_windows(tmp_path / "both.ts", [SHOWN])
    pixels = window.frames[SHOWN].pixels.astype(int)
    assert window.end_s == pytest.approx(4, abs=0.01)
    assert np.abs(pixels[:5] - pixels[5:10]).mean() < 2.5


@pytest.mark.parametrize("codec", ["libvpx", "libx264"])
def test_resolution_that_changes_midway(codec, source, ffmpeg, check, tmp_path):
    for name, size in (("a.mkv", "128x96"), ("b.mkv", "256x256")):
        in_band = ["-x264-params", "repeat-headers=1"] * (codec == "libx264")
        ffmpeg("-i", source, "-t", 1, "-s", size, "-c:v", codec, "-threads", 1, *in_band, tmp_path / name)
    (tmp_path / "list.txt").write_text("file a.mkv\nfile b.mkv\n")
    ffmpeg("-f", "concat", "-i", tmp_path / "list.txt", "-c", "copy", tmp_path / "both.mkv")
    check(tmp_path / "both.mkv")


def test_vp8_with_hidden_reference_frames(source, ffmpeg, check, tmp_path):
    path = tmp_path / "two_pass.webm"
    for number in (1, 2):
        options = f"-vf loop=47:1,scroll=0.002 -frames:v 48 -c:v libvpx -auto-alt-ref 1 -cpu-used 4 -pass {number}"
        ffmpeg("-i", source, "-threads", 1, *options.split(), "-passlogfile", tmp_path / "log", path)
    with av.open(path) as container:
        assert sum(packet.size > 0 for packet in container.demux()) > 48
    check(path)


def test_interlaced_fields_are_blended(source, ffmpeg, tmp_path):
    weave = "format=yuv422p,interlace=lowpass=0"
    ffmpeg("-i", source, "-vf", weave, "-flags", "+ildct+ilme", "-crf", 5, tmp_path / "fields.mp4")
    done = ffmpeg("-i", tmp_path / "fields.mp4", "-frames:v", 1, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    combed = np.frombuffer(done.stdout, np.uint8).reshape(96, 128, 3).astype(int)
    [window] = read_windows(tmp_path / "fields.mp4", [RUNS])
    blended = window.frames[RUNS].pixels[0].astype(int)

    def combing(picture):
        return np.abs(np.diff(picture, n=2, axis=0)).mean()

    assert combing(blended) < combing(combed) / 4
    assert np.abs(blended[::2] + blended[1::2] - combed[::2] - combed[1::2]).mean() / 2 < 2.5


@pytest.mark.parametrize("matrix", [0, 3, 4, 7, 8, 10, 14, 200])
def test_rare_colour_matrix(matrix, source, ffmpeg, check, tmp_path):
    """Only ffmpeg up to version 6 shows all of these, so each is held to the matrix that it takes."""
    for name, code in (("rare.mp4", matrix), ("usual.mp4", {4: 4, 7: 7, 10: 9}.get(matrix, 5))):
        tag = f"h264_metadata=matrix_coefficients={code}"
        ffmpeg("-i", source, "-frames:v", 1, "-c", "copy", "-bsf:v", tag, tmp_path / name)
    check(tmp_path / "rare.mp4", reference=tmp_path / "usual.mp4")


def test_cover_art_is_not_the_video(source, ffmpeg, check, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=320x320", "-frames:v", 1, tmp_path / "cover.png")
    streams = ["-map", "0", "-map", "1", "-c", "copy", "-disposition:0", "attached_pic", "-disposition:1", "0"]
    ffmpeg("-i", tmp_path / "cover.png", "-i", source, *streams, tmp_path / "covered.mp4")
    check(tmp_path / "covered.mp4", reference=source)


@pytest.mark.parametrize("default", [0, 1])
def test_default_stream_is_taken_before_a_larger_one(default, source, ffmpeg, check, tmp_path):
    streams = f"-map 0 -map 0 -filter:v:1 negate,scale=256:192 -disposition:{default} default".split()
    ffmpeg("-i", source, *streams, f"-disposition:{1 - default}", 0, tmp_path / "two.mkv")
    check(tmp_path / "two.mkv")


WITH_B_FRAMES = "-c:v libx264 -x264-params b-adapt=0:keyint=12:scenecut=0"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("pyramid", ["none", "normal"])
def test_b_frames_whose_times_are_in_decoding_order(name, pyramid, source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, *f"{WITH_B_FRAMES}:b-pyramid={pyramid}".split(), tmp_path / "right.mp4")
    ffmpeg("-i", tmp_path / "right.mp4", "-c", "copy", "-bsf:v", "setts=ts=N*512", tmp_path / "wrong.mp4")
    ffmpeg("-i", tmp_path / "wrong.mp4", "-c", "copy", tmp_path / name)
    assert check(tmp_path / name, reference=tmp_path / "right.mp4")[0].note == ""


def test_times_that_fall_into_decoding_order_midway(source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, *WITH_B_FRAMES.split(), tmp_path / "right.mp4")
    times = r"setts=dts=DTS:pts=if(lt(N\,12)\,PTS\,N*512)"
    ffmpeg("-i", tmp_path / "right.mp4", "-c", "copy", "-bsf:v", times, tmp_path / "wrong.mp4")
    assert check(tmp_path / "wrong.mp4", reference=tmp_path / "right.mp4")[0].note == ""


@pytest.mark.parametrize("codec", [WITH_B_FRAMES, "-c:v mpeg2video -bf 2 -q:v 2"], ids=["h264", "mpeg2"])
@pytest.mark.parametrize("first_after", [21, 23, 24])
def test_a_long_pause_in_a_broadcast_stream_is_left_out(codec, first_after, source, ffmpeg, check, tmp_path):
    pause = ["-vf", f"setpts='PTS+13*gte(N,{first_after})/TB'", "-fps_mode", "vfr"]
    ffmpeg("-i", source, *pause, *codec.split(), tmp_path / "paused.ts")
    assert check(tmp_path / "paused.ts", reference=source, tolerance=4)[0].note == ""


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", WITH_B_FRAMES),
        ("a.m2ts", WITH_B_FRAMES),
        ("open_gop.ts", f"{WITH_B_FRAMES}:open-gop=1"),
        ("refresh.ts", "-c:v libx264 -bf 0 -x264-params intra-refresh=1:keyint=8:scenecut=0"),
        ("mpeg2.ts", "-c:v mpeg2video -bf 2 -q:v 2"),
    ],
)
def test_a_recording_that_starts_within_a_packet(name, options, source, ffmpeg, check, tmp_path):
    ffmpeg("-i", source, *options.split(), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[path.stat().st_size // 188 // 3 * 188 + 77 :])
    assert check(path)[0].note == ""


def test_a_recording_whose_first_keyframe_comes_late(scene, write_video, tmp_path):
    path = write_video(tmp_path / "a.ts", scene(40), times_ms=range(0, 40_000, 1000), g="30", sc_threshold="0")
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][3]
    path.write_bytes(path.read_bytes()[start:])
    [window] = read_windows(path, [SHOWN])
    assert np.abs(window.frames[SHOWN].pixels[10].astype(int) - scene(40)[30]).mean() < 4
