"""Generated pictures for the screening head to learn from: test patterns, static, graphics, and altered photographs."""

import io
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

Random = np.random.Generator
SIZES = [(640, 360), (640, 360), (480, 360), (400, 400), (320, 180), (270, 480)]
BARS = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]
TEXT = """the end chapter one two directed by produced coming soon summer sale thank you for watching subscribe studio
pictures presents scene take roll title client agency date duration missing clip no signal please stand by new spring
collection episode season music editor camera sound 2024 00:30 10:00:00:00 www.example.com total sales year share growth
file edit view help settings search home world news report results our story why how north south open today"""
HEAVY_BLUR, MILD_BLUR = (0.009, 0.06), (0.0, 0.0035)  # a Gaussian's deviation, as a share of the shorter side


def pattern(random: Random) -> Image.Image:
    size = _pick(random, SIZES)
    draw = _pick(random, [_bars, _bars, _bars, _test_card, _test_card, _lines, _static, _static, _static])
    picture = draw(random, size)
    if draw is not _static and random.random() < 0.35:  # an ident or a clock
        x, y = size[0] * random.uniform(0.3, 0.7), size[1] * random.uniform(0.1, 0.9)
        font, text, pen = (
            _font(random, size[1] * random.uniform(0.04, 0.12)),
            _words(random, 2),
            ImageDraw.Draw(picture),
        )
        pen.rectangle(pen.textbbox((x, y), text, font, "mm", stroke_width=5), "black")
        pen.text((x, y), text, "white", font, "mm")
    return picture


def graphic(random: Random) -> Image.Image:
    return _pick(random, [_card, _card, _card, _chart, _chart, _screen])(random, _pick(random, SIZES))


def blurred(random: Random, photograph: Image.Image, shares: tuple[float, float]) -> Image.Image:
    low, high = shares
    sigma = min(photograph.size) * (low * (high / low) ** random.random() if low else random.uniform(low, high))
    if (kind := random.random()) < 0.2 and sigma > 1:  # shrunk and enlarged again
        small = photograph.resize([max(2, round(side / 2.5 / sigma)) for side in photograph.size])
        return small.resize(photograph.size, Image.Resampling.BICUBIC)
    return photograph.filter(ImageFilter.BoxBlur(1.7 * sigma) if kind < 0.45 else ImageFilter.GaussianBlur(sigma))


def as_footage(random: Random, photograph: Image.Image) -> Image.Image:
    """Still footage, however it is framed, lit, graded or lettered."""
    width, height = photograph.size
    if random.random() < 0.3:  # a close-up, which may be little more than a texture
        share, (x, y) = random.uniform(0.45, 0.7), random.uniform(0, 0.3, 2)
        photograph = photograph.crop((x * width, y * height, (x + share) * width, (y + share) * height))
    picture = ImageEnhance.Brightness(photograph).enhance(_pick(random, [0.15, 0.3, 0.6, 1, 1, 1, 1.5]))
    picture = ImageEnhance.Color(picture).enhance(_pick(random, [0, 0.5, 1, 1, 2]))
    picture = Image.blend(picture, Image.new("RGB", picture.size, _colour(random)), _pick(random, [0, 0, 0.15, 0.4]))
    if random.random() < 0.25:
        grain = random.normal(0, random.uniform(5, 25), (picture.height, picture.width, _pick(random, [1, 3])))
        picture = _image(np.asarray(picture) + grain)
    if random.random() < 0.15:  # an object on a plain ground
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).ellipse(
            np.multiply(np.add(random.uniform(0.1, 0.25, 4), [0, 0, 0.65, 0.65]), picture.size * 2).tolist(), 255
        )
        picture = Image.composite(
            picture, Image.new("RGB", picture.size, _pick(random, ["white", "black", "grey"])), mask
        )
    if random.random() < 0.25:  # a subtitle or a caption
        at, font = (picture.width / 2, picture.height * random.uniform(0.7, 0.92)), _font(random, picture.height / 15)
        ImageDraw.Draw(picture).text(at, _words(random, 5), "white", font, "mm", stroke_width=1, stroke_fill="black")
    return picture


def texture(random: Random, photograph: Image.Image) -> Image.Image:
    """Part of a photograph, repeated as in a wall, a fence or a cloth."""
    side = int(min(photograph.size) * random.uniform(0.12, 0.35))
    x, y = (int(random.integers(whole - side)) for whole in photograph.size)
    tile = np.asarray(photograph.crop((x, y, x + side, y + side)).resize(random.integers(25, 110, 2).tolist()))
    tiled = np.pad(tile, ((0, 400), (0, 500), (0, 0)), _pick(random, ["wrap", "symmetric"]))[:360, :480]
    tilt = (1, random.normal(0, 0.1), 10, 0, 1, 0, *random.uniform(0, 0.001, 2))
    picture = Image.fromarray(tiled).transform((400, 300), Image.Transform.PERSPECTIVE, tilt, Image.Resampling.BICUBIC)
    return ImageEnhance.Color(ImageOps.autocontrast(picture, preserve_tone=True)).enhance(_pick(random, [0, 0.6, 1]))


def compressed(random: Random, picture: Image.Image) -> Image.Image:
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=int(random.integers(25, 96)))
    return Image.open(jpeg)


def _bars(random: Random, size: tuple[int, int]) -> Image.Image:
    """Rows of bars, ramps and steps."""
    rows = []
    for number in range(_pick(random, [1, 1, 2, 3, 3, 4])):
        colours = np.array(BARS[: random.integers(6, 9)]) * _pick(random, [180, 191, 235, 255])
        if (kind := random.random() if number else random.random() / 2) < 0.5:
            colours = _pick(random, [colours, colours, colours[::-1], random.permutation(colours)])
            colours[1::2] *= number != 1 or random.random() < 0.5
        elif kind < 0.8:
            colours = np.linspace(0, 255, _pick(random, [6, 11, 256]))[:, None] * _pick(random, BARS[:1] * 5 + BARS[:7])
        else:
            colours = np.array([_pick(random, [_colour(random), (255,) * 3, (16,) * 3, (16,) * 3]) for _ in range(6)])
        row = np.asarray(_image(colours[None]).resize((size[0], 1), Image.Resampling.NEAREST))
        rows += [row] * (random.integers(1, 4) if number else random.integers(3, 9))
    picture = _image(np.concatenate(rows))
    return (picture.transpose(Image.Transpose.TRANSPOSE) if random.random() < 0.15 else picture).resize(
        size, Image.Resampling.NEAREST
    )


def _lines(random: Random, size: tuple[int, int]) -> Image.Image:
    """A grid, a chessboard or a sweep of frequencies."""
    y, x = np.mgrid[: size[1], : size[0]]
    step = random.integers(16, 60)
    grid, board = (x % step < 2) | (y % step < 2), (x // step + y // step) % 2
    sweep = np.sin(x**2 / random.uniform(300, 1500)) / 2 + 0.5
    return _image(255.0 * _pick(random, [grid, grid, board, sweep])).convert("RGB")


def _test_card(random: Random, size: tuple[int, int]) -> Image.Image:
    picture = ImageOps.colorize(_lines(random, size).convert("L"), (int(random.integers(140)),) * 3, "white")
    inner, mask = _bars(random, size), Image.new("L", size)
    centre, radius = (size[0] / 2, size[1] / 2), min(size) * random.uniform(0.35, 0.5)
    ImageDraw.Draw(mask).circle(centre, radius, 255)
    picture = Image.composite(inner, picture, mask) if random.random() < 0.6 else inner
    pen = ImageDraw.Draw(picture)
    pen.circle(centre, radius, outline="white", width=2)
    for _ in range(random.integers(4)):
        (x, y), side = random.uniform(0, 0.8, 2) * size, int(min(size) * random.uniform(0.1, 0.3))
        picture.paste(_pick(random, [_lines, _bars, _static])(random, size).resize((side, side)), (int(x), int(y)))
    return picture


def _static(random: Random, size: tuple[int, int]) -> Image.Image:
    grain = _pick(random, [0.35, 0.5, 1, 1, 1.5, 2, 4])
    shape = (int(size[1] / grain), int(size[0] / grain / _pick(random, [1, 1, 1, 3])), _pick(random, [1, 3]))
    noise = _pick(
        random, [random.uniform(-1.7, 1.7, shape), random.normal(size=shape), np.sign(random.normal(size=shape))]
    )
    bands = 1 + _pick(random, [0, 0, 0.2]) * np.sin(np.arange(shape[0]) / random.uniform(1, 40))[:, None, None]
    levels = bands * (random.uniform(40, 170) + random.uniform(15, 80) * noise)
    return _image(np.broadcast_to(levels, (*shape[:2], 3))).resize(size, _pick(random, [0, 2, 3]))


def _card(random: Random, size: tuple[int, int]) -> Image.Image:
    """A title, a slate, a logo or credits."""
    ground = _pick(random, [(0, 0, 0), (0, 0, 0), (255, 255, 255), (30, 30, 34), _colour(random), _colour(random)])
    shade = _pick(random, [Image.linear_gradient, Image.radial_gradient])("L").resize(size)
    picture = ImageOps.colorize(shade, ground, _pick(random, [ground, ground, (0, 0, 0), _colour(random)]))
    pen, ink = ImageDraw.Draw(picture), "black" if sum(ground) > 450 else _pick(random, ["white"] * 3 + ["gold"])
    for _ in range(shapes := _pick(random, [0, 0, 0, 1, 2, 4])):
        circle = (*random.normal((0.5, 0.4), 0.08) * size, min(size) * random.uniform(0.05, 0.3))
        colour = _pick(random, [_colour(random), ink])
        fill = _pick(random, [colour, colour, None])
        pen.regular_polygon(circle, _pick(random, [3, 4, 4, 6, 60, 60]), int(random.integers(90)), fill, colour, 4)
    lines = _pick(random, [1, 1, 1, 2, 3, 6, 10] + [0] * shapes)
    text = "\n".join(_words(random, 4) for _ in range(lines))
    font = _font(random, min(size) * random.uniform(0.05, 0.22) / max(lines, 1) ** 0.45)
    at = (size[0] / 2, size[1] * (random.uniform(0.5, 0.8) if shapes else random.uniform(0.35, 0.65)))
    pen.text(at, text, ink, font, "mm", align=_pick(random, ["center", "left"]))
    return picture


def _chart(random: Random, size: tuple[int, int]) -> Image.Image:
    with matplotlib.rc_context({"font.size": int(random.integers(6, 12))}):
        figure = Figure(np.divide(size, 80), 80, facecolor=_pick(random, ["white", "white", "ivory", "lightgrey"]))
        axes, count = figure.subplots(), int(random.integers(3, 14))
        values, colours = random.uniform(0.2, 1, count), random.random((_pick(random, [1, count]), 3))
        names = [_words(random, 1) for _ in range(count)]
        match int(random.integers(7)):
            case 0 | 1:
                _pick(random, [axes.bar, axes.barh])(names, values, random.uniform(0.5, 1), color=colours)
            case 2:
                for row in range(int(random.integers(2, 7))):
                    axes.bar(range(count), random.uniform(0.6, 1, count), 0.95, row)
            case 3:
                axes.plot(random.normal(size=(60, 4)).cumsum(0))
            case 4:
                axes.pie(values, labels=names)
            case 5:
                axes.scatter(*random.normal(size=(2, 80)), random.uniform(5, 200, 80), random.random(80))
            case _:
                figure.colorbar(axes.imshow(random.random((count, count)), _pick(random, ["viridis", "RdBu", "jet"])))
        axes.set_title(_words(random, 5))
        figure.savefig(png := io.BytesIO(), format="png")
    return Image.open(png).convert("RGB")


def _screen(random: Random, size: tuple[int, int]) -> Image.Image:
    """Panels of small text."""
    dark = random.random() < 0.4
    picture, font = Image.new("RGB", size, (25, 27, 32) if dark else "white"), _font(random, random.uniform(7, 15))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, 0, size[0], random.integers(25)), _colour(random))
    for left in np.sort([0.03, *random.uniform(0.2, 0.7, random.integers(3))]) * size[0]:
        pen.rectangle((left - 8, 26, *size), (int(random.integers(15, 55) if dark else random.integers(225, 256)),) * 3)
        for top in np.arange(32, size[1] * random.uniform(0.5, 1), font.size * random.uniform(1.2, 2.2)):
            pen.text(
                (left, top),
                _words(random, 12),
                _pick(random, [_colour(random), *["silver" if dark else "black"] * 3]),
                font,
            )
    return picture


def _pick(random: Random, choices: list):  # noqa: ANN202
    return choices[random.integers(len(choices))]


def _colour(random: Random) -> tuple[int, ...]:
    return tuple(random.integers(256, size=3).tolist())


def _words(random: Random, most: int) -> str:
    return _pick(random, [str.upper, str.title, str.lower])(
        " ".join(random.choice(TEXT.split(), random.integers(most) + 1))
    )


def _font(random: Random, size_px: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_pick(random, _fonts()), max(6, round(size_px)))


@cache
def _fonts() -> list[Path]:
    files = sorted(Path(matplotlib.get_data_path(), "fonts/ttf").glob("*.ttf"))
    return [
        file
        for file in files
        if file.name.startswith(("DejaVu", "STIXGeneral", "cmss", "cmb")) and "Display" not in file.name
    ]


def _image(levels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.clip(levels, 0, 255).astype(np.uint8))
