"""Word vectors, loaded through gensim, and captions as numbers into them."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vimem.data.captions import words as split_words
from vimem.errors import VimemError
from vimem.features.cache import Cache, key_of

log = logging.getLogger(__name__)

COMMON_WORDS = 20_000  # kept beside the training words, for the captions that come later
MOST_CAPTIONS, MOST_WORDS = 8, 64  # read per clip, and per caption
HOW_TO_NAME = "Name a GloVe or word2vec file with features.captions.vectors=FILE, or use '~features.captions'."


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # word number 0 is padding, so these are numbered from 1

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, 1)}

    def encode(self, clips: Sequence[tuple[str, ...]]) -> np.ndarray:
        """(clips, captions, words) word numbers. Unknown words are skipped."""
        known = [[self._encode_caption(caption) for caption in captions[:MOST_CAPTIONS]] for captions in clips]
        longest = max((len(caption) for clip in known for caption in clip), default=0)
        numbers = np.zeros((len(clips), max([1, *map(len, known)]), max(1, longest)), np.int64)
        for row, clip in enumerate(known):
            for column, caption in enumerate(clip):
                numbers[row, column, : len(caption)] = caption
        return numbers

    def _encode_caption(self, caption: str) -> list[int]:
        return [self.numbers[word] for word in split_words(caption) if word in self.numbers][:MOST_WORDS]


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
    """Vectors for these captions and the commonest words, from a file or from gensim's downloader by name."""
    path = Path(source).expanduser()
    key = key_of(cache.content_key(path) if path.is_file() else source, sorted(_words_in(clips)), COMMON_WORDS)
    if entry := cache.get("words", key):  # parsing GloVe's text takes gensim half a minute
        return WordVectors(entry["words"].tobytes().decode().split("\n"), entry["vectors"])

    keyed = _read(path) if path.is_file() else _download(source)
    rows: dict[str, int] = {}
    for row, word in enumerate(keyed.index_to_key):
        if isinstance(word, str) and word.isalnum():  # a file with capitals serves too: its commonest spelling wins
            rows.setdefault(word.lower(), row)
    if not rows.keys() & _words_in(clips):
        raise VimemError(f"{source} has a vector for none of the captions' words. {HOW_TO_NAME}")
    loaded = WordVectors(list(rows), keyed.vectors[list(rows.values())].astype(np.float16)).narrowed_to(clips)
    cache.put(
        "words", key, {"words": np.frombuffer("\n".join(loaded.words).encode(), np.uint8), "vectors": loaded.vectors}
    )
    return loaded


def _words_in(clips: Sequence[tuple[str, ...]]) -> Collection[str]:
    return {word for captions in clips for caption in captions for word in split_words(caption)}


def _read(path: Path) -> Any:
    from gensim.models import KeyedVectors
    from gensim.utils import open as open_maybe_compressed

    log.info("Reading word vectors from %s", path)
    try:
        with open_maybe_compressed(str(path), "rb") as file:
            first_line = file.readline(100_000).split()
        is_word2vec = len(first_line) == 2 and first_line[1].isdigit()  # GloVe's format has no line of counts
        binary = ".bin" in path.suffixes
        return KeyedVectors.load_word2vec_format(str(path), binary=binary, no_header=not is_word2vec)
    except (ValueError, EOFError, TypeError) as error:
        raise VimemError(
            f"{path} is not in GloVe's or word2vec's format (a binary word2vec file must end in .bin): {error}"
        ) from error


def _download(name: str) -> Any:
    if Path(name).suffix or Path(name).name != name:
        raise VimemError(f"{name}: there is no such file of word vectors")
    import gensim.downloader

    log.info("Loading the word vectors %s through gensim", name)
    try:
        return gensim.downloader.load(name)
    except Exception as error:  # the downloader reports a bad checksum as a bare Exception
        raise VimemError(f"cannot download the word vectors {name}. {HOW_TO_NAME}") from error
