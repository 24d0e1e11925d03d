from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pandas as pd
import pytest

from vimem.results import SHOT_COLUMNS


@pytest.fixture(scope="session")
def write_counter(tmp_path_factory):
    """A video whose frames show their own numbers in binary, with a tone whose pitch rises by 200 Hz each second."""

    def write(name="take.mov", rate=Fraction(24), frames=120, timecode=None, times=None):
        path = tmp_path_factory.mktemp("counter") / name
        with av.open(f"file:{path}", "w") as container:
            container.metadata.update({"timecode": timecode} if timecode else {})
            picture = container.add_stream("libx264", rate, {"g": "48"}, width=128, height=32)
            sound = container.add_stream("aac", 44_100, layout="mono")
            for number in range(frames):
                bits = np.kron(np.unpackbits(np.uint8([number])), np.full((32, 16), 255, np.uint8))
                frame = av.VideoFrame.from_ndarray(bits, "gray")
                frame.pts, frame.time_base = number if times is None else times[number], 1 / rate
                container.mux(picture.encode(frame))
            at_s = np.arange(int(44_100 * frames / rate)) / 44_100
            tone = av.AudioFrame.from_ndarray(
                np.float32([np.sin(2 * np.pi * 200 * (1 + at_s // 1) * at_s) / 2]), "fltp", "mono"
            )
            tone.sample_rate, tone.pts = 44_100, 0
            container.mux([*picture.encode(), *sound.encode(tone), *sound.encode()])
        return path

    return write


@pytest.fixture(scope="session")
def shots_between():
    def table(path, edges_s):
        rows = [(start, end, 0.8, 0.7, 0.9, start, "") for start, end in pairwise(edges_s)]
        return (
            pd.DataFrame(rows, columns=SHOT_COLUMNS)
            .astype({"start_s": float, "end_s": float, "best_frame_s": float})
            .assign(file=path.name)
            .round(6)
        )

    return table
