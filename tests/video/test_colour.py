"""A picture in any colour space comes back as the sRGB one that it was made from."""

import io
import struct

import av
import numpy as np
import pillow_heif
import pytest
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageCms, PngImagePlugin

from tests.pictures import difference, shown
from vimem.video.display import show
from vimem.video.frames import Sampling
from vimem.video.reader import read_windows

WHOLE = Sampling((0.5,), (288, 384), "whole")
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
PRIMARIES = {  # XYZ under D50, as ICC profiles hold them
    "display_p3": [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
    "adobe_rgb": [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)],
}


@pytest.fixture
def photo(photos):
    return Image.fromarray(photos["coffee"])


def in_space(photo, space):
    """The photograph converted to those primaries, and their profile."""
    profile = bytearray(SRGB.tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PRIMARIES[space], strict=True):
        (at,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, at + 8, *(round(value * 65536) for value in xyz))
    converted = ImageCms.profileToProfile(photo, SRGB, ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    assert difference(converted, photo) > 4
    return Image.fromarray(np.asarray(converted)), bytes(profile)


def make_profile(kind, space, connection, tag, body):
    """A version 2 ICC profile with a white point and one other tag."""
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I4xI4s4s4s12x4s28x", 176 + len(body), 0x02100000, kind, space, connection, b"acsp") + white
    table = struct.pack(">I4sII4sII", 2, b"wtpt", 156, 20, tag, 176, len(body))
    return header.ljust(128, b"\0") + table + b"XYZ \0\0\0\0" + white + body


def first_frame(path):
    return next(read_windows(path, [WHOLE])).frames[WHOLE].pixels[0]


@pytest.mark.parametrize("space", PRIMARIES)
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif", ".avif", ".heic"])
def test_icc_profile(suffix, space, photo, tmp_path):
    pillow_heif.register_heif_opener()
    photo = photo.reduce(3)
    wide, profile = in_space(photo, space)
    options = {".jpg": {"subsampling": 0}, ".avif": {"subsampling": "4:4:4"}, ".heic": {"chroma": 444}}.get(suffix, {})
    options |= {} if suffix == ".tif" else {"quality": 100, "lossless": True}
    wide.save(tmp_path / f"a{suffix}", icc_profile=profile, **options)
    pixels, note = shown(tmp_path / f"a{suffix}")
    assert note == ""
    assert difference(pixels, photo) < 1.2


def test_icc_profile_of_an_animation_and_of_a_transparent_picture(photo, tmp_path):
    wide, profile = in_space(photo, "display_p3")
    for name in ("a.png", "a.webp"):
        frames = {"save_all": True, "append_images": [wide], "duration": 100, "lossless": True, "method": 0}
        wide.rotate(180).save(tmp_path / name, icc_profile=profile, **frames)
        assert difference(first_frame(tmp_path / name), photo) < 1
    wide.putalpha(254)
    wide.save(tmp_path / "b.png", icc_profile=profile)
    assert difference(shown(tmp_path / "b.png")[0], photo) < 1


def test_icc_profile_in_a_video(photo, ffmpeg, tmp_path):
    wide, profile = in_space(photo, "display_p3")
    wide.save(tmp_path / "a.png", icc_profile=profile)
    ffmpeg("-i", tmp_path / "a.png", "-c", "copy", tmp_path / "a.mov")
    assert difference(first_frame(tmp_path / "a.mov"), photo) < 1


def test_an_srgb_profile_changes_no_pixel(photo):
    rounded = bytearray(SRGB.tobytes())  # other makers round the primaries in other ways
    rounded[struct.unpack_from(">I", rounded, rounded.index(b"rXYZ") + 4)[0] + 11] ^= 7
    for profile in (SRGB.tobytes(), bytes(rounded)):
        photo.info["icc_profile"] = profile
        assert np.array_equal(shown(photo)[0], photo)


def test_a_grey_profile():
    image = Image.new("L", (8, 8), 55)
    image.info["icc_profile"] = make_profile(b"mntr", b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))  # linear light
    assert shown(image)[0] == pytest.approx(128, abs=1)


def test_a_cmyk_profile():
    # A press on which every ink prints as grey: L* is 100 with no ink, 50 with some, and 0 with all four.
    corners = bytes([255, 128, 128]) + bytes([128, 128, 128]) * 14 + bytes([0, 128, 128])
    identity, ramp = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel())), bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + 4 * ramp + corners + 3 * ramp
    image = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    image.info["icc_profile"] = make_profile(b"prtr", b"CMYK", b"Lab ", b"A2B0", table)
    assert shown(image)[0] == pytest.approx(119, abs=2)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize(
    "profile",
    [b"nonsense", SRGB.tobytes()[:200], make_profile(b"mntr", b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))],
    ids=["nonsense", "cut_short", "for_grey"],
)
def test_a_profile_that_cannot_be_used_is_noted(profile, mode, photo):
    image = photo.convert(mode)
    image.info["icc_profile"] = profile
    pixels, note = shown(image)
    assert "colour profile" in note
    assert np.array_equal(pixels, photo)


def test_a_pngs_profile_may_be_large(photo, tmp_path):
    wide, profile = in_space(photo, "adobe_rgb")
    wide.save(tmp_path / "a.png", icc_profile=profile + bytes(2_000_000))
    assert difference(shown(tmp_path / "a.png")[0], photo) < 1


def test_code_points_in_stills(photo, tmp_path):
    photo = photo.reduce(3)
    wide, _ = in_space(photo, "display_p3")
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    wide.save(tmp_path / "a.png", pnginfo=chunks)
    tags = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}
    pillow_heif.from_pillow(wide).save(tmp_path / "a.heic", quality=100, chroma=444, **tags)
    wide.save(avif := tmp_path / "a.avif", quality=100, subsampling="4:4:4")
    avif.write_bytes(avif.read_bytes().replace(b"nclx\0\x01", b"nclx\0\x0c"))
    for name in ("a.png", "a.heic", "a.avif"):
        assert difference(shown(tmp_path / name)[0], photo) < 1.2, name


@pytest.mark.parametrize(
    ("primaries", "transfer", "white_nits"),
    [
        ("bt2020", "bt2020-10", 100),
        ("smpte432", "bt709", 100),
        *(("bt2020", transfer, nits) for transfer in ("arib-std-b67", "smpte2084") for nits in (100, 203)),
    ],
)
def test_wide_gamut_and_hdr_video(primaries, transfer, white_nits, photo, ffmpeg, tmp_path):
    photo.save(tmp_path / "a.bmp")
    convert = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p={primaries}:m=2020_ncl:r=tv:npl={white_nits}"
    tags = ["-color_trc", transfer, "-color_primaries", primaries, "-colorspace", "bt2020nc"]
    ffmpeg("-i", tmp_path / "a.bmp", "-vf", f"{convert},format=yuv444p10le", *tags, "-c:v", "ffv1", tmp_path / "a.mkv")
    assert difference(first_frame(tmp_path / "a.mkv"), photo) < 1


def test_highlights_are_compressed_and_not_clipped():
    signal = np.full((64, 256, 3), 0.5)
    signal[:2] = np.linspace(0.75, 1, 256)[:, None]  # from HLG's reference white to its peak
    frame = av.VideoFrame.from_ndarray((65535 * signal.repeat(2, axis=0)).astype(np.uint16), format="rgb48le")
    frame.color_primaries, frame.color_trc = 9, 18
    levels = np.asarray(show(frame, (256, 128), VideoReformatter()))[..., 1]
    assert np.diff(levels[0, :240:30].astype(int)).min() > 3
    assert 120 < levels[-1, 0] < 136


def test_a_phones_hlg_is_neither_dark_nor_burnt_out(open_data):
    pixels = first_frame(open_data / "videos" / "hdr_hlg.mp4")
    assert 110 < pixels.mean() < 170
    assert (pixels.min(axis=2) > 250).mean() < 0.02


@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le", "gbrp", "gray", "yuva420p"])
@pytest.mark.parametrize("tag", ["colorspace", "color_primaries", "color_trc"])
def test_every_code_point_gives_a_picture(tag, layout, photo):
    frame, scaler = av.VideoFrame.from_image(photo.reduce(8)).reformat(format=layout), VideoReformatter()
    plain = show(frame, (24, 18), scaler)
    for code in [*range(24), 255]:
        setattr(frame, tag, code)
        picture = show(frame, (24, 18), scaler)
        assert np.corrcoef(np.ravel(picture.convert("L")), np.ravel(plain.convert("L")))[0, 1] > 0.85, code
        if code not in {"colorspace": (1, 4, 7, 9, 10), "color_primaries": (9, 11, 12), "color_trc": (16, 18)}[tag]:
            assert np.array_equal(picture, plain), code
