import gzip
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch

from vimem.backbones import word_vectors
from vimem.backbones.word_vectors import load_word_vectors
from vimem.cache import Cache
from vimem.errors import VimemError
from vimem.features import action
from vimem.features.action import Action
from vimem.features.captions import Vocabulary

WORDS, VECTORS = ["the", "Dog", "dog", ",", "runs"], np.arange(15.0).reshape(5, 3)
CLIPS = [("The dog-runs",)]
GLOVE = "".join(f"{word} {a} {b} {c}\n" for word, (a, b, c) in zip(WORDS, VECTORS, strict=True)).encode()
RECORDS = [word.encode() + b" " + row.astype("<f4").tobytes() for word, row in zip(WORDS, VECTORS, strict=True)]
FILES = {
    "glove.txt": GLOVE,
    "notepad.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "glove.txt.gz": gzip.compress(GLOVE),
    "fasttext.vec": b"5 3\n" + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": b"5 3\n" + b"\n".join(RECORDS) + b"\n",
    "gensim.bin.gz": gzip.compress(b"5 3\n" + b"".join(RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_vectors_cached_or_not(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    for _ in range(2):
        loaded = load_word_vectors(str(tmp_path / name), CLIPS, Cache())
        assert loaded.words == ["the", "dog", "runs"]
        np.testing.assert_array_equal(loaded.vectors, VECTORS[[0, 1, 4]])


def test_real_glove_keeps_the_common_words_and_the_rare_ones_in_use(open_data, monkeypatch):
    monkeypatch.setattr(word_vectors, "COMMON_WORDS", 100)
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


@pytest.fixture
def server(tmp_path, monkeypatch, empty_cache):
    """Serves `body` slowly under any name, less its last `withheld` bytes, and lists what it was asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            self.send_response(served.status)
            self.send_header("Content-Length", str(len(served.body)))
            self.end_headers()
            threading.Event().wait(0.2)
            self.wfile.write(served.body[: len(served.body) - served.withheld])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.status, served.withheld, served.body = [], 200, 0, gzip.compress(b"5 3\n" + GLOVE)
        served.url = f"http://127.0.0.1:{served.server_port}"
        monkeypatch.setattr(word_vectors, "GENSIM_DATA", served.url)
        monkeypatch.setenv("TORCH_HOME", str(tmp_path))
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


def test_trials_that_start_together_share_one_quiet_download(server, capfd):
    with ThreadPoolExecutor(4) as trials:
        loaded = list(trials.map(lambda _: load_word_vectors("glove-wiki-gigaword-100", CLIPS, Cache()), range(4)))
    assert [each.words for each in loaded] == [["the", "dog", "runs"]] * 4
    assert server.asked == ["/glove-wiki-gigaword-100/glove-wiki-gigaword-100.gz"]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("status", "withheld", "cause"), [(404, 0, "HTTP Error 404"), (200, 9, "9 more expected")])
def test_a_failed_download_names_its_cause_and_is_not_kept(server, status, withheld, cause):
    server.status, server.withheld = status, withheld
    with pytest.raises(VimemError, match=rf"cannot download.*{cause}.*features\.captions\.vectors=FILE"):
        load_word_vectors("glove-wiki-gigaword-100", CLIPS, Cache())
    server.status, server.withheld = 200, 0
    assert load_word_vectors("glove-wiki-gigaword-100", CLIPS, Cache()).words


def test_a_downloaded_pickle_runs_no_code(server, tmp_path, monkeypatch):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model_state": Marker()}, tmp_path / "served")
    server.body = (tmp_path / "served").read_bytes()
    monkeypatch.setattr(action, "ZOO_URL", f"{server.url}/X3D_S.pyth")
    with pytest.raises(VimemError, match="does not hold the expected weights"):
        Action().load(torch.device("cpu"))
    assert server.asked == ["/X3D_S.pyth"] and not (tmp_path / "ran").exists()


def test_captions_are_padded_and_unknown_words_skipped():
    numbers = Vocabulary(["dog", "runs"]).encode([("a Dog runs", "dog"), (), ("zebra",)])
    assert numbers.tolist() == [[[1, 2], [1, 0]], [[0, 0], [0, 0]], [[0, 0], [0, 0]]]
