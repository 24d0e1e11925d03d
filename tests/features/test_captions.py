import numpy as np
import pytest
from gensim.models import KeyedVectors

from vimem.errors import VimemError
from vimem.features import captions
from vimem.features.cache import Cache
from vimem.features.captions import Vocabulary, load_word_vectors

WORDS, VECTORS = ["the", "Dog", "dog", "runs"], np.arange(12.0).reshape(4, 3)
CLIPS = [("The dog-runs",)]


@pytest.mark.parametrize("name", ["glove.txt", "glove.txt.gz", "word2vec.txt", "word2vec.bin"])
def test_each_format_gives_the_same_vectors_cached_or_not(tmp_path, name):
    keyed = KeyedVectors(3)
    keyed.add_vectors(WORDS, VECTORS)
    keyed.save_word2vec_format(str(tmp_path / name), binary="bin" in name, write_header="word2vec" in name)
    for _ in range(2):
        loaded = load_word_vectors(str(tmp_path / name), CLIPS, Cache())
        assert loaded.words == ["the", "dog", "runs"]
        np.testing.assert_array_equal(loaded.vectors, VECTORS[[0, 1, 3]])


def test_real_glove_keeps_the_common_words_and_the_rare_ones_in_use(open_data, monkeypatch):
    monkeypatch.setattr(captions, "COMMON_WORDS", 100)
    loaded = load_word_vectors(str(open_data / "glove/glove.6B.50d.subset.txt"), [("a sheep",)], Cache())
    assert loaded.vectors.shape == (101, 50) and (loaded.words[0], loaded.words[-1]) == ("the", "sheep")


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no such file"), ("", "not in GloVe's"), ("a,b\nc d e\n", "not in GloVe's"), ("cat 1 2\n", "none of the")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(VimemError, match=f"vectors.txt.*{message}"):
        load_word_vectors(str(tmp_path / "vectors.txt"), CLIPS, Cache())


def test_a_failed_download_says_how_to_name_a_file(tmp_path, monkeypatch):
    import gensim.downloader

    monkeypatch.setattr(gensim.downloader, "BASE_DIR", str(tmp_path))
    monkeypatch.setattr(gensim.downloader, "DATA_LIST_URL", (tmp_path / "absent.json").as_uri())
    with pytest.raises(VimemError, match=r"cannot download.*features\.captions\.vectors=FILE"):
        load_word_vectors("glove-wiki-gigaword-100", CLIPS, Cache())


def test_captions_are_padded_and_unknown_words_skipped():
    numbers = Vocabulary(["dog", "runs"]).encode([("a Dog runs", "dog"), (), ("zebra",)])
    assert numbers.tolist() == [[[1, 2], [1, 0]], [[0, 0], [0, 0]], [[0, 0], [0, 0]]]
