"""Word vectors from a GloVe or word2vec file. Only the words that are kept are parsed, so any size of file will do."""

import bz2
import gzip
import logging
import lzma
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from vimem.backbones.download import download
from vimem.cache import Cache, key_of
from vimem.data.captions import words as split_words
from vimem.errors import VimemError

log = logging.getLogger(__name__)

COMMON_WORDS = 20_000  # kept beside the training words, for the captions that come later
HOW_TO_NAME = "Name a GloVe or word2vec file with features.captions.vectors=FILE, or use '~features.captions'."

GENSIM_DATA = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
BINARY_SETS = ("word2vec-google-news-300", "word2vec-ruscorpora-300")
PUBLISHED_SETS = (
    *(f"glove-wiki-gigaword-{dimensions}" for dimensions in (50, 100, 200, 300)),
    *(f"glove-twitter-{dimensions}" for dimensions in (25, 50, 100, 200)),
    "fasttext-wiki-news-subwords-300",
    "conceptnet-numberbatch-17-06-300",
    *BINARY_SETS,
)
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True, eq=False)
class WordVectors:
    words: list[str]  # commonest first
    vectors: np.ndarray  # (words, dimensions)

    def narrowed_to(self, clips: Sequence[tuple[str, ...]]) -> "WordVectors":
        """The commonest words, and those in these captions."""
        used = _words_in(clips)
        kept = [row for row, word in enumerate(self.words) if row < COMMON_WORDS or word in used]
        return WordVectors([self.words[row] for row in kept], self.vectors[kept])


def load_word_vectors(source: str, clips: Sequence[tuple[str, ...]], cache: Cache) -> WordVectors:
    """Vectors for these captions and the commonest words, from a file or from one of the published sets by name."""
    path, used = Path(source).expanduser(), _words_in(clips)
    namespace = cache.namespace("words", __name__, COMMON_WORDS)
    key = key_of(cache.content_key(path) if path.is_file() else source, sorted(used))
    if entry := cache.get(namespace, key):
        return WordVectors(entry["words"].split("\n"), entry["vectors"])

    if not path.is_file():
        if source not in PUBLISHED_SETS:
            raise VimemError(
                f"{source}: there is no such file of word vectors, and the sets that can be downloaded are "
                + ", ".join(PUBLISHED_SETS)
            )
        path = download(f"{GENSIM_DATA}/{source}/{source}.gz", HOW_TO_NAME)
    loaded = _read(path, used)
    if used.isdisjoint(loaded.words):
        raise VimemError(f"{source} has a vector for none of the captions' words. {HOW_TO_NAME}")
    cache.put(namespace, key, {"words": "\n".join(loaded.words), "vectors": loaded.vectors})
    return loaded


def _words_in(clips: Sequence[tuple[str, ...]]) -> set[str]:
    return {word for captions in clips for caption in captions for word in split_words(caption)}


def _read(path: Path, used: Collection[str]) -> WordVectors:
    log.info("Reading word vectors from %s", path)
    binary = ".bin" in path.suffixes or path.stem in BINARY_SETS
    kept: dict[str, np.ndarray] = {}
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            for spelling, numbers in (_binary_entries if binary else _text_entries)(file):
                word = spelling.decode(errors="replace").lower()  # of several spellings, the commonest comes first
                if word.isalnum() and word not in kept and (len(kept) < COMMON_WORDS or word in used):
                    kept[word] = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), np.float32)
        return WordVectors(list(kept), np.stack(list(kept.values())).astype(np.float16))
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise VimemError(
            f"{path} is not in GloVe's or word2vec's format (a binary word2vec file must end in .bin): {error}"
        ) from error


def _text_entries(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """A line per word. word2vec's format begins with the numbers of words and of dimensions, and GloVe's does not."""
    first = file.readline().removeprefix(BOM_UTF8)
    is_header = len(first.split()) == 2 and all(map(bytes.isdigit, first.split()))
    for line in file if is_header else chain([first], file):
        if line.strip():
            word, numbers = line.split(maxsplit=1)
            yield word, numbers


def _binary_entries(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """After a line of counts, each word is followed by a space, its 32-bit floats and perhaps a newline."""
    count, dimensions = map(int, file.readline(100).split())
    for _ in range(count):
        word = bytearray()
        while (letter := file.read(1)) not in (b" ", b""):
            word += letter
        if len(numbers := file.read(4 * dimensions)) < 4 * dimensions:
            raise EOFError("it is cut short")
        yield bytes(word.lstrip()), numbers
