"""A video's sound, as ffmpeg writes it, comes in step with its windows."""

import shutil
import subprocess

import numpy as np
import pytest

from vimem.video.frames import SAMPLE_RATE_HZ, Sampling
from vimem.video.reader import read_windows

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on PATH")
BEEPS = "0.5*sin(2*PI*440*t)*(between(t,2,2.5)+between(t,12,12.5))"


def made(path, *options, sound=f"aevalsrc='{BEEPS}':d=17:s=44100", before=()):
    inputs = [
        "-f",
        "lavfi",
        "-i",
        "testsrc2=s=64x48:r=5:d=17",
        *([*before, "-f", "lavfi", "-i", sound] if sound else []),
    ]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, *options, path], check=True)
    return path


def windows_of(path):
    return list(read_windows(path, [Sampling((0.5,), (8, 8))], sound=True))


def onsets_s(path):
    loud = [(window, np.abs(window.sound) > 0.05) for window in windows_of(path) if window.sound is not None]
    assert all(len(heard) == round((window.end_s - window.start_s) * SAMPLE_RATE_HZ) for window, heard in loud)
    return [window.start_s + heard.argmax() / SAMPLE_RATE_HZ for window, heard in loud]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mono.mp4", []),
        ("surround.mkv", ["-ac", "6", "-c:a", "ac3"]),
        ("stereo.webm", ["-ac", "2", "-c:v", "libvpx"]),
        ("broadcast.ts", ["-c:v", "libx264", "-output_ts_offset", "100"]),
        ("camera.mov", ["-c:a", "pcm_s24le", "-ar", "96000", "-ac", "8"]),
        ("phone.avi", ["-c:a", "pcm_u8", "-ar", "8000"]),
    ],
)
def test_each_window_has_its_own_sound(tmp_path, name, options):
    np.testing.assert_allclose(onsets_s(made(tmp_path / name, *options)), [2, 12], atol=0.03)


def test_sound_that_starts_late_or_has_a_gap_keeps_its_times(tmp_path):
    np.testing.assert_allclose(onsets_s(made(tmp_path / "late.mkv", before=["-itsoffset", "1"])), [3, 13], atol=0.03)
    gap = made(tmp_path / "gap.mkv", "-af", "aselect='not(between(t,4,9))'", "-c:a", "pcm_s16le")
    np.testing.assert_allclose(onsets_s(gap), [2, 12], atol=0.03)


@pytest.mark.parametrize("sound", [None, "anullsrc=d=17"])
def test_a_missing_or_silent_track_is_no_sound_and_no_flaw(tmp_path, sound):
    assert [(window.sound, window.note) for window in windows_of(made(tmp_path / "a.mp4", sound=sound))] == [
        (None, "")
    ] * 3


def test_broken_sound_is_silence_and_a_note_and_costs_no_frames(tmp_path):
    broken = made(tmp_path / "broken.mkv", "-c:a", "aac", "-bsf:a", "noise=amount='if(between(n,60,130),2,0)'")
    *_, second, last = windows_of(broken)
    assert "sound is damaged" in last.note and np.abs(second.sound).max() > 0.3
    assert [window.note for window in read_windows(broken, [])] == [""] * 3
