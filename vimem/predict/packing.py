"""A clip's full result as arrays that are small enough to keep in the cache."""

from io import BytesIO

import numpy as np
import pandas as pd
from PIL import Image

from vimem.features.cache import Arrays
from vimem.predict.request import Request
from vimem.report.result import ClipResult

SEGMENT_COLUMNS = ["start_s", "end_s", "score", "low", "high", "best_frame_s"]


def clip_result(request: Request, windows: np.ndarray, **per_frame: np.ndarray) -> ClipResult:
    """`windows` is (W, 6), in SEGMENT_COLUMNS' order. A video's score is the mean of its windows'."""
    segments = pd.DataFrame(windows, columns=SEGMENT_COLUMNS)
    score, low, high = map(float, segments[["score", "low", "high"]].mean())
    fields = {"regions": None} | per_frame
    return ClipResult(request.name, score, low, high, segments=segments, caption=" / ".join(request.captions), **fields)  # type: ignore[arg-type]


def pack(result: ClipResult) -> Arrays:
    jpeg = BytesIO()
    Image.fromarray(np.concatenate(result.frames)).save(jpeg, "JPEG", quality=90)
    arrays = {"windows": result.segments.to_numpy(), "times_s": result.times_s, "frame_scores": result.frame_scores}
    arrays |= {
        "jpeg": np.frombuffer(jpeg.getvalue(), np.uint8),
        "log_saliency": np.log(result.saliency + 1e-12).astype(np.float16),
    }
    return arrays if result.regions is None else arrays | {"regions": result.regions}


def unpack(request: Request, arrays: Arrays) -> ClipResult:
    arrays = dict(arrays)
    column = np.asarray(Image.open(BytesIO(arrays.pop("jpeg").tobytes())))
    frames = column.reshape(len(arrays["times_s"]), -1, *column.shape[1:])
    return clip_result(request, frames=frames, saliency=np.exp(arrays.pop("log_saliency"), dtype=np.float32), **arrays)
