import shutil

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image
from playwright.sync_api import sync_playwright

from vimem.results import ClipResult


@pytest.fixture(scope="package")
def browser(request):
    """Chromium, unless a test names another."""
    name = getattr(request, "param", "chromium")
    if not (program := shutil.which(name) or shutil.which(f"{name}-esr")):
        pytest.skip(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        if name == "firefox":  # this channel drives a stock Firefox, through WebDriver BiDi
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a page offline. The test fails if the page logs anything, raises, or asks for another file."""
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 900})
    page, faults, visited = context.new_page(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "request", lambda request: request.url.startswith(("data:", "blob:", *visited)) or faults.append(request.url)
    )

    def open_page(path, *linked):
        visited.extend(file.as_uri() for file in (path, *linked))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def markup():
    """Text that would break out of an element, an attribute, a script, a template or a plot's label."""
    return r"""</script></svg><img src=x onerror=console.log(1)> "'&amp; {{ 1 + 1 }} $\no_{such$ 日本"""


@pytest.fixture(scope="session")
def photograph():
    return np.asarray(Image.fromarray(skimage.data.astronaut()).resize((360, 360)))


@pytest.fixture(scope="session")
def make_result(photograph):
    """A pan down a photograph. People look at the top left, which also raises the score; the bottom right lowers it."""

    def make(file="clip.mp4", score=0.8, *, frame_count=10, window_scores=None, scale=1, **fields):
        window_scores = np.array([score] if window_scores is None else window_scores) * scale
        starts_s = 7.0 * np.arange(len(window_scores))
        segments = pd.DataFrame({"start_s": starts_s, "end_s": starts_s + 7, "score": window_scores})
        segments = segments.assign(
            low=window_scores - 0.1 * scale, high=window_scores + 0.1 * scale, best_frame_s=starts_s + 3
        )
        steps = np.arange(frame_count)
        times_s, frame_scores = 0.7 * steps + 0.4, (score - 0.01 * abs(steps - 3)) * scale
        if len(segments) > 1 and "shot_columns" not in fields:
            best = segments.nlargest(frame_count, "score")
            times_s, frame_scores = best["best_frame_s"].to_numpy(), best["score"].to_numpy()
        saliency, regions = np.full((frame_count, 68, 120), 1e-3), np.zeros((frame_count, 8, 8))
        saliency[:, :34, :60], regions[:, :4, :4], regions[:, 4:, 4:] = 1, 0.02, -0.02
        defaults = {
            "times_s": times_s,
            "frames": np.stack([photograph[6 * (step % 26) :][:203] for step in steps]),
            "frame_scores": frame_scores.astype(np.float32),
            "saliency": saliency / saliency.sum(axis=(1, 2), keepdims=True),
            "regions": regions,
            "windows": {name: column.to_numpy() for name, column in segments.items()},
        }
        scores = {"score": score * scale, "low": (score - 0.1) * scale, "high": (score + 0.1) * scale}
        return ClipResult(file=file, **scores | defaults | fields)

    return make
