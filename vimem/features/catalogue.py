"""The features that are computed from the video, by name."""

from vimem.data.official import OFFICIAL_LENGTHS
from vimem.errors import VimemError
from vimem.features.action import Action
from vimem.features.attention import Attention
from vimem.features.audio import Audio
from vimem.features.base import PLUGINS, Feature
from vimem.features.c3d import C3d
from vimem.features.color_histogram import ColorHistogram
from vimem.features.embedding import Embedding
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.hmp import Hmp
from vimem.features.hog import Hog
from vimem.features.inception import Inception
from vimem.features.optical_flow import OpticalFlow
from vimem.features.saliency import Saliency
from vimem.features.sequence import Sequence

FEATURES: dict[str, type[Feature]] = {
    feature.name: feature
    for feature in (
        Action,
        Attention,
        Audio,
        C3d,
        ColorHistogram,
        Embedding,
        FrameMemorability,
        Hmp,
        Hog,
        Inception,
        OpticalFlow,
        Saliency,
        Sequence,
    )
}
# All that vimem itself has a use for.
RESERVED = {*FEATURES, *OFFICIAL_LENGTHS, "captions", "text", "finetune", "tokens", "fingerprint", "head_points"}
RESERVED |= {"screening", "head_inputs"}


def feature_class(name: str) -> type[Feature] | None:
    """vimem's own feature of this name, or else a plugin's."""
    if name in PLUGINS and name in RESERVED:
        raise VimemError(f"{PLUGINS[name].__qualname__} is called {name}, as one of vimem's own features is: rename it")
    return FEATURES.get(name) or PLUGINS.get(name)
