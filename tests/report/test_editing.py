"""What an editor does with the clip report, in both browsers."""

import io

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from vimem.report.clips import write_clip_report
from vimem.report.ties import ModelNotes
from vimem.results import SHOT_COLUMNS, UNFAMILIAR

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

NOTES = ModelNotes("default", "A score is a share of people.", close_gap=0.03, generated=False)
SHOTS = 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_result):
    """An edit of 40 half-second shots, of which the eighth is the best and the ninth is blank, and three clips."""
    folder = tmp_path_factory.mktemp("edit")
    with av.open(f"file:{folder}/my #1.webm", "w") as container:
        container.metadata["timecode"] = "01:00:00:00"
        stream = container.add_stream("libvpx", 24, width=64, height=36)
        for number in range(12 * SHOTS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((36, 64, 3), number // 2, np.uint8))))
        container.mux(stream.encode())
    starts_s, scores = np.arange(SHOTS) / 2, np.linspace(0.6, 0.7, SHOTS)
    scores[7:9] = 0.9, np.nan
    columns = (starts_s, starts_s + 0.5, scores, scores - 0.1, scores + 0.1, starts_s + 11 / 24, np.array([""] * SHOTS))
    shown = np.isfinite(scores)
    edit = make_result(
        "my #1.webm",
        0.65,
        frame_count=SHOTS - 1,
        window_scores=[0.65] * 2,
        times_s=(starts_s + 11 / 24)[shown],
        frame_scores=scores[shown],
        shot_columns=dict(zip(SHOT_COLUMNS, columns, strict=True)),
    )
    clips = [make_result("=a.mp4", 0.9), make_result("b.mp4", 0.865, note=UNFAMILIAR), make_result("c.mp4", 0.5)]
    for name, video in {"report.html": folder / edit.file, "alone.html": None}.items():
        write_clip_report(folder / name, [(edit, video), *((clip, None) for clip in clips)], 4, NOTES)
    return folder


@pytest.fixture
def page(visit, folder):
    return visit(folder / "report.html", folder / "my #1.webm")


def open_clip(page, name):
    page.locator("#clips button", has_text=name).click()


def click_curve(page, share):
    page.locator("#chart").scroll_into_view_if_needed()
    chart = page.locator("#chart").bounding_box()
    page.mouse.click(chart["x"] + share * chart["width"], chart["y"] + 40)


def test_every_shot_has_a_frame_and_times_that_find_it(page):
    open_clip(page, "#1")
    expect(page.locator("#moment")).to_have_text("The best frame, at 0:03.958 (01:00:03:23), scores 0.900")
    assert page.locator("#windows i").all_text_contents()[::5] == ["1 · shot 8", "Weakest · shot 1"]
    assert page.locator("#shots tr").nth(7).locator("td").all_text_contents()[2] == "0:03.50001:00:03:12"
    expect(page.locator("#strip [aria-busy=false]")).to_have_count(SHOTS - 1)
    assert page.locator("#chart polyline").count() == 2


def test_a_click_on_the_curve_takes_a_frame_of_the_shot_under_it(visit, folder):
    open_clip(page := visit(folder / "alone.html"), "#1")
    click_curve(page, 10.1 / 20)  # which is nearer to the frame of the shot before
    expect(page.locator("#moment")).to_contain_text("at 0:10.458")
    click_curve(page, 4.25 / 20)
    expect(page.locator("#moment")).to_contain_text("no frame")
    expect(page.locator("#play")).to_be_hidden()


def test_the_curve_scrubs_the_video(page):
    open_clip(page, "#1")
    click_curve(page, 0.75)
    page.wait_for_function("() => video.readyState > 1 && Math.abs(video.currentTime - 15) < 0.1")
    expect(page.locator("#video")).to_be_visible()
    page.click("#play")
    page.wait_for_function("() => video.currentTime > 15.3")
    page.click("#close")
    page.wait_for_function("() => video.paused")


def test_the_page_stays_whole_without_its_video(browser, folder, tmp_path):
    (tmp_path / "moved.html").write_bytes((folder / "report.html").read_bytes())
    with browser.new_context() as context:
        (page := context.new_page()).goto((tmp_path / "moved.html").as_uri())
        open_clip(page, "#1")
        page.click("#play")
        expect(page.locator("#unplayable")).to_be_visible()
        page.keyboard.press("ArrowRight")
        expect(page.locator("#moment")).to_contain_text("This frame, at 0:04.958")


def test_a_box_gets_its_share_of_attention(page, make_result):
    open_clip(page, "=a.mp4")
    screen = page.locator("#screen").bounding_box()
    page.mouse.move(screen["x"] + screen["width"] / 4, screen["y"] + screen["height"] / 4)
    page.mouse.down()
    page.mouse.move(screen["x"] + screen["width"] + 30, screen["y"] + screen["height"] + 30)
    page.mouse.up()
    expect(page.locator("#box-chart circle")).to_have_count(10)
    shown = [float(word[:-1]) for word in page.inner_text("#box-share").split() if word.endswith("%")]
    expected = make_result().saliency_in(0.25, 0.25, 1, 1)
    assert shown == pytest.approx(100 * expected[["area", "attention"]].mean(), abs=2)
    assert expected["attention"][0] == pytest.approx(0.25, abs=0.01)


def test_ticked_clips_and_shots_are_compared_and_listed(page):
    for name in ("=a.mp4", "b.mp4"):
        page.get_by_label(f"Tick {name}").check()
    open_clip(page, "#1")
    page.get_by_label("Tick shot 1", exact=True).check()
    page.click("#compare")
    verdicts = page.locator("#differences b").all_text_contents()
    assert verdicts == ["Too close to call: ", "Likely real: ", "Likely real: "]  # the first by its wider gap
    assert (
        len({tuple(chart.locator(".y").all_text_contents()) for chart in page.locator("#compared .chart").all()}) == 1
    )
    page.click("#close-comparison")
    if page.context.browser.browser_type.name == "firefox":  # whose downloads Playwright does not report
        return
    with page.expect_download() as download:
        page.click("#download")
    table = pd.read_csv(download.value.path())
    assert table[["file", "end_s", "score"]].to_numpy().tolist() == [
        ["'=a.mp4", 7, 0.9],
        ["b.mp4", 7, 0.865],
        ["my #1.webm", 0.5, 0.6],
    ]


def test_back_closes_the_clip_and_a_reload_keeps_the_view(page):
    page.select_option("#sort", "lowest")
    page.fill("#filter", "mp4")
    open_clip(page, "b.mp4")
    page.keyboard.press("n")
    page.reload()
    expect(page.locator("#title")).to_have_text("=a.mp4")
    page.evaluate("history.back()")
    expect(page.locator("#viewer")).to_be_hidden()
    assert page.locator("#clips .name").all_text_contents() == ["c.mp4", "b.mp4", "=a.mp4"]


def test_no_stray_key_or_click_closes_a_clip(page):
    page.set_viewport_size({"width": 1400, "height": 900})
    row = page.locator("#clips button").first.bounding_box()
    page.set_viewport_size({"width": 1100, "height": 1500})
    page.locator("#clips button").last.dblclick(position={"x": 3, "y": row["height"] - 3})
    page.locator("#regions").focus()
    page.keyboard.press("p")
    page.keyboard.press("Space")
    expect(page.locator("#regions")).to_be_checked()
    title = page.locator("#title").bounding_box()
    page.mouse.move(title["x"] + 40, title["y"] + 9)
    page.mouse.down()
    page.mouse.move(2, 2)
    page.mouse.up()
    expect(page.locator("#viewer")).to_be_visible()
    page.mouse.click(2, 2)
    expect(page.locator("#viewer")).to_be_hidden()


@pytest.mark.parametrize(("width", "height"), [(390, 720), (1366, 650)])
def test_the_picture_stays_in_sight_while_frames_are_chosen(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    open_clip(page, "#1")
    page.locator("#strip button").last.click()
    for _ in range(25):
        page.keyboard.press("ArrowLeft")
    screen, chosen = (page.locator(part).bounding_box() for part in ("#screen", "#strip [aria-current=true]"))
    assert 0 <= screen["y"] < screen["y"] + screen["height"] <= chosen["y"] < height


def test_both_overlays_show_together(page):
    open_clip(page, "=a.mp4")
    page.check("#saliency")
    page.check("#regions")
    picture = Image.open(io.BytesIO(page.locator("#stage [aria-busy=false]").screenshot())).convert("RGB")
    red, green, blue = np.asarray(picture.resize((80, 80)), float).transpose(2, 0, 1)
    assert (red - blue)[6:34, 6:34].min() > 100 and (blue - red)[46:74, 46:74].min() > 100
    assert np.minimum(red - blue, green - blue)[10, 36:46].max() > 70  # the yellow outline


def test_large_text_on_a_phone_clips_no_interval(page):
    page.set_viewport_size({"width": 360, "height": 720})
    page.evaluate("document.documentElement.style.fontSize = '150%'")
    interval, tick = (page.locator(part).first.bounding_box() for part in ("#clips .score small", ".tick"))
    assert interval["x"] + interval["width"] <= tick["x"]
