"""Statistics of dense optical flow: how much moves, which way, and whether it is the camera or things in view."""

import numpy as np
import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.hmp import MOTION

DIRECTIONS = 8


class OpticalFlow(Feature):
    name = "optical_flow"
    samplings = (MOTION,)

    def __call__(self, batch: Batch) -> Tensor:
        import cv2

        solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        rows = []
        for frames in (window.frames[MOTION] for window in batch.windows):
            luma, times_s = frames.pixels[..., 0], frames.times_s
            moments = []
            for first in range(0, len(luma), 3):
                flow_px = solver.calc(luma[first], luma[first + 2], None)  # type: ignore[call-overload]
                elapsed_s = times_s[first + 2] - times_s[first]
                moments.append(flow_statistics(flow_px / elapsed_s if elapsed_s else np.zeros_like(flow_px)))
            rows.append(np.concatenate([np.mean(moments, 0), np.std(moments, 0)]))
        return torch.tensor(np.array(rows), dtype=torch.float32)  # (B, 36)


def flow_statistics(flow_px_per_s: np.ndarray) -> np.ndarray:
    """(H, W, 2) -> 18 numbers: 3 on all motion, 4 on the camera's, 3 on the objects' and 8 directions."""
    height, width = flow_px_per_s.shape[:2]
    y, x = np.mgrid[2:height:4, 2:width:4]
    # As complex numbers, a pan adds a constant and a zoom or roll multiplies the position.
    position = ((x - width / 2) + 1j * (y - height / 2)).ravel()
    flow = (flow_px_per_s[y, x] @ [1, 1j]).ravel()

    design, trust = np.stack([np.ones_like(position), position], 1), np.ones(len(flow))
    for _ in range(6):  # reweighted least squares, so that moving objects do not pull the camera's fit
        pan, zoom_roll = np.linalg.lstsq(design * trust[:, None], flow * trust)[0]
        object_speed = np.abs(flow - pan - zoom_roll * position)
        trust = 1 / np.sqrt(object_speed + 0.1)

    speed = np.abs(flow)
    direction = np.round(np.angle(flow) / (2 * np.pi) * DIRECTIONS).astype(int) % DIRECTIONS
    speeds = [
        *(speed.mean(), speed.std(), np.quantile(speed, 0.9)),
        *np.abs([pan.real, pan.imag, zoom_roll.real * width / 2, zoom_roll.imag * width / 2]),
        *(object_speed.mean(), object_speed.std(), np.quantile(object_speed, 0.9)),
    ]
    return np.concatenate([np.log1p(speeds), np.bincount(direction, speed, DIRECTIONS) / (speed.sum() + len(speed))])
