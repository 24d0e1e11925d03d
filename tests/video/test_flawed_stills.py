"""A flawed still gives what is intact of it, and never what the decoder made up."""

import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from tests.pictures import difference, shown
from vimem.errors import ClipError
from vimem.video.images.still import read_image

END = b"\xff\xd9"
KINDS = {
    "jpeg": ("JPEG", {"quality": 90}),
    "optimised_jpeg": ("JPEG", {"quality": 90, "optimize": True, "subsampling": 0}),
    "progressive_jpeg": ("JPEG", {"quality": 90, "progressive": True}),
    "png": ("PNG", {}),
    "bmp": ("BMP", {}),
}


@pytest.fixture
def photo(photos):
    return photos["coffee"]


@pytest.fixture
def show(tmp_path):
    def from_bytes(data):
        (tmp_path / "picture").write_bytes(data)
        return shown(tmp_path / "picture")

    return from_bytes


def encode(pixels, kind, **more):
    name, options = KINDS.get(kind, (kind, {}))
    Image.fromarray(pixels).save(file := io.BytesIO(), name, **options, **more)
    return file.getvalue()


def first(data, percent):
    return data[: len(data) * percent // 100]


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("padding", [0, 5000])
@pytest.mark.parametrize(
    ("kind", "lost"), [("jpeg", 2), ("jpeg", 1), ("progressive_jpeg", 2), ("png", 12), ("png", 16)]
)
def test_without_its_end_marker_it_is_as_the_whole(kind, lost, padding, photo, show):
    whole = encode(photo, kind)
    pixels, note = show(whole[:-lost] + bytes(padding))
    assert note == ""
    assert np.array_equal(pixels, show(whole)[0])


@pytest.mark.parametrize(
    ("kind", "tail"),
    [("jpeg", b""), ("jpeg", END), ("jpeg", bytes(9000)), ("optimised_jpeg", bytes(9000)), ("png", b"")],
    ids=["jpeg", "closed_jpeg", "padded_jpeg", "padded_optimised_jpeg", "png"],
)
def test_cut_short(kind, tail, photo, show):
    whole = encode(photo, kind)
    pixels, note = show(first(whole, 80) + tail)
    assert note == f"cut short: scored the top {100 * len(pixels) // len(photo)}% of the picture"
    assert 0.7 < len(pixels) / len(photo) < 0.9
    assert np.array_equal(pixels, show(whole)[0][: len(pixels)])
    with pytest.raises(ClipError, match="cut short: less than half"):
        show(first(whole, 35) + tail)


def test_the_note_names_the_side_that_is_left(photo, show):
    pixels, note = show(first(encode(photo, "bmp"), 76))
    assert note == "cut short: scored the bottom 75% of the picture"
    assert np.array_equal(pixels, photo[-len(pixels) :])

    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pixels, note = show(first(encode(np.rot90(photo), "jpeg", exif=exif), 80))
    assert "scored the right" in note
    assert difference(pixels, photo[:, -pixels.shape[1] :]) < 4


@pytest.mark.parametrize("kind", ["jpeg", "optimised_jpeg", "png"])
def test_a_lost_sector(kind, photo, show):
    whole = encode(photo, kind)
    for percent in range(80, 96):
        at = len(whole) * percent // 100
        pixels, note = show(whole[:at] + bytes(512) + whole[at + 512 :])
        assert note.startswith("damaged: scored the top")
        assert np.array_equal(pixels, show(whole)[0][: len(pixels)])


def test_a_lost_sector_between_restart_markers_costs_only_its_rows(photo, show):
    whole = encode(photo, "jpeg", restart_marker_rows=1)
    rows = {row.tobytes() for row in show(whole)[0]}
    for percent in range(10, 80, 7):
        at = len(whole) * percent // 100
        pixels, note = show(whole[:at] + bytes(512) + whole[at + 512 :])
        assert re.fullmatch(r"damaged: scored the intact [89]\d% of the picture", note)
        assert all(row.tobytes() in rows for row in pixels)


@pytest.mark.parametrize("kind", ["jpeg", "optimised_jpeg", "progressive_jpeg"])
def test_genuine_grey_and_genuine_zeros_are_no_flaw(kind, photo, show):
    flat = np.concatenate([photo[:64], np.full((500, 384, 3), 128, np.uint8)])
    whole = encode(flat, kind)
    assert kind == "jpeg" or bytes(256) in whole
    for data in (whole, whole[:-2], whole + bytes(1000)):
        pixels, note = show(data)
        assert note == ""
        assert np.array_equal(pixels, Image.open(io.BytesIO(whole)))


@pytest.mark.parametrize("tail", [b"", END, bytes(9000)], ids=["open", "closed", "padded"])
def test_a_progressive_jpeg_loses_detail_and_no_rows(tail, photo, show):
    whole = encode(photo, "progressive_jpeg")
    pixels, note = show(first(whole, 65) + tail)
    assert note == "cut short: scored without its finest detail"
    assert difference(pixels, photo) < 5
    with pytest.raises(ClipError, match="less than half of its detail"):
        show(first(whole, 15) + tail)


def test_an_interlaced_png_loses_detail_and_no_rows(photo, show):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [b"\0" + row.tobytes() for y, x, down, across in passes for row in photo[y::down, x::across]]
    header = chunk(b"IHDR", struct.pack(">II5B", 384, 288, 8, 2, 0, 0, 1))
    whole = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"".join(rows)))
    pixels, note = show(first(whole, 70))
    assert note == "cut short: scored without its finest detail"
    assert np.array_equal(pixels[::2], photo[::2])
    assert difference(pixels, photo) < 4
    with pytest.raises(ClipError, match="less than half"):
        show(first(whole, 40))


def test_a_pngs_metadata_does_not_matter(photo, show):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "<li/>" * 500_000, zip=True)
    plain, large = encode(photo, "png"), encode(photo, "png", pnginfo=text)
    text_chunk = large[33 : large.index(b"IDAT") - 4]
    bad_checksum = chunk(b"tEXt", b"a\0b")[:-1] + b"?"
    for data in (large, plain[:-12] + text_chunk + plain[-12:], plain[:33] + bad_checksum + plain[33:]):
        pixels, note = show(data)
        assert note == ""
        assert np.array_equal(pixels, photo)


def test_exif_that_cannot_be_parsed_is_passed_over(photo, show):
    assert np.array_equal(show(encode(photo, "png", exif=b"Exif\0\0nonsense"))[0], photo)


def test_a_webp_that_lacks_only_its_metadata(photo, show):
    whole = encode(photo, "WEBP", lossless=True, xmp=b"<x>" * 100)
    assert np.array_equal(show(whole[:-50])[0], photo)


@pytest.mark.parametrize("kind", ["WEBP", "AVIF", "JPEG2000"])
def test_formats_that_cannot_be_decoded_in_part(kind, photo, show):
    with pytest.raises(ClipError, match="cut short"):
        show(first(encode(photo[:64, :64], kind), 80))


@pytest.mark.parametrize("kind", [*KINDS, "WEBP"])
def test_any_cut_gives_a_note_or_a_clear_error(kind, photo, show):
    whole = encode(photo[100:148, 100:148], kind)
    for length in [*range(18, 200, 7), *range(200, len(whole) - 30, 97)]:
        try:
            assert show(whole[:length])[1].startswith("cut short"), length
        except ClipError as error:
            assert re.search("cut short|damaged", str(error)), length


def test_a_picture_at_full_size_must_be_whole(photo, tmp_path):
    (tmp_path / "a.jpg").write_bytes(first(encode(photo, "jpeg"), 80))
    with pytest.raises(ClipError, match="cut short"):
        read_image(tmp_path / "a.jpg")
