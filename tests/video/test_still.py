import io
import re
import struct
import subprocess
import sys
import threading
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.pictures import difference, shown
from vimem.errors import ClipError
from vimem.video.frames import Sampling
from vimem.video.images import formats, render
from vimem.video.images.still import from_image, open_image, read_image
from vimem.video.picture import resize, working_size
from vimem.video.reader import read_windows
from vimem.video.suffixes import IMAGE_SUFFIXES

WHOLE = Sampling((0.5,), (128, 128), "whole")


@pytest.fixture
def picture(scene):
    return scene(1)[0]


def save(picture, path, **options):
    if path.suffix in (".heic", ".heif", ".hif"):
        pillow_heif.register_heif_opener()
    elif path.suffix == ".jxl":
        pytest.importorskip("pillow_jxl")
    Image.fromarray(picture).save(path, **options)
    return path


@pytest.mark.parametrize("suffix", [*sorted(IMAGE_SUFFIXES), ".jp2", ".pcx", ".ppm", ".qoi", ".sgi", ".tga"])
def test_each_format(suffix, picture, tmp_path):
    path = save(picture, tmp_path / f"a{suffix}", quality=90)
    assert difference(read_image(path), picture) < 4
    assert shown(path)[1] == ""


@pytest.mark.parametrize("suffix", [".heic", ".jxl", ".webp", ".avif", ".png"])
def test_content_decides_the_format(suffix, picture, tmp_path):
    path = save(picture, tmp_path / f"a{suffix}", quality=90).rename(tmp_path / "a.cr2")
    assert difference(read_image(path), picture) < 4


def test_a_phones_heic(open_data):
    assert read_image(open_data / "footage" / "photo.heic").shape == (1920, 1080, 3)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_a_large_heic_is_reduced_as_it_is_read(mode, scene, tmp_path, monkeypatch):
    monkeypatch.setattr("vimem.video.picture.WORKING_PIXELS", 50 * 37)
    image = Image.fromarray(scene(1, 302, 402)[0]).convert(mode)
    assert difference(shown(save(np.asarray(image), tmp_path / "a.heic"))[0], shown(image)[0]) < 3


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".webp", ".png", ".tif"])
def test_each_format_is_turned_upright_once(suffix, picture, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = save(np.rot90(picture), tmp_path / f"a{suffix}", exif=exif.tobytes(), quality=90)
    assert difference(shown(path)[0], picture) < 4


def test_plugins_are_imported_only_for_their_formats(picture, tmp_path):
    program = """if True:
        import sys, pathlib, vimem.video.images.still as still
        for path in pathlib.Path(sys.argv[1]).iterdir():
            still.open_image(path)
        assert not {"pillow_heif", "pillow_jxl", "av", "filelock"} & set(sys.modules)"""
    for name in ("a.jpg", "a.png", "a.avif", "a.gif"):
        save(picture, tmp_path / name)
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


@pytest.mark.parametrize(
    ("header", "module", "package"),
    [
        (b"\xff\x0a\x41\x06", "pillow_jxl.JpegXLImagePlugin", "pillow-jxl-plugin"),
        (b"\0\0\0\x18ftypheic", "pillow_heif", "pillow-heif"),
    ],
)
def test_a_missing_plugin_is_named(header, module, package, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / "a").write_bytes(header)
    with pytest.raises(ClipError, match=f"needs the {package} package"):
        open_image(tmp_path / "a")


@pytest.mark.parametrize(("name", "tags"), [("a.nef", {}), ("a.tif", {50706: b"\1\4\0\0"})])
def test_a_raw_files_thumbnail_is_not_taken_for_it(name, tags, picture, tmp_path):
    with pytest.raises(ClipError, match="camera raw"):
        open_image(save(picture, tmp_path / name, format="TIFF", tiffinfo=tags))


def test_a_format_that_is_not_read_is_named(tmp_path):
    (tmp_path / "a.svg").write_text("<svg/>")
    with pytest.raises(ClipError, match=r"the \.svg format is not read"):
        open_image(tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, np.fliplr),
        (3, lambda upright: np.rot90(upright, 2)),
        (4, np.flipud),
        (5, lambda upright: upright.swapaxes(0, 1)),
        (6, np.rot90),
        (7, lambda upright: np.rot90(upright, 2).swapaxes(0, 1)),
        (8, lambda upright: np.rot90(upright, -1)),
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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_shrinking_in_strips_changes_no_pixel(orientation, monkeypatch):
    monkeypatch.setattr(render, "STRIP_PIXELS", 1000)
    monkeypatch.setattr("vimem.video.picture.WORKING_PIXELS", 200)
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (131, 203, 3), dtype=np.uint8))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(image)
    assert np.array_equal(shown(image)[0], resize(upright, working_size(*upright.size)))


@pytest.mark.parametrize("mode", Image.MODES)
def test_an_open_image_of_any_mode_is_read_and_left_as_it_is(mode, picture):
    source = Image.fromarray(picture)
    source = source.convert("L") if Image.getmodebase(mode) == "L" else source
    if mode.startswith("I;16"):
        image = Image.frombytes(mode, source.size, (np.asarray(source, np.uint16) * 257).tobytes())
    elif mode in ("1", "P", "PA"):
        source = source.convert("1" if mode == "1" else "P")
        image = source.convert(mode)
    else:
        image = source.convert(mode.upper() if mode in ("La", "RGBa") else mode).convert(mode)
    image.getexif()[ExifTags.Base.Orientation] = 8
    before = image.mode, image.size, image.tobytes(), dict(image.info), dict(image.getexif())
    assert difference(shown(image)[0], np.rot90(np.asarray(source.convert("RGB")))) < 2
    assert (image.mode, image.size, image.tobytes(), image.info, dict(image.getexif())) == before


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.float32, 255), (np.int32, 65535)])
def test_samples_without_a_white_level(dtype, white, picture, tmp_path):
    pixels, note = shown(save((picture[..., 0] / 255 * white).astype(dtype), tmp_path / "a.tif"))
    assert np.array_equal(pixels, picture[..., [0, 0, 0]])
    assert f"took {white} as white" in note


def test_an_image_without_pixels(picture, tmp_path):
    with Image.open(save(picture, tmp_path / "a.png")) as image:
        pass
    with pytest.raises(ClipError, match="closed before it was read"):
        from_image(image)
    with pytest.raises(ClipError, match="no pixels"):
        from_image(Image.new("RGB", (0, 5)))


def with_size(path, width, height):
    """Change the size that a file's header gives."""
    data = path.read_bytes()
    if path.suffix == ".png":
        header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
        path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    elif path.suffix == ".jxl":  # two sides of 18 bits each
        path.write_bytes(b"\xff\x0a" + (2 << 1 | height - 1 << 3 | 2 << 24 | width - 1 << 26).to_bytes(8, "little"))
    else:
        at = re.search(rb"\xff[\xc0\xc2]", data).start() + 5
        path.write_bytes(data[:at] + struct.pack(">HH", height, width) + data[at + 4 :])
    return path


@pytest.mark.parametrize(
    ("name", "options", "side", "limit"),
    [
        ("a.png", {}, 15_000, 201),
        ("a.jpg", {}, 60_000, 1000),
        ("a.jpg", {"progressive": True}, 17_000, 268),
        ("a.jpg", {"progressive": True, "subsampling": 0}, 12_000, 134),
        ("a.jxl", {}, 8100, 65),
    ],
)
def test_pixel_limits(name, options, side, limit, picture, tmp_path):
    with pytest.raises(ClipError, match=f"too large: .* {limit} million pixels"):
        open_image(with_size(save(picture, tmp_path / name, **options), side, side))


def test_a_200_megapixel_photograph_is_read_at_a_reduced_size(picture, tmp_path):
    # Restart markers let one row of blocks be repeated, where encoding them all would take 800 MB.
    band = io.BytesIO()
    Image.fromarray(picture[:1]).resize((16320, 16 * 9)).save(band, "JPEG", restart_marker_rows=1)
    header, eight_rows = re.match(rb"(.*?\xff\xda.{12})(.*\xff\xd7)", band.getvalue(), re.DOTALL).groups()
    (tmp_path / "a.jpg").write_bytes(header + (eight_rows * 96)[:-2] + b"\xff\xd9")
    pixels, note = shown(with_size(tmp_path / "a.jpg", 16320, 12288))
    assert (pixels.shape, note) == ((417, 553, 3), "")
    assert difference(pixels, Image.fromarray(picture[:1]).resize((553, 417))) < 3
    with pytest.raises(ClipError, match="limit at full size"):
        read_image(tmp_path / "a.jpg")


def test_large_images_are_decoded_one_at_a_time(picture, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "LARGE_SHARE", 0)
    path, waiting, opened = save(picture, tmp_path / "a.png"), threading.Event(), []
    other = threading.Thread(target=lambda: opened.append(open_image(path, waiting.set)))
    with formats.opened(path, lambda: None):
        other.start()
        assert waiting.wait(30)
        assert not opened
    other.join()
    assert opened


def test_not_an_image(tmp_path):
    (tmp_path / "a.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0")
    with pytest.raises(ClipError, match="not an image"):
        read_image(tmp_path / "a.jpg")


@pytest.fixture
def animation(scene, tmp_path):
    def write(name, **options):
        first, *others = map(Image.fromarray, scene(5))
        first.save(tmp_path / name, save_all=True, append_images=others, **{"duration": 200} | options)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.avif", "a.webp"])
def test_an_animation_is_never_taken_for_its_first_frame(name, animation, scene):
    path = animation(name, duration=[100, 100, 500, 200, 100])
    [window] = read_windows(path, [WHOLE])
    assert (window.end_s, *window.frames[WHOLE].times_s) == pytest.approx([1, 0.2])
    assert difference(window.frames[WHOLE].pixels[0], scene(5)[2]) < 8

    with Image.open(path) as image:
        image.seek(1)
        media = from_image(image)
        assert media.timeline.times_s == pytest.approx([0, 0.1, 0.2, 0.7, 0.9])
        assert difference(np.stack(list(media.decode(np.array([0, 3])))), scene(5)[[0, 3]]) < 8
        assert image.tell() == 1


def test_an_animated_webp_without_durations_plays_as_in_a_browser(animation):
    assert open_image(animation("a.webp", duration=0)).timeline.end_s == pytest.approx(0.5)


def test_an_animated_webp_that_is_cut_short(animation):
    path = animation("a.webp")
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    assert next(read_windows(path, [WHOLE])).note == "cut short: scored the first 0.8 s"
    path.write_bytes(whole[: len(whole) * 3 // 10])
    with pytest.raises(ClipError, match="cut short: less than half"):
        open_image(path)


def test_the_pages_of_a_tiff_are_not_an_animation(animation, scene):
    assert np.array_equal(shown(animation("a.tif"))[0], scene(5)[0])
