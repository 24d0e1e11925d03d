import json
from pathlib import Path

import pytest

from vimem.data.clips import NO_CLIP, NO_LABEL, read_csv, read_mediaeval, read_test_set
from vimem.errors import VimemError

HEADER = "video,short-term_memorability,nb_short-term_annotations,long-term_memorability,nb_long-term_annotations"
DEV, TEST = range(10, 22), (7494, 7495)
GROUND_TRUTH = "\ufeff" + "\r\n".join([HEADER, *(f"video{n}.webm,0.{n},36,0.0{n},13" for n in DEV)])
TEMPLATE = "\n".join([HEADER, *(f"{n},,33,,12" for n in TEST)])
COLUMNS = ["file", "path", "score", "responses", "short_term", "long_term", "long_term_responses"]
COLUMNS += ["captions", "group", "split"]


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def each(pattern, numbers):
    return {pattern.format(number): "" for number in numbers}


def captions(numbers):
    return "".join(f"video{number}.webm\tclip-{number}\n" for number in numbers)


def scores(rows, header="file,score"):
    return {"scores.csv": "\n".join([header, *rows])}


@pytest.fixture
def official_copy(tmp_path):
    dev = each("dev-set/sources/video{}.webm", DEV) | each("dev-set/features/C3D/video{}.txt", DEV)
    tables = {
        "dev-set/ground-truth/ground-truth_dev-set.csv": GROUND_TRUTH,
        "dev-set/dev-set_video-captions.txt": captions(DEV),
        "test-set/test-set_videos-captions.txt": captions(TEST),
    }
    return write(tmp_path / "me18", dev | each("test-set/sources/video{}.webm", TEST) | tables)


@pytest.fixture
def course_copy(tmp_path):
    features = each("Dev-set/HMP/video{}.txt", DEV[1:]) | each("Test-set/HMP/video{}.txt", TEST)
    tables = {
        "Dev-set/Ground-truth/ground-truth.csv": GROUND_TRUTH,
        "Dev-set/Captions/dev-set_video-captions.txt": captions(DEV).replace("clip-11", "#NAME?"),
        "Test-set/Ground-truth/ground-truth.csv": TEMPLATE,
        "Test-set/Captions/test-set_videos-captions.txt": captions(TEST),
    }
    return write(tmp_path / "course", features | tables)


@pytest.mark.parametrize("below", ["..", ".", "dev-set"])
def test_the_official_layout(official_copy, below):
    root = (official_copy / below).resolve()
    table = read_mediaeval(root, "long_term")
    video = official_copy / "dev-set/sources/video10.webm"
    assert list(table.rows) == COLUMNS
    assert list(table.rows.index) == list(range(12))
    assert list(table.rows.loc[0].dropna()) == ["video10.webm", video, 0.01, 13, 0.1, ("clip-10",), "", "train"]
    assert (table.official, table.generated, table.left_out) == ({"c3d": video.parents[1] / "features/C3D"}, False, {})
    short = read_mediaeval(root, "short_term").rows
    assert (short["score"][0], short["responses"][0], short["short_term"].count()) == (0.1, 36, 0)


def test_the_course_copy_without_videos(course_copy):
    table = read_mediaeval(course_copy, "short_term")
    assert set(table.rows["path"]) == {None}
    assert list(table.rows["captions"][:2]) == [(), ("clip-12",)]
    assert (table.official, table.left_out) == ({"hmp": course_copy / "Dev-set/HMP"}, {"video10.webm": NO_CLIP})


def test_labels_and_captions_alone(tmp_path):
    write(tmp_path, {"ground-truth.csv": GROUND_TRUTH})
    rows = read_mediaeval(write(tmp_path, {"captions.txt": captions(DEV)}), "short_term").rows
    assert (len(rows), rows["path"][0], rows["captions"][0]) == (12, None, ("clip-10",))


def test_what_has_no_partner_is_counted_and_named(official_copy, caplog):
    (official_copy / "dev-set/sources/video10.webm").rename(official_copy / "dev-set/sources/video99.webm")
    table = read_mediaeval(official_copy, "short_term")
    assert table.left_out == {"video10.webm": NO_CLIP, "sources/video99.webm": NO_LABEL}
    assert "Labels without a clip (1), left out: video10.webm" in caplog.text
    assert "Clips without a label (1), left out: sources/video99.webm" in caplog.text


def test_a_test_set_or_template_is_never_taken_for_labels(official_copy):
    write(official_copy, {"test-set/truth.csv": GROUND_TRUTH, "truth_test.csv": GROUND_TRUTH, "empty.csv": TEMPLATE})
    write(official_copy, {"README.txt": "Short-term memorability\nis measured after minutes."})
    assert read_mediaeval(official_copy, "short_term").source.endswith("ground-truth_dev-set.csv")
    with pytest.raises(VimemError, match="is a test set"):
        read_mediaeval(official_copy / "test-set", "short_term")


def test_two_tables_of_labels_are_an_error_until_one_is_named(official_copy, course_copy, tmp_path):
    with pytest.raises(VimemError, match=r"ground-truth(\.csv and .*_dev-set|_dev-set\.csv and .*ground-truth)\.csv"):
        read_mediaeval(tmp_path, "short_term")
    named = read_mediaeval(tmp_path, "short_term", labels=course_copy / "Dev-set/Ground-truth/ground-truth.csv")
    assert list(named.official) == ["hmp"]


def test_named_files_may_lie_outside_the_root(official_copy, tmp_path, monkeypatch):
    write(tmp_path, scores(f"video{n},{n}" for n in DEV) | {"mine.csv": "file,caption\nvideo10,mine"})
    monkeypatch.chdir(official_copy)
    table = read_mediaeval(Path(), "short_term", Path("../scores.csv"), Path("../mine.csv"))
    assert (table.rows["score"][0], table.rows["captions"][0], list(table.official)) == (10, ("mine",), ["c3d"])


def test_a_wrong_root_is_an_error(tmp_path):
    for read in (read_csv, read_test_set, lambda root: read_mediaeval(root, "short_term")):
        with pytest.raises(VimemError, match="does not exist"):
            read(tmp_path / "nowhere")
        with pytest.raises(VimemError, match="holds no"):
            read(tmp_path)
    with pytest.raises(VimemError, match="use data=csv"):
        read_mediaeval(write(tmp_path, scores([])), "short_term")


@pytest.mark.parametrize(
    ("header", "row", "responses"),
    [
        ("video_id,video_url,ann_1,ann_2,part_1_scores,part_2_scores", "{0},url,20,9,0.{0},0.0{0}", {9}),
        (
            "video_id,scores_normalized_short_term,scores_raw_short_term,scores_raw_long_term",
            "{0},1,0.{0},0.0{0}",
            set(),
        ),
        (
            "video_id,annotations_short_term,annotations_long_term,scores_short_term,scores_raw_long_term,decay_alpha",
            "{0},20,9,0.{0},0.0{0},-0.02",
            {9},
        ),
    ],
)
def test_later_editions(tmp_path, header, row, responses):
    tables = {
        "labels.csv": "\n".join([header, *map(row.format, DEV)]),
        "text.csv": "video_id,description\n10,a dog\n10,a pet\n11,a cat\n",
    }
    rows = read_mediaeval(write(tmp_path, tables | each("Videos/{:05}.mp4", DEV)), "long_term").rows
    assert list(rows.loc[0, ["file", "score", "short_term", "captions"]]) == ["10", 0.01, 0.1, ("a dog", "a pet")]
    assert (rows["path"][0].name, set(rows["responses"].dropna())) == ("00010.mp4", responses)


def test_of_two_tables_of_captions_the_labels_own_is_taken(tmp_path):
    for part, numbers in {"train": DEV, "dev": TEST}.items():
        labels = "\n".join(["video_id,scores_raw_short_term", *(f"{n},0.{n}" for n in numbers)])
        texts = "\n".join(["video_id,description_0,description_1", *(f"{n},{part},{n}" for n in numbers)])
        write(tmp_path, {f"{part}_scores.csv": labels, f"{part}_text_descriptions.csv": texts})
    assert read_mediaeval(tmp_path, "short_term", tmp_path / "train_scores.csv").rows["captions"][0] == ("train", "10")


def test_sets_as_they_are_unpacked(tmp_path):
    dev, test = "data/2019/devset/me19me-devset/dev-set", "data/2019/testset/me19me-testset/test-set"
    folders = {
        dev: ("C3D", "aesthetic_visual_features/aesthetic_feat_dev-set_mean"),
        test: ("C3D", "Aesthetics/aesthetics_mean"),
    }
    for (part, (c3d, means)), numbers in zip(folders.items(), (DEV, TEST), strict=True):
        for folder in (c3d, means, means.replace("mean", "median")):
            write(tmp_path / part / "features" / folder, each("video{}.txt", numbers))
    write(
        tmp_path / dev,
        {"ground-truth/ground-truth_dev-set.csv": GROUND_TRUTH, "dev-set_video-captions.txt": captions(DEV)},
    )
    write(tmp_path / test, {"test-set_videos-captions.txt": captions(TEST), "features/Aesthetics/README.txt": ""})
    for part, read, count in ((dev, lambda root: read_mediaeval(root, "short_term"), 12), (test, read_test_set, 2)):
        official = dict(
            zip(("c3d", "aesthetics"), (tmp_path / part / "features" / name for name in folders[part]), strict=True)
        )
        for root in [Path(part), *Path(part).parents]:
            table = read(tmp_path / root)
            assert (table.official, len(table.rows), all(table.rows["captions"])) == (official, count, True)


def test_memento(tmp_path):
    entries = [{"filename": f"v{n}.mp4", "mem_score": n / 100, "alpha": -1e-3, "captions": ["a", "b"]} for n in DEV]
    write(tmp_path, {"labels/memento_train_data.json": json.dumps(entries)} | each("videos/v{}.mp4", DEV))
    rows = read_mediaeval(tmp_path, "short_term").rows
    assert list(rows.loc[0, ["path", "score", "captions"]]) == [tmp_path / "videos/v10.mp4", 0.1, ("a", "b")]
    with pytest.raises(VimemError, match="long-term"):
        read_mediaeval(tmp_path, "long_term")


def test_test_sets(official_copy, course_copy, tmp_path):
    files_only = write(tmp_path / "mine", each("features/InceptionV3/video{}-0.txt", TEST))
    for root in (official_copy, official_copy / "test-set", course_copy, files_only):
        rows = read_test_set(root).rows
        assert list(rows["file"]) == ["video7494.webm", "video7495.webm"]
        assert rows["score"].isna().all()
        assert rows["captions"][0] == (() if root == files_only else ("clip-7494",))
    assert read_test_set(official_copy).rows["path"][0] == official_copy / "test-set/sources/video7494.webm"
    assert read_test_set(course_copy).official == {"hmp": course_copy / "Test-set/HMP"}
    with pytest.raises(VimemError, match="only the dev set"):
        read_test_set(official_copy / "dev-set")


def test_own_labels_on_any_scale(tmp_path):
    rows = (f"{n};{n},5;a dog;shoot {n % 2};40" for n in DEV)
    write(tmp_path, scores(rows, "File;Score;Caption;Group;Responses") | each("images/{}.JPG", DEV))
    for root in (tmp_path, tmp_path / "scores.csv"):
        first = read_csv(root).rows.loc[0].dropna()
        assert list(first) == ["10", tmp_path / "images/10.JPG", 10.5, 40, ("a dog",), "shoot 0", "train"]


def test_own_labels_with_row_numbers_other_files_and_a_total(tmp_path):
    rows = [*(f"{n},{31 - n}.jpg,{31 - n}.npy,0.{31 - n}" for n in DEV), "Total,,,1.86"]
    write(tmp_path, scores(rows, "id,name,features,score") | each("{}.jpg", DEV) | each("{}.npy", DEV))
    table = read_csv(tmp_path)
    assert ([f"0.{path.stem}" for path in table.rows["path"]], table.left_out) == (
        [f"{score:.2f}" for score in table.rows["score"]],
        {},
    )


@pytest.mark.parametrize(
    ("heading", "written", "groups"),
    [
        ("Group ID", ["1", "2", "2"], ["1", "2", "2"]),
        ("group_name", ["beach", "NA", "n/a", "-", "#N/A", "Unknown"], ["beach", "", "", "", "", ""]),
        ("group", ["NA"], [""]),
        ("group", ["le café", "le\u00a0 cafe\u0301"], ["le café", "le café"]),
        ("group", ["EU", "NA", "APAC", "n/a"], ["EU", "NA", "APAC", ""]),
        ("age group", ["old", "young"], ["", ""]),
    ],
)
def test_groups(tmp_path, caplog, heading, written, groups):
    rows = (f"{n},{n},{written[(n - 10) % len(written)]}" for n in DEV)
    write(tmp_path, scores(rows, f"file,score,{heading}") | each("{}.mp4", DEV))
    assert list(read_csv(tmp_path).rows["group"][: len(groups)]) == groups
    assert ("'age group' is not used; to use it, call it group" in caplog.text) == (heading == "age group")


def test_own_labels_that_spell_out_a_rare_suffix_beside_row_numbers(tmp_path):
    write(
        tmp_path,
        scores((f"{n},{31 - n}.psd,{n}" for n in DEV), "id,name,score") | each("{}.jpg", DEV) | each("{}.psd", DEV),
    )
    assert read_csv(tmp_path).rows["path"][0] == tmp_path / "21.psd"


def test_own_labels_under_mediaeval_headings_follow_the_task(tmp_path):
    write(tmp_path, {"scores.csv": GROUND_TRUTH} | each("video{}.webm", DEV))
    assert [read_csv(tmp_path, task).rows["score"][0] for task in ("short_term", "long_term")] == [0.1, 0.01]


def test_own_labels_may_point_anywhere(tmp_path, monkeypatch):
    rows = [*(f"../videos/{n}.bin,{n}" for n in DEV), f"{tmp_path}/labels/near.mp4,1"]
    write(tmp_path, each("videos/{}.bin", DEV))
    monkeypatch.chdir(write(tmp_path / "labels", scores(rows) | {"near.mp4": ""}))
    table = read_csv(Path())
    assert (len(table.rows), table.left_out) == (13, {})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        (["10.mp4,1", "11.mp4,2", "10.mp4,1"], "line 4: 10.mp4 is a duplicate of line 2"),
        (["10.mp4,1", "10,2"], "line 3: 10 is a duplicate of line 2"),
        (["10.mp4,1", "11.mp4,"], "line 3: the score is empty for 11.mp4"),
        (["10.mp4,1", ",2"], "line 3: the row names no clip"),
        (["10.mp4,1,0"], "line 2: the number of responses"),
        (["10.mp4,1", "11.mp4,2"], "too few clips"),
        ([f"{n},0.5" for n in DEV], "all equal"),
        (["other.mp4,1"], "no column names the clips"),
        (["twin,1"], "twin could be"),
    ],
)
def test_faults_in_the_labels(tmp_path, rows, message):
    write(tmp_path, scores(rows, "file,score,responses") | each("{}.mp4", [*DEV, "x/twin", "y/twin"]))
    with pytest.raises(VimemError, match=rf"scores\.csv.*{message}"):
        read_csv(tmp_path)


def test_memcat(open_data):
    table = read_csv(open_data / "memcat")
    assert (len(table.rows), table.left_out, table.rows["responses"].count()) == (815, {}, 815)
