"""The benchmark's generated clips and pictures, made once and kept."""

import sys
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
from PIL import Image
from skimage import data as pictures

from scripts.bench.timing import timed
from scripts.make_clips import LENGTH_S

ENCODED = {"hevc": 2}  # how many different clips are encoded, which takes far longer than scoring them
USUALLY_ENCODED = 12
STILL_SIZE = (800, 600)


@dataclass(frozen=True)
class Inputs:
    folder: Path
    data: Path | None

    def clips(self, count: int, codec: str, size: str = "1920x1080") -> Path:
        """A folder of clips. Those that show the same differ in a tag, so that vimem takes none for a copy."""
        made = self.folder / f"{codec}-{size}-{count}"
        if not (made / "scores.csv").exists():
            (made / "clips").mkdir(parents=True, exist_ok=True)
            sources = list(islice(cycle(self._encoded(codec, size)), count))
            names = [f"clips/{number}{source.suffix}" for number, source in enumerate(sources)]
            for name, source in zip(names, sources, strict=True):
                _join([source], made / name)
            (made / "scores.csv").write_text("file,score\n" + "".join(f"{n},{i}\n" for i, n in enumerate(names)))
        return made / "clips"

    def long_video(self, minutes: int, folder: Path) -> Path:
        """A folder that holds the phone's clips joined into one video, which takes 7 GB an hour."""
        _join(list(islice(cycle(self._encoded("phone", "1920x1080")), 60 * minutes // LENGTH_S)), folder / "long.mp4")
        return folder

    def stills(self, count: int) -> Path:
        (made := self.folder / f"stills-{count}").mkdir(parents=True, exist_ok=True)
        for number, path in zip(range(count), cycle(sorted((self._photographs() / "images").iterdir()))):
            if not (made / f"{number}.jpg").exists():
                Image.open(path).resize(STILL_SIZE).save(made / f"{number}.jpg", quality=90, comment=str(number))
        return made

    def _encoded(self, codec: str, size: str) -> list[Path]:
        made, count = self.folder / f"{codec}-{size}", ENCODED.get(codec, USUALLY_ENCODED)
        if not (made / "done").exists():
            options = ("--count", count, "--size", size, "--codec", codec)
            timed(sys.executable, "-m", "scripts.make_clips", self._photographs(), made, *options)
            (made / "done").touch()
        return sorted((made / "dev-set/sources").iterdir())

    def _photographs(self) -> Path:
        if self.data:
            return self.data / "osie"
        (self.folder / "pictures/images").mkdir(parents=True, exist_ok=True)
        sources = [pictures.astronaut(), pictures.coffee(), pictures.chelsea(), pictures.rocket()]
        for number in range(USUALLY_ENCODED):
            Image.fromarray(sources[number % 4]).save(self.folder / f"pictures/images/{number}.jpg")
        return self.folder / "pictures"


def _join(clips: list[Path], path: Path) -> None:
    """Copy their packets, one clip after another."""
    with av.open(str(path), "w") as joined:
        joined.metadata["title"], stream = path.name, None
        for number, clip in enumerate(clips):
            with av.open(str(clip)) as source:
                stream = stream or joined.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    offset = round(number * LENGTH_S / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    joined.mux(packet)
