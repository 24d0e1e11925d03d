"""Captions as numbers into a table of word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vimem.data.captions import words as split_words

MOST_CAPTIONS, MOST_WORDS = 8, 64  # read per clip, and per caption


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
