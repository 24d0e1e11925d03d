"""SMPTE timecode, with or without dropped frames."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

RATES = [Fraction(rate) for rate in (24, 25, 30, 48, 50, 60)] + [
    Fraction(1000 * rate, 1001) for rate in (24, 30, 48, 60)
]
TIMECODE = re.compile(r"(\d\d?)[:;](\d\d)[:;](\d\d)([:;])(\d{2,3})")


@dataclass(frozen=True)
class Timecode:
    """How a video's frames are labelled."""

    rate: Fraction
    drop_frame: bool = False
    first_frame: int = 0

    @classmethod
    def starting_at(cls, text: str | None, rate: Fraction) -> Self:
        if not (match := TIMECODE.fullmatch(text or "")):
            return cls(rate)
        timecode = cls(rate, drop_frame=match[4] == ";" and can_drop_frames(rate))
        return replace(timecode, first_frame=timecode.number_of(match[0]))

    @property
    def _dropped(self) -> int:
        """The labels that are left out at the start of each minute but every tenth."""
        return round(self.rate / 15) * self.drop_frame

    def frame_at(self, time_s: float) -> int:
        return self.first_frame + round(time_s * self.rate)

    def seconds_of(self, frame: int) -> float:
        return float((frame - self.first_frame) / self.rate)

    def number_of(self, text: str) -> int:
        hours, minutes, seconds, frames = map(int, re.split("[:;]", text))
        minutes += 60 * hours
        return (60 * minutes + seconds) * self._base + frames - self._dropped * (minutes - minutes // 10)

    def at(self, time_s: float) -> str:
        frame, minute = self.frame_at(time_s), 60 * self._base - self._dropped
        tens, rest = divmod(frame, 10 * minute + self._dropped)
        seconds, frames = divmod(
            frame + self._dropped * (9 * tens + max(0, rest - self._dropped) // minute), self._base
        )
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{':;'[self.drop_frame]}{frames:02}"

    @property
    def _base(self) -> int:
        return max(1, round(self.rate))


def can_drop_frames(rate: Fraction) -> bool:
    return rate in (Fraction(30_000, 1001), Fraction(60_000, 1001))


def usual_rate(rate: Fraction) -> Fraction:
    """The standard rate that an editing program takes a nearly standard one for, as of a phone's video."""
    nearest = min(RATES, key=lambda standard: abs(standard - rate))
    return nearest if abs(nearest - rate) < rate / 50 else rate
