from pathlib import Path

import pytest

from vimem.paths import without_paths


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("/srv/ann lee/clips, new/a.mp4", "a.mp4"),
        ("/clips", "clips"),
        ("data.root=/srv/ann/clips/", "data.root=clips/"),
        ("data.root='/srv/ann (lab)/données'", "data.root='données'"),
        (r"data.root=/srv/ann/my\ clips", r"data.root=my\ clips"),
        ("++features.c3d={weights:~ann/nets/c3d.pt}", "++features.c3d={weights:c3d.pt}"),
        ("files=[/srv/ann/a.pt,../ann/b.pt]", "files=[a.pt,b.pt]"),
        (r"data.root=C:\Users\ann\clips", "data.root=clips"),
        (r"\\server\ann\clips", "clips"),
        ("word vectors from /srv/ann lee/glove.txt", "word vectors from glove.txt"),
        ("/srv/ann/a.mp4 repeats /srv/ann/b.mp4", "a.mp4 repeats b.mp4"),
        (f"data.root={Path.home()}", "data.root=~"),
        (f"{Path.home()}/clips", "clips"),
    ],
)
def test_a_path_is_cut_down_to_its_last_name(text, shared):
    assert without_paths(text) == shared


@pytest.mark.parametrize(
    "text", ["clips/a.mp4", "hydra/launcher=basic", "~features.hog", "[timm/resnet18]", "3 / 4", "https://a.org/b"]
)
def test_other_text_stays(text):
    assert without_paths(text) == text


def test_paths_are_found_at_any_depth():
    data = {"/srv/ann/a.mp4": [Path("/srv/ann/b"), ("/srv/ann/c", 0.5, None)]}
    assert without_paths(data) == {"a.mp4": ["b", ("c", 0.5, None)]}
