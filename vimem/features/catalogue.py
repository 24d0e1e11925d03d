"""The features that are computed from the video, by name."""

from vimem.features.action import Action
from vimem.features.attention import Attention
from vimem.features.base import Feature
from vimem.features.c3d import C3d
from vimem.features.color_histogram import ColorHistogram
from vimem.features.embedding import Embedding
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.hmp import Hmp
from vimem.features.hog import Hog
from vimem.features.inception import Inception
from vimem.features.optical_flow import OpticalFlow
from vimem.features.saliency import Saliency

FEATURES: dict[str, type[Feature]] = {
    feature.name: feature
    for feature in (
        Action,
        Attention,
        C3d,
        ColorHistogram,
        Embedding,
        FrameMemorability,
        Hmp,
        Hog,
        Inception,
        OpticalFlow,
        Saliency,
    )
}
