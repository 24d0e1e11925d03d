"""The approximations that make a model faster. Its file records them, so that a saved model keeps its scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shortcuts:
    int8: bool = False  # CLIP and SigLIP multiply in 8 bits, on processors where that is faster
    slack: float = 0.0  # the share of a window by which each of its ten frames may move, to a keyframe that looks alike
    repeats: bool = False  # up to four of the ten are not encoded, where their neighbours look and score alike
    decord: bool = True  # reads MediaEval's kind of file, over which it takes a fifth longer than PyAV


EXACT = Shortcuts()
USUAL = Shortcuts(int8=True, decord=False)
# Other models read motion and the order of the frames, and need most of a clip decoded in any case.
OF_FRAMES = Shortcuts(int8=True, slack=0.15, repeats=True, decord=False)
