"""Pretrained text encoders' embeddings of a clip's captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch

from vimem.backbones.clip_text import WIDTH
from vimem.backbones.registry import BUILT_IN, load_backbone, pinned_names
from vimem.cache import Cache, key_of
from vimem.device import network_dtype, plain_autograd
from vimem.errors import VimemError
from vimem.features.captions import MOST_CAPTIONS
from vimem.progress import progress

CAPTIONS_AT_ONCE = 64


@dataclass(eq=False)
class Text:
    encoders: tuple[str, ...] = ("clip",)

    def __post_init__(self) -> None:
        self.encoders = pinned_names(self.encoders, BUILT_IN["text"], "features.text.encoders")
        if not self.encoders:
            raise VimemError("features.text.encoders is empty")

    def __call__(self, clips: Sequence[tuple[str, ...]], device: torch.device) -> tuple[np.ndarray, tuple[int, ...]]:
        """(clips, D) the mean over each one's captions, or zeros without any; and the columns that begin each part."""
        captions = sorted({caption for clip in clips for caption in clip[:MOST_CAPTIONS]}, key=lambda c: (len(c), c))
        if not captions:
            return np.zeros((len(clips), 0), np.float16), ()
        parts = []
        for name in self.encoders:
            embeddings = _embed(name, captions, device)
            parts += np.hsplit(embeddings, [WIDTH]) if name == "clip" else [embeddings]
        embedding_of = dict(zip(captions, np.hstack(parts), strict=True))
        means = np.zeros((len(clips), sum(part.shape[1] for part in parts)), np.float16)
        for row, clip in enumerate(clips):
            if clip:
                means[row] = np.mean([embedding_of[caption] for caption in clip[:MOST_CAPTIONS]], 0, np.float32)
        return means, tuple(accumulate(part.shape[1] for part in parts[:-1]))


def _embed(name: str, captions: list[str], device: torch.device) -> np.ndarray:
    """(captions, D), from the cache where they are there. Captions of like length need little padding."""
    cache = Cache()
    namespace = cache.namespace("text", __name__, name, str(network_dtype(device)))
    entries = {caption: cache.get(namespace, key_of(caption)) for caption in captions}
    found = {caption: entry["values"] for caption, entry in entries.items() if entry}
    missing = [caption for caption in captions if caption not in found]
    for start in progress(range(0, len(missing), CAPTIONS_AT_ONCE), "Captions", unit="batch"):
        batch = missing[start : start + CAPTIONS_AT_ONCE]
        spaced = [
            caption if len(caption.split()) > 1 else caption.replace("-", " ") for caption in batch
        ]  # as in MediaEval's
        with plain_autograd(), torch.no_grad():
            rows = load_backbone(name, device, "text")(spaced).half().cpu().numpy()
        for caption, row in zip(batch, rows, strict=True):
            found[caption] = row
            cache.put(namespace, key_of(caption), {"values": row})
    return np.stack([found[caption] for caption in captions])
