import os
from pathlib import Path

import av
import pytest
from PIL import Image

from vimem.data.folders import Clip, find_clips
from vimem.data.layout import find_media
from vimem.data.matching import match_names
from vimem.errors import VimemError
from vimem.video.suffixes import MEDIA_SUFFIXES


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names(*paths):
    return [clip.name for clip in find_clips(paths)]


def test_odd_names_are_found_and_clutter_is_not(tmp_path, caplog):
    caplog.set_level("INFO", "vimem")
    wanted = ["-dash.mp4", "LOUD.MOV", "a, b é.jpg", "folder.mp4/clip.gif", "x/clip.mp4", "y/clip.mp4"]
    touch(tmp_path, *wanted, ".DS_Store", "._clip.mp4", "__MACOSX/clip.mp4", ".git/a.png", "scores.csv", "notes.pdf")
    assert find_clips([tmp_path]) == [Clip(name, tmp_path / name) for name in wanted]
    assert "(1): notes.pdf" in caplog.text


def test_every_kind_of_media_is_listed_even_if_it_is_not_read(tmp_path):
    media = ["a.CR2", "a.HEIC", "a.apng", "a.braw", "a.h264", "a.hif", "a.jfif", "a.jxl", "a.psd", "a.rm", "a.svg"]
    touch(tmp_path, *media, "a.aae", "a.xmp", "a.srt", "a.wav", "a.docx", "LICENSE")
    assert names(tmp_path) == media


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *((name, "libx264") for name in ("mp4", "mov", "matroska", "avi", "mpegts", "flv", "h264")),
        *((name, "mpeg2video") for name in ("mpeg", "mpeg2video", "asf", "mxf")),
    ],
)
def test_a_video_is_known_by_its_content(container, codec, tmp_path):
    with av.open(tmp_path / "clip.dat", "w", format=container) as output:
        stream = output.add_stream(codec, rate=25, width=64, height=48)
        output.mux(stream.encode(av.VideoFrame.from_image(Image.effect_noise((64, 48), 50))) + stream.encode())
    assert names(tmp_path) == ["clip.dat"]


def test_an_image_is_known_by_its_content_and_sidecars_are_not_clips(tmp_path):
    images = {"a.jpg_large": "JPEG", "b": "PNG", "c.txt": "WEBP", "d.1": "GIF", "e.bak": "TIFF", "f.bin": "BMP"}
    for name, kind in (images | {"clip.THM": "JPEG"}).items():
        Image.new("RGB", (8, 8)).save(tmp_path / name, kind)
    (tmp_path / "song").write_bytes(b"\0\0\0\x18ftypM4A ")
    (tmp_path / "genome").write_text("G" * 2000)
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == list(images)


def test_a_raw_file_or_a_proxy_does_not_make_a_label_ambiguous(tmp_path):
    touch(tmp_path, "a.jpg", "a.CR2", "a.psd", "b.mp4", "b.lrv", "b.h264", "c.heic")
    matches = match_names("abc", find_media(tmp_path, MEDIA_SUFFIXES))
    assert matches == {"a": "a.jpg", "b": "b.mp4", "c": "c.heic"}


def test_links_are_followed_once_and_broken_ones_are_kept(tmp_path):
    touch(tmp_path, "clips/real/a.mp4", "elsewhere/b.mp4", "outside.mp4")
    links = {"alias": "real", "real/loop": "..", "up": "..", "linked": "../elsewhere", "gone.mp4": "nowhere"}
    for name, target in (links | {"self.mp4": "self.mp4", "unmounted": "nowhere"}).items():
        (tmp_path / "clips" / name).symlink_to(target)
    assert names(tmp_path / "clips") == ["gone.mp4", "linked/b.mp4", "real/a.mp4", "self.mp4", "unmounted"]


def test_a_folder_that_cannot_be_listed_is_kept(tmp_path, monkeypatch):
    touch(tmp_path, "a.mp4", "locked/b.mp4")

    def scandir(path, real=os.scandir):  # permissions do not bind the superuser, who may be running this
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert names(tmp_path) == ["a.mp4", "locked"]
    with pytest.raises(VimemError, match="locked: Permission denied"):
        names(tmp_path / "locked")


def test_several_paths_give_distinct_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "x/a.mp4", "y/a.mp4", "z/b.mp4", "clip.bin")
    assert names(Path("x"), Path("z"), Path("clip.bin")) == ["a.mp4", "b.mp4", "clip.bin"]
    assert names(Path("y"), Path("x")) == ["y/a.mp4", "x/a.mp4"]
    assert names(Path("x"), tmp_path / "x", Path("x/a.mp4")) == ["a.mp4"]


def test_a_name_that_is_not_utf8_is_escaped(tmp_path):
    touch(tmp_path, os.fsdecode(b"caf\xe9.mp4"))
    (clip,) = find_clips([tmp_path])
    assert clip.name == r"caf\xe9.mp4"
    assert clip.path.exists()


def test_an_empty_folder_and_a_missing_path_are_errors(tmp_path):
    with pytest.raises(VimemError, match=r"looked for .*\.jpg .*\.mp4"):
        find_clips([tmp_path])
    with pytest.raises(VimemError, match="nowhere does not exist"):
        find_clips([tmp_path / "nowhere"])
