"""Decode every frame with FFmpeg, on all cores, and do nothing else: python -m scripts.bench.decoding FOLDER"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av
import joblib


def decode(path: Path, threads: int) -> int:
    with av.open(str(path)) as video:
        stream = video.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", threads
        return sum(1 for _ in video.decode(stream))


if __name__ == "__main__":
    clips, cores = sorted(Path(sys.argv[1]).iterdir()), joblib.cpu_count()
    with ThreadPoolExecutor(cores) as pool:  # a clip for each core is quicker than all the cores on each clip
        print(sum(pool.map(partial(decode, threads=max(1, cores // len(clips))), clips)), "frames")
