import dataclasses
import io
import weakref

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from vimem.report.clips import write_clip_report
from vimem.report.ties import ModelNotes
from vimem.results import ClipScore

NOTES = ModelNotes("default", "A score is the share of people who recognise a clip.", close_gap=0.03, generated=False)
RANKED = ["take10.mp4", "Cafe\N{COMBINING ACUTE ACCENT}.mov", "take2.mp4", "film.mkv", "poster.jpg"]


def write(path, results, count, notes=NOTES):
    write_clip_report(path, ((result, None) for result in results), count, notes)


def failure(file, error):
    return ClipScore(file=file, error=error)


@pytest.fixture(scope="module")
def report(tmp_path_factory, make_result):
    window_scores = np.full(540, 0.6)
    window_scores[[530, 20, 300, 100, 400]] = 0.9, 0.8, 0.7, 0.66, 0.64
    results = [
        make_result("poster.jpg", 0.5, frame_count=1, regions=None),
        make_result("take2.mp4", 0.86),
        failure("broken.mp4", "the file is empty"),
        make_result("film.mkv", 0.6, frame_count=24, window_scores=window_scores),
        make_result("take10.mp4", 0.9, caption="an astronaut"),
        make_result(RANKED[1], 0.88),
    ]
    path = tmp_path_factory.mktemp("report") / "report.html"
    write(path, results, len(results))
    return path


@pytest.fixture
def page(visit, report):
    return visit(report)


@pytest.fixture
def page_of(visit, tmp_path):
    def write_and_visit(results, **notes):
        write(tmp_path / "report.html", results, len(results), dataclasses.replace(NOTES, **notes))
        return visit(tmp_path / "report.html")

    return write_and_visit


def names(page):
    return page.locator("#clips .name").all_text_contents()


def open_clip(page, name):
    page.locator("#clips button", has_text=name).click()


def stage(page):
    """The large frame as the reader sees it, as (40, 40, 3) floats."""
    picture = page.locator("#stage [aria-busy=false]").screenshot()
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB").resize((40, 40)), dtype=float)


def test_clips_are_ranked_with_thumbnail_score_and_interval(page):
    assert names(page) == RANKED
    assert page.locator("#clips .score").first.text_content() == "0.900 0.800 to 1.000"
    expect(page.locator("#clips img").first).to_have_js_property("naturalWidth", 256)
    assert page.locator("#failures dt, #failures dd").all_inner_texts() == ["broken.mp4", "the file is empty"]
    assert NOTES.meaning in page.inner_text(".guide")
    assert "generated" not in page.inner_text("main")


def test_close_clips_are_marked_against_each_other(page):
    assert "less than 0.030 apart" in page.inner_text(".guide")
    rivals = [text.removeprefix("Too close to call ") for text in page.locator("#clips .rivals").all_text_contents()]
    assert page.locator("#clips .tier").all_text_contents() == [f"Tier {tier}" for tier in (1, 1, 2, 3, 4)]
    assert rivals == ["with rank 2", "with ranks 1 and 3", "with rank 2", "", ""]


def test_a_model_that_always_tells_clips_apart_marks_none(page_of, make_result):
    page = page_of([make_result("a", 0.7, frame_count=1), make_result("b", 0.71, frame_count=1)], close_gap=0)
    assert "even the closest" in page.inner_text(".guide")
    assert page.locator("#clips .rivals", has_text="rank").count() == 0


def test_sorting_and_filtering_combine(page):
    page.select_option("#sort", label="Lowest first")
    assert names(page) == RANKED[::-1]
    page.select_option("#sort", label="Name, A to Z")
    assert names(page) == [RANKED[1], "film.mkv", "poster.jpg", "take2.mp4", "take10.mp4"]
    page.fill("#filter", "TAKE")
    assert names(page) == ["take2.mp4", "take10.mp4"]
    assert page.inner_text("#shown") == "Showing 2 of 5, and 0 of 1 unscored"
    page.select_option("#sort", label="Name, Z to A")
    assert names(page) == ["take10.mp4", "take2.mp4"]
    open_clip(page, "take10")
    page.click("#next")
    assert page.locator("#place, #title").all_inner_texts() == ["Rank 3 of 5", "take2.mp4"]
    page.click("#close")
    for text in ("café", "CAFE"):
        page.fill("#filter", text)
        assert names(page) == [RANKED[1]] and not page.locator("#failures dt").is_visible()
    page.fill("#filter", "brok")
    assert names(page) == [] and page.locator("#failures dt").is_visible()


def test_the_keyboard_reaches_everything(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowUp", "Enter")
    expect(page.locator("#title")).to_have_text(RANKED[1])
    expect(page.locator("#moment")).to_have_text("The best frame, at 0:02.500, scores 0.880")
    press(*["Tab"] * 4, "Space", "Tab", "Space", "Tab", "Tab", "ArrowRight")
    expect(page.locator("dialog input:checked")).to_have_count(2)
    expect(page.locator("#moment")).to_have_text("This frame, at 0:03.200, scores 0.870")
    expect(page.locator("#strip button").nth(4)).to_be_focused()
    press("n", "n", "p", "Escape")
    expect(page.locator("#clips button", has_text="take2.mp4")).to_be_focused()


def test_a_clip_shows_its_frames_and_curve(page, photograph):
    open_clip(page, "take10")
    for index in (0, 9):
        page.locator("#strip button").nth(index).click()
        frame = Image.fromarray(photograph[6 * index : 6 * index + 203]).resize((40, 40))
        assert np.abs(stage(page) - frame).mean() < 4
    points = [point.bounding_box() for point in page.locator("#chart circle").all()]
    assert len(points) == 10
    assert np.argmin([point["y"] for point in points]) == 3
    page.mouse.click(points[6]["x"], points[6]["y"])
    expect(page.locator("#moment")).to_contain_text("at 0:04.600")


def test_overlays_colour_the_right_parts_of_the_frame(page):
    top_left, bottom_right = np.s_[3:17, 3:17], np.s_[23:37, 23:37]
    open_clip(page, "take10")
    plain = stage(page)

    page.check("#saliency")
    looked = stage(page)
    assert looked[top_left][..., :2].mean() > plain[top_left][..., :2].mean() + 30
    assert looked[bottom_right].mean() < plain[bottom_right].mean() / 2
    page.uncheck("#saliency")
    assert np.array_equal(stage(page), plain)

    page.check("#regions")
    warmth = stage(page) @ [1, 0, -1]
    assert warmth[top_left].min() > 100
    assert warmth[bottom_right].max() < -100
    assert np.abs(warmth[3:17, 23:37]).max() < 15


def test_a_still_without_regions_offers_neither_them_nor_a_curve(page):
    open_clip(page, "poster")
    expect(page.get_by_role("switch")).to_have_count(1)
    expect(page.get_by_text("There is no map of the regions")).to_be_visible()
    expect(page.locator("#chart")).to_be_hidden()


def test_a_long_video_shows_its_timeline_and_best_windows(page):
    open_clip(page, "film")
    assert page.locator("#windows span").all_inner_texts()[:3] == [
        "1:01:50.000 to 1:01:57.000",
        "2:20.000 to 2:27.000",
        "35:00.000 to 35:07.000",
    ]
    marks = [mark.bounding_box()["x"] for mark in page.locator("#chart circle").all()]
    assert np.argsort(marks).tolist() == [1, 3, 2, 4, 0]
    assert page.locator("#strip button").all_inner_texts()[-2:] == ["46:43.000", "1:01:53.000"]
    expect(page.locator("#moment")).to_have_text("The best frame, at 1:01:53.000, scores 0.900")
    page.locator("#windows button").nth(1).click()
    expect(page.locator("#moment")).to_have_text("This frame, at 2:23.000, scores 0.800")


def test_nothing_overflows_a_phone(page_of, make_result):
    name = "long_" * 30
    page = page_of([make_result(name, caption=name, frame_count=3, window_scores=[0.7, 0.8, 0.9]), failure(name, name)])
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    open_clip(page, name)
    assert page.evaluate("viewer.scrollWidth <= viewer.clientWidth")


def test_a_note_shows_in_the_ranking_and_in_the_open_clip(page_of, make_result, markup):
    page = page_of([make_result("flawed.mp4", note=markup), make_result("whole.mp4", 0.7)])
    assert page.locator("#clips .note").all_inner_texts() == [markup]
    open_clip(page, "flawed")
    expect(page.locator("#note")).to_have_text(markup)
    page.keyboard.press("n")
    expect(page.locator("#note")).to_have_text("")


def test_names_captions_and_reasons_stay_text(page_of, make_result, markup):
    results = [make_result(markup, caption=markup), failure(markup, markup), failure("latin\udce9.mp4", "unreadable")]
    page = page_of(results, name=markup, meaning=markup)
    open_clip(page, "onerror")
    assert page.locator("#title, #caption, #clips bdi").all_text_contents() == [markup] * 4
    assert page.locator("dt, dd").all_text_contents() == [markup, markup, "latin?.mp4", "unreadable"]
    assert markup in page.inner_text(".lead")
    assert markup in page.inner_text(".guide")


def test_scores_out_of_a_hundred_from_a_model_of_generated_clips(page_of, make_result):
    page = page_of([make_result(scale=100)], close_gap=3.0, generated=True)
    assert "trained on generated clips" in page.inner_text(".warning")
    open_clip(page, "clip.mp4")
    assert page.inner_text("#verdict").split() == ["80.0", "90%", "interval", "70.0", "to", "90.0"]
    assert page.locator("#chart .y").all_text_contents() == ["75", "80"]


def test_a_report_of_failures_alone(page_of):
    page = page_of([failure("broken.mp4", "the file is empty")])
    assert "1 file could not be scored" in page.inner_text(".lead")
    assert page.locator("#clips").count() == 0


@pytest.mark.parametrize("windows", [1, 540])
def test_a_thousand_of_the_hardest_clips_would_fit_in_50_mb(tmp_path, make_result, windows):
    random = np.random.default_rng(0)
    frame_count = 10 if windows == 1 else 24
    noise = np.kron(random.integers(0, 2, (frame_count, 45, 45, 3)), np.full((1, 8, 8, 1), 255)).astype(np.uint8)
    result = make_result(
        frame_count=frame_count,
        window_scores=random.random(windows),
        frames=noise,
        regions=random.normal(size=(frame_count, 16, 16)),
    )
    sizes = []
    for copies in (1, 2):
        write(tmp_path / "report.html", [result] * copies, 1000)
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert sizes[0] + 999 * (sizes[1] - sizes[0]) < 50e6


def test_frames_are_let_go_as_results_arrive(tmp_path, make_result):
    frames = []

    def stream():
        for _ in range(4):
            assert sum(held() is not None for held in frames) <= 1
            result = make_result(frame_count=1)
            frames.append(weakref.ref(result.frames))
            yield result

    write(tmp_path / "report.html", stream(), 4)
    assert len(frames) == 4


def test_each_frame_shows_its_weight_in_the_temporal_attention(page_of, make_result):
    weights = np.array([0.55] + [0.05] * 9)
    page = page_of([make_result("a.mp4", attention=weights), make_result("b.mp4", 0.5)], network_share=0.4)
    open_clip(page, "a.mp4")
    assert page.locator("#strip .attention").all_text_contents() == ["55%"] + ["5%"] * 9
    expect(page.locator("#attention-note")).to_contain_text("up to 40%")
    page.keyboard.press("n")
    expect(page.locator("#attention-note")).to_be_hidden()
