"""Which scores are too close to call, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass

TIE_WIDENING = 1.3  # where a model that learnt from MemCat scores LNSIM; see `make accuracy`


@dataclass(frozen=True)
class ModelNotes:
    """What a reader needs to know about the model behind a ranking."""

    name: str
    meaning: str  # a plain sentence or two: what a score is, and what the model learnt from
    close_gap: float  # held-out pairs closer than this came out in the right order less than 70% of the time
    generated: bool  # trained on generated clips, so its scores say nothing about people
    network_share: float = 0.0  # the most of a score that comes from the network whose temporal attention is shown
    reference: str = ""  # what a percentile is of

    def gap(self, unfamiliar: bool) -> float:
        """A pair is tied within the greater of its two gaps."""
        return self.close_gap * (TIE_WIDENING if unfamiliar else 1)


def tiers(scores: Sequence[float], gaps: Sequence[float]) -> list[int]:
    """For falling scores, numbers from 1. A tier holds the clips that are too close to call against its first."""
    numbers, first = [1] * len(scores), 0
    for at in range(1, len(scores)):
        begins = scores[first] - scores[at] >= max(gaps[first], gaps[at]) and scores[first] > scores[at]
        numbers[at], first = numbers[at - 1] + begins, at if begins else first
    return numbers
