"""Whatever is drawn in a transparent picture shows, and in the same way in a still and a video."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.pictures import difference, shown
from vimem.errors import ClipError
from vimem.video.frames import Sampling
from vimem.video.reader import read_windows

STRETCHED = Sampling((0.5,), (100, 200))


def logo(ink, dot=None):
    image = Image.new("RGBA", (400, 200))
    draw = ImageDraw.Draw(image)
    draw.text((20, 50), "ACME", font=ImageFont.load_default(100), fill=ink)
    if dot:
        draw.ellipse((340, 10, 380, 50), fill=dot)
    return image


@pytest.fixture
def cut_out(photos):
    image, mask = Image.fromarray(photos["astronaut"]), Image.new("L", (384, 288))
    ImageDraw.Draw(mask).rounded_rectangle((0, 50, 383, 237), 30, fill=255)
    image.putalpha(mask)
    return image


@pytest.mark.parametrize("dot", [None, "red", "black", "white"])
@pytest.mark.parametrize("ink", ["black", "white", "grey", "#777", "#999", "navy"])
def test_all_that_is_drawn_shows(ink, dot):
    image = logo(ink, dot)
    pixels = shown(image)[0].astype(int)
    drawn = np.asarray(image)[..., 3] == 255
    assert np.abs(pixels[drawn] - pixels[0, 0]).max(axis=1).min() >= 50


def test_a_cut_out_is_kept_and_what_is_hidden_does_not_matter(cut_out):
    pixels, alpha = np.array(cut_out), np.asarray(cut_out)[..., 3]
    assert np.array_equal(shown(cut_out)[0], np.where(alpha[..., None], pixels[..., :3], 128))
    pixels[alpha == 0, :3] = (0, 255, 0)
    large = [image.resize((1152, 864), Image.Resampling.NEAREST) for image in (cut_out, Image.fromarray(pixels))]
    assert np.array_equal(shown(large[0])[0], shown(large[1])[0])


def test_an_opaque_alpha_channel_changes_no_pixel(photos):
    image = Image.fromarray(photos["coffee"]).resize((3600, 2500), Image.Resampling.NEAREST)
    assert np.array_equal(shown(image.convert("RGBA"))[0], shown(image)[0])


@pytest.mark.parametrize("mode", ["P", "L", "RGB", "I;16"])
def test_one_colour_may_be_transparent(mode, tmp_path):
    image = logo("white").getchannel("A").point(lambda level: 200 * (level > 127)).convert(mode)
    image.save(tmp_path / "a.png", transparency=(0, 0, 0) if mode == "RGB" else 0)
    assert shown(tmp_path / "a.png")[0][0, 0].tolist() == [128] * 3


def test_a_picture_with_nothing_drawn_is_blank(cut_out, tmp_path):
    cut_out.putalpha(0)
    cut_out.save(tmp_path / "a.png")
    with pytest.raises(ClipError, match="blank"):
        next(read_windows(tmp_path / "a.png", [STRETCHED]))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", "-c:v png"),
        ("a.mov", "-c:v prores_ks -pix_fmt yuva444p10le"),
        ("a.mkv", "-c:v ffv1 -pix_fmt yuva420p"),
        ("a.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p -crf 10 -cpu-used 8"),
        ("a.webm", "-c:v libvpx -pix_fmt yuva420p -crf 4 -b:v 10M -auto-alt-ref 0"),
    ],
)
def test_a_still_and_its_video_are_shown_alike(name, options, cut_out, ffmpeg, tmp_path):
    for image in (logo("black", "red"), logo("grey"), cut_out):
        image.save(tmp_path / "a.png")
        ffmpeg("-i", tmp_path / "a.png", *options.split(), tmp_path / name)
        [still], [video] = (read_windows(tmp_path / file, [STRETCHED]) for file in ("a.png", name))
        assert still.picture_box == video.picture_box == (0, 0, 1, 1)
        assert difference(still.frames[STRETCHED].pixels, video.frames[STRETCHED].pixels) < 2
