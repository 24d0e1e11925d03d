"""Convert pictures to sRGB, from an ICC profile or from the code points of ITU-T H.273 that video and HEIC carry."""

import io
import itertools
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageCms

SRGB_TRANSFER, PQ, HLG = 13, 16, 18

# The (x, y) of red, green and blue. The primaries of standard-definition video are so close to sRGB's that players
# leave them as they are, and DCI-P3 is shown with its white as white.
_BT709 = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_BT2020 = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_WIDE_PRIMARIES = {9: _BT2020, 11: _P3, 12: _P3}
_UNSPECIFIED = 2
_D65 = (0.3127, 0.3290)
_DISPLAY_GAMMA = 2.4  # ITU-R BT.1886, for which ordinary video is made

REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
SDR_WHITE_NITS = 100
OVERSHOOT = 1.12  # how far past white the ringing of a codec takes a picture that has no highlights

SAME_LEVELS = 2  # a profile that moves no colour further is one of the many versions of sRGB


def needs_conversion(primaries: int, transfer: int) -> bool:
    return primaries in _WIDE_PRIMARIES or transfer in (PQ, HLG)


def from_code_points(pixels: np.ndarray, primaries: int, transfer: int) -> Image.Image:
    """(H, W, 3) uint8 or uint16 RGB to sRGB. FFmpeg's scaler can do this, but takes seconds to set up for it."""
    light = _light_table(transfer, np.iinfo(pixels.dtype).max)[pixels]
    light = np.maximum(light @ _to_bt709(9 if primaries == _UNSPECIFIED else primaries), 0)
    if transfer in (PQ, HLG):
        light = _tone_map(light)
    light = np.minimum(light, 1)
    if transfer == SRGB_TRANSFER:
        signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    else:
        signal = light ** (1 / _DISPLAY_GAMMA)
    return Image.fromarray((255 * signal + 0.5).astype(np.uint8))


@cache
def _light_table(transfer: int, top: int) -> np.ndarray:
    """The light of each level from 0 to `top`: in nits for HDR, and otherwise from 0 to 1."""
    signal = np.linspace(0, 1, top + 1)
    if transfer == PQ:  # SMPTE ST 2084
        power = signal ** (32 / 2523)
        light = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    elif transfer == HLG:  # ITU-R BT.2100 on a display of 1,000 nits, with the gamma applied to each channel
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = 1000 * scene**1.2
    elif transfer == SRGB_TRANSFER:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    else:
        light = signal**_DISPLAY_GAMMA
    return light.astype(np.float32)


@cache
def _to_bt709(primaries: int) -> np.ndarray:
    """The (3, 3) matrix that takes rows of linear RGB to sRGB's primaries."""

    def to_xyz(corners: tuple[tuple[float, float], ...]) -> np.ndarray:
        xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*corners, _D65)]).T
        return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])

    return np.linalg.solve(to_xyz(_BT709), to_xyz(_WIDE_PRIMARIES.get(primaries, _BT709))).T.astype(np.float32)


def _tone_map(nits: np.ndarray) -> np.ndarray:
    """(H, W, 3) light with white at 1. No tag says where white is, so it is judged from the picture, as players do."""
    brightest = np.maximum(np.maximum(nits[..., 0], nits[..., 1]), nits[..., 2])
    bright, peak = np.percentile(np.asarray(Image.fromarray(brightest).reduce(4)), [95, 99.9]) / OVERSHOOT
    # Converters put the white of an SDR picture at 100 nits or at 203. A camera's bright scene lies above either.
    white = np.interp(peak, [SDR_WHITE_NITS, OVERSHOOT * SDR_WHITE_NITS], [SDR_WHITE_NITS, REFERENCE_WHITE_NITS])
    white = float(max(white, bright))
    # Reinhard's curve takes the peak to 1, and changes nothing if it is no brighter than white. It keeps the hue.
    level, headroom = brightest / white, float(max(1, peak / white))
    return nits * ((1 + level / headroom**2) / (1 + level) / white)[..., None]


def from_profile(picture: Image.Image, profile: bytes) -> Image.Image | None:
    """An RGB or CMYK picture as sRGB, or None if the ICC profile is damaged or is for another kind of picture."""
    try:
        transform = _transform(profile)
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    if transform is None:
        return picture.convert("RGB")
    if transform.input_mode == "L" and picture.mode == "RGB":
        grey = picture.convert("L")
        if np.ptp(np.asarray(picture), axis=2).max() <= SAME_LEVELS:
            picture = grey
    return transform.apply(picture) if transform.input_mode == picture.mode else None


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None for an sRGB profile, so that a tagged picture scores exactly as an untagged one does."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode = {"GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip(), "RGB")
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    if mode == "CMYK":
        return transform
    colours = [*itertools.product(range(15, 256, 48), repeat=3), *((level,) * 3 for level in range(256))]
    probe = Image.fromarray(np.array([colours], np.uint8)).convert(mode)
    moved = np.abs(np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB")))
    return transform if moved.max() > SAME_LEVELS else None
