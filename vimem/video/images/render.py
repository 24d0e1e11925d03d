"""A Pillow image of any mode to the upright sRGB picture that a viewer shows."""

import math

import numpy as np
from PIL import ExifTags, Image

from vimem.video import colour
from vimem.video.backdrop import over_backdrop, split_alpha
from vimem.video.images.partial import DECODING_ERRORS
from vimem.video.picture import REDUCING_GAP, working_size

STRIP_PIXELS = 1_000_000

# By EXIF orientation: the turn that makes the picture upright, and the side at which its first stored row ends up.
_ORIENTATIONS = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, "top"),
    3: (Image.Transpose.ROTATE_180, "bottom"),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, "bottom"),
    5: (Image.Transpose.TRANSPOSE, "left"),
    6: (Image.Transpose.ROTATE_270, "right"),
    7: (Image.Transpose.TRANSVERSE, "right"),
    8: (Image.Transpose.ROTATE_90, "left"),
}
# The turns after which the top of the picture is the last stored row or column.
_FROM_THE_END = [_ORIENTATIONS[number][0] for number in (3, 4, 7, 8)]


def render(image: Image.Image, rows: range | None = None, shrink: bool = True) -> tuple[Image.Image, list[str]]:
    """The RGB picture of these stored rows at the working size, and notes on what was assumed. `image` is unchanged."""
    image.load()
    notes = []
    white = None
    if image.mode in ("I", "F"):
        white = _white_level(image)
        if image.format != "PPM" or image.mode == "F":
            notes.append(f"its samples have no set white level: took {white:g} as white")
    picture = _upright(image, rows or range(image.height), shrink, white)
    picture, alpha = split_alpha(picture) if picture.mode == "RGBa" else (picture, None)

    tags = image.info.get("nclx_profile") or {}
    primaries, transfer = tags.get("color_primaries", 1), tags.get("transfer_characteristics", colour.SRGB_TRANSFER)
    if colour.needs_conversion(primaries, transfer):
        picture = colour.from_code_points(np.asarray(picture), primaries, transfer)
    elif (profile := image.info.get("icc_profile")) and image.mode != "LAB":
        if not (converted := colour.from_profile(picture, profile)):
            notes.append("its colour profile cannot be used: scored without it")
        picture = converted or picture.convert("RGB")
    return (over_backdrop(picture, alpha) if alpha else picture), notes


def orientation(image: Image.Image) -> tuple[Image.Transpose | None, str]:
    """The turn that makes the image upright, and the side at which its first stored row is shown."""
    try:
        return _ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (None, "top"))
    except DECODING_ERRORS:  # viewers pass over EXIF that they cannot parse
        return None, "top"


def _upright(image: Image.Image, rows: range, shrink: bool, white: float | None) -> Image.Image:
    """Turn, convert and shrink an image one strip at a time, so that no second copy of a large one is made."""
    turn, side = orientation(image)
    width, height = (len(rows), image.width) if side in ("left", "right") else (image.width, len(rows))
    size = working_size(width, height) if shrink else (width, height)
    across, down = max(1, int(width / size[0] / REDUCING_GAP)), max(1, int(height / size[1] / REDUCING_GAP))
    if image.has_transparency_data:
        mode = "RGBa"  # premultiplied, so that what is hidden does not bleed into what shows
    else:
        mode = "CMYK" if image.mode == "CMYK" and image.info.get("icc_profile") else "RGB"

    if (image.mode, turn, len(rows)) == (mode, None, image.height):
        reduced = image.reduce((across, down)) if across * down > 1 else image
    else:
        reduced = Image.new(mode, (math.ceil(width / across), math.ceil(height / down)))
        step = down * max(1, STRIP_PIXELS // (width * down))
        for top in range(0, height, step):
            start, stop = top, min(top + step, height)
            if turn in _FROM_THE_END:
                start, stop = height - stop, height - start
            if side in ("left", "right"):
                strip = image.crop((start, rows.start, stop, rows.stop))
            else:
                strip = image.crop((0, rows.start + start, image.width, rows.start + stop))
            strip = _convert(strip if turn is None else strip.transpose(turn), mode, white)
            reduced.paste(strip.reduce((across, down)), (0, top // down))
    return reduced.resize(size, Image.Resampling.BICUBIC, box=(0, 0, width / across, height / down))


def _convert(strip: Image.Image, mode: str, white: float | None) -> Image.Image:
    if strip.mode == mode:
        return strip
    if white:
        strip = Image.fromarray((np.nan_to_num(np.asarray(strip) / white).clip(0, 1) * 255 + 0.5).astype(np.uint8))
    elif strip.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        levels = np.asarray(strip).astype(np.int32)
        alpha = 255 * (levels != strip.info.get("transparency", -1))
        strip = Image.fromarray(np.dstack([levels >> 8, alpha]).astype(np.uint8))
    elif strip.mode == "La":
        strip = strip.convert("LA")
    return strip.convert("RGBA").convert(mode) if mode == "RGBa" else strip.convert(mode)


def _white_level(image: Image.Image) -> float:
    """The first of the usual white levels that suits the samples. Floating point may overshoot 1 in highlights."""
    if image.format == "PPM" and image.mode == "I":
        return 65535
    levels = np.asarray(image.resize(working_size(*image.size), Image.Resampling.NEAREST))
    peak = float(levels.max(initial=0, where=np.isfinite(levels)))
    if image.mode == "F" and peak <= 2:
        return 1
    return next((white for white in (255, 65535) if peak <= white), peak)
