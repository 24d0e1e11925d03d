"""What a competent user would write from today's packages: python -m scripts.bench.baselines NAME FOLDER"""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RANDOM_WEIGHTS = "BENCH_RANDOM_WEIGHTS" in os.environ

Item = TypeVar("Item")


def load_resmem() -> torch.nn.Module:
    if RANDOM_WEIGHTS:  # ResMem is this network and a small one beside it, so this flatters the baseline
        from torchvision.models import resnet152

        return resnet152().eval().to(DEVICE)
    from resmem import ResMem

    return ResMem(pretrained=True).eval().to(DEVICE)


@torch.inference_mode()
def score_batches(read: Callable[[Item], np.ndarray], items: list[Item]) -> None:
    """`read` gives (N, 256, 256, 3) pictures on a background thread, and ResMem scores them in a batch."""
    model = load_resmem()
    with ThreadPoolExecutor(1) as background:
        for pictures in background.map(read, items):
            batch = torch.from_numpy(pictures[:, 14:241, 14:241]).permute(0, 3, 1, 2).contiguous()
            print(model(batch.to(DEVICE) / 255).mean().item())


def resmem(clips: list[Path]) -> None:
    """decord reads 10 frames of each clip."""

    def read(path: Path) -> np.ndarray:
        import decord

        reader = decord.VideoReader(str(path), width=256, height=256)
        return reader.get_batch(np.linspace(0, len(reader) - 1, 10).astype(int)).asnumpy()

    score_batches(read, clips)


def resmem_stills(pictures: list[Path]) -> None:
    from PIL import Image

    def read(paths: list[Path]) -> np.ndarray:
        return np.stack([Image.open(path).resize((256, 256), Image.Resampling.BILINEAR) for path in paths])

    score_batches(read, [pictures[first : first + 10] for first in range(0, len(pictures), 10)])


def resmem_shots(videos: list[Path]) -> None:
    """PySceneDetect finds the shots, and decord reads 10 frames of each."""
    import decord
    from scenedetect import AdaptiveDetector, detect

    def read(shot: tuple[decord.VideoReader, int, int]) -> np.ndarray:
        return shot[0].get_batch(np.linspace(shot[1], shot[2] - 1, 10).astype(int)).asnumpy()

    shots = []
    for video in map(str, videos):
        reader, found = (
            decord.VideoReader(video, width=256, height=256),
            detect(video, AdaptiveDetector(), start_in_scene=True),
        )
        shots += [(reader, start.frame_num, min(end.frame_num, len(reader))) for start, end in found]
    score_batches(read, shots)


@torch.inference_mode()
def paper_features(clips: list[Path]) -> None:
    """One pass over the clips for each feature, with OpenCV, scikit-image and float32 networks."""
    import cv2
    import timm
    from skimage.feature import hog

    from vimem.backbones.c3d import C3dNetwork

    def read(path: Path, numbers: list[int], size: tuple[int, int]) -> np.ndarray:
        """Grabs its way forward, and seeks only over long gaps, where that is quicker."""
        capture, frames, at = cv2.VideoCapture(str(path)), [], 0
        for number in numbers:
            if number - at > 60:
                capture.set(cv2.CAP_PROP_POS_FRAMES, at := number)
            for _ in range(number - at + 1):
                capture.grab()
            at = number + 1
            frames.append(cv2.resize(capture.retrieve()[1], size, interpolation=cv2.INTER_AREA))
        return np.stack(frames)

    def each(numbers: list[int], size: tuple[int, int]) -> Iterator[np.ndarray]:
        return (read(path, numbers, size) for path in clips)

    def tensor(frames: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(frames).to(DEVICE).permute(0, 3, 1, 2) / 127.5 - 1

    # The weights are left random, which costs the same to run and less to load.
    clip = timm.create_model("vit_base_patch32_clip_quickgelu_224").eval().to(DEVICE)
    inception, c3d = timm.create_model("inception_v3").eval().to(DEVICE), C3dNetwork(487).eval().to(DEVICE)
    readout = torch.nn.Conv2d(3 * 768, 1, 1).to(DEVICE)
    key, even, results = [0, 84, 167], list(range(8, 168, 17)), []
    for frames in each(key, (224, 224)):
        layers = clip.forward_intermediates(tensor(frames), [3, 7, 10], intermediates_only=True)
        results.append(torch.nn.functional.interpolate(readout(torch.cat(layers, 1)), (68, 120), mode="bicubic").cpu())
    results += [clip(tensor(frames)).cpu() for frames in each(even, (224, 224))]
    results += [inception(tensor(frames)).cpu() for frames in each(key, (299, 299))]
    results += [c3d(tensor(frames).transpose(0, 1)[None]).cpu() for frames in each(list(range(76, 92)), (112, 112))]
    for frames in each(key, (176, 96)):
        hsv = [cv2.cvtColor(frame, cv2.COLOR_BGR2HSV_FULL) for frame in frames]
        results.append(
            [cv2.calcHist([frame], [channel], None, [64], [0, 256]) for frame in hsv for channel in range(3)]
        )
    for frames in each(key, (352, 192)):
        results.append([hog(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), 9, (16, 16), (2, 2)) for frame in frames])
    for frames in each([middle + step for middle in range(10, 168, 21) for step in (-1, 0, 1)], (40, 22)):
        means = frames.mean(-1).round().reshape(8, 3, 11, 2, 20, 2).transpose(1, 0, 2, 4, 3, 5).reshape(3, -1, 4)
        spatial = (means[1, :, :, None] > means[1, :, None]).sum(-1) @ 4 ** np.arange(4)
        temporal = (means[1] > means[[0, 2]]).sum(0) @ 3 ** np.arange(4)
        results.append(np.bincount(81 * spatial + temporal))
    print(len(results), "arrays")


if __name__ == "__main__":
    job = {job.__name__: job for job in (resmem, resmem_stills, resmem_shots, paper_features)}[sys.argv[1]]
    job(sorted(Path(sys.argv[2]).iterdir()))
