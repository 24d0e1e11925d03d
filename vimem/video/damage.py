"""How much of a video cannot be decoded cleanly, and whether enough is left to score."""

from vimem.errors import ClipError
from vimem.video.timeline import Timeline

LEAST_INTACT_SHARE = 0.5
SAME_PLACE_FRAMES = 8  # with B-frames, a few intact frames can lie among those that one flaw costs


class Damage:
    """Grows as the video is decoded. `length_s` is longer than the timeline where part of the file is missing."""

    def __init__(self, timeline: Timeline, length_s: float, cut_short: bool) -> None:
        self._timeline, self._length_s, self._cut_short = timeline, length_s, cut_short
        self._lost_s, self._places, self._first_s, self._last_index = 0.0, 0, 0.0, 0
        if timeline.end_s < LEAST_INTACT_SHARE * length_s:
            cause = "cut short" if cut_short else "damaged"
            raise ClipError(f"{cause}: only {timeline.end_s:.1f} s of its {length_s:.1f} s are there")

    def add(self, index: int) -> None:
        """Count a frame as lost. Indices ascend."""
        times_s = self._timeline.times_s
        self._first_s = self._first_s if self._places else times_s[index]
        self._lost_s += (times_s[index + 1] if index + 1 < len(times_s) else self._timeline.end_s) - times_s[index]
        self._places += not self._places or index > self._last_index + SAME_PLACE_FRAMES
        self._last_index = index
        if round(self._timeline.end_s - self._lost_s - LEAST_INTACT_SHARE * self._length_s, 3) < 0:
            raise ClipError(f"{self._where()}: less than half of its {self._length_s:.1f} s can be decoded cleanly")

    def note(self) -> str:
        notes = [f"cut short: scored the first {self._timeline.end_s:.1f} s"] * self._cut_short
        if self._places:
            notes.append(f"{self._where()}: scored intact frames in place of {max(self._lost_s, 0.1):.1f} s")
        return "; ".join(notes)

    def _where(self) -> str:
        return f"damaged {f'in {self._places} places, first ' * (self._places > 1)}at {self._first_s:.1f} s"
