import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from vimem.errors import ClipError
from vimem.video.frames import Sampling
from vimem.video.reader import read_windows
from vimem.video.still import read_image
from vimem.video.suffixes import IMAGE_SUFFIXES

WHOLE = Sampling((0.5,), (128, 128), "whole")


@pytest.fixture
def picture(scene):
    return scene(1)[0]


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("suffix", sorted(IMAGE_SUFFIXES))
def test_each_format(suffix, picture, tmp_path):
    Image.fromarray(picture).save(tmp_path / f"a{suffix}")
    assert difference(read_image(tmp_path / f"a{suffix}"), picture) < 6


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, np.fliplr),
        (3, lambda shown: np.rot90(shown, 2)),
        (4, np.flipud),
        (5, lambda shown: shown.swapaxes(0, 1)),
        (6, np.rot90),
        (7, lambda shown: np.rot90(shown, 2).swapaxes(0, 1)),
        (8, lambda shown: np.rot90(shown, -1)),
    ],
)
def test_exif_orientation(orientation, stored, picture, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored(picture)).save(tmp_path / "a.jpg", exif=exif, quality=95, subsampling=0)
    assert difference(read_image(tmp_path / "a.jpg"), picture) < 2
    assert difference(next(read_windows(tmp_path / "a.jpg", [WHOLE])).frames[WHOLE].pixels[0], picture) < 2


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.png"), ("L", "a.png"), ("1", "a.png")])
def test_colour_modes(mode, name, picture, tmp_path):
    stored = Image.fromarray(picture).convert(mode)
    stored.save(tmp_path / name, quality=95)
    assert difference(read_image(tmp_path / name), np.asarray(stored.convert("RGB"))) < 2


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits(name, picture, tmp_path):
    Image.fromarray(picture[..., 0].astype(np.uint16) * 257).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), picture[..., [0, 0, 0]])


def test_transparency_is_shown_over_black(picture, tmp_path):
    alpha = np.broadcast_to(np.arange(0, 256, 2, dtype=np.uint8), picture.shape[:2])
    Image.fromarray(np.dstack([picture, alpha])).save(tmp_path / "a.png")
    assert difference(read_image(tmp_path / "a.png"), picture * (alpha[..., None] / 255)) < 0.5
    Image.fromarray(picture).quantize(2).save(tmp_path / "b.png", transparency=0)
    assert 0.1 < (read_image(tmp_path / "b.png").sum(axis=2) == 0).mean() < 0.9


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.bmp", "a.avif"])
def test_cut_short(name, picture, tmp_path):
    path = tmp_path / name
    Image.fromarray(picture).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ClipError, match="cut short"):
        read_image(path)
    with pytest.raises(ClipError, match="cut short"):
        next(read_windows(path, [WHOLE]))


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_pixel_limit(side, picture, tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(picture).save(path)
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(ClipError, match="too large"):
        read_image(path)


def test_not_an_image(tmp_path):
    (tmp_path / "a.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0")
    with pytest.raises(ClipError, match="not an image"):
        read_image(tmp_path / "a.jpg")


def test_an_animation_is_never_taken_for_its_first_frame(scene, tmp_path):
    first, *others = map(Image.fromarray, scene(5))
    for name in ("a.gif", "a.png", "a.avif", "a.webp"):
        first.save(tmp_path / name, save_all=True, append_images=others, duration=200)
    for name in ("a.gif", "a.png", "a.avif"):
        assert next(read_windows(tmp_path / name, [WHOLE])).frames[WHOLE].times_s == pytest.approx([0.4])
    with pytest.raises(ClipError, match="animated WebP"):
        next(read_windows(tmp_path / "a.webp", [WHOLE]))
