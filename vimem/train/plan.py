"""Decide where each configured feature comes from, given what the data set holds."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from vimem.data.clips import ClipTable
from vimem.data.matching import some
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.catalogue import FEATURES
from vimem.features.fingerprint import Fingerprint
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.saliency import Saliency
from vimem.features.seen_pictures import HeadPoints
from vimem.model.bundle import Bundle
from vimem.model.file import read_model_file
from vimem.paths import without_paths

DEFAULT_VECTORS = "glove-wiki-gigaword-100"


@dataclass(frozen=True)
class Plan:
    computed: dict[str, Feature]
    official: list[str]
    vectors: str | None  # where the word vectors come from, if captions are read
    components: dict[str, int]  # how many principal components to keep, for the features that ask for PCA
    left_out: dict[str, str]  # name -> reason
    has_videos: bool

    def __post_init__(self) -> None:
        if not (self.computed or self.official or self.vectors):
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.left_out.items()) or "none is configured"
            raise VimemError(f"no feature is left to learn from ({reasons})")

    @property
    def extracted(self) -> dict[str, Feature]:
        """What is taken from each video: the model's features, and those that guard against leaks."""
        features = self.computed | ({Fingerprint.name: Fingerprint()} if self.has_videos else {})
        if isinstance(memorability := self.computed.get(FrameMemorability.name), FrameMemorability):
            features[HeadPoints.name] = HeadPoints(memorability.head)
        return features

    def without_head_that_saw(self, files: list[str]) -> "Plan":
        """The plan for a data set in which these clips show the memorability head's training pictures."""
        if not files:
            return self
        name = FrameMemorability.name
        reason = (
            f"its head was fitted on the pictures of {len(files)} of these clips ({some(without_paths(files))}), "
            "so it already knows their scores"
        )
        computed = {key: feature for key, feature in self.computed.items() if key != name}
        return replace(self, computed=computed, left_out=self.left_out | {name: reason})

    @property
    def optional(self) -> list[str]:
        """What a clip may lack. Beside a video, official files are optional; without one, they are all there is."""
        return (self.official if self.computed else []) + (["captions"] if self.vectors else [])

    def saliency(self) -> Saliency:
        own = self.computed.get("saliency")
        return own if isinstance(own, Saliency) else Bundle.restore(read_model_file("default")).saliency

    def table(self) -> pd.DataFrame:
        sources = dict.fromkeys(self.computed, "computed from the video")
        sources |= dict.fromkeys(self.official, "the data set's official files")
        sources |= {"captions": f"word vectors from {self.vectors}"} if self.vectors else {}
        sources |= {name: f"left out: {reason}" for name, reason in self.left_out.items()}
        return pd.DataFrame({"feature": list(sources), "source": without_paths(list(sources.values()))})


def plan_features(config: dict[str, dict[str, Any] | None], table: ClipTable) -> Plan:
    has_videos = bool(table.rows["path"].notna().all())
    computed, official, components, left_out, vectors = {}, [], {}, {}, None
    for name, settings in config.items():
        settings = {key: value for key, value in (settings or {}).items() if value is not None}
        if (pca := settings.pop("pca", None)) is not None:
            if name in ("saliency", "captions"):
                raise VimemError(f"features.{name}.pca: {name} has a fork of its own, and takes no PCA")
            components[name] = pca

        if name == "captions":
            if any(table.rows["captions"]):
                vectors = settings.get("vectors", DEFAULT_VECTORS)
            else:
                left_out[name] = "the data set has no captions"
        elif has_videos and name in FEATURES and (name != "c3d" or "weights" in settings):
            computed[name] = _build(name, settings)
        elif name in table.official and (name == "c3d" or not has_videos):
            official.append(name)
        elif not has_videos:
            left_out[name] = "the data set has no videos, and no official files for it"
        elif name == "c3d":
            left_out[name] = "the data set has no C3D files, and features.c3d.weights names no weights"
        else:
            left_out[name] = "it cannot be computed from the video, so new clips would not have it"
    return Plan(computed, official, vectors, components, left_out, has_videos)


def _build(name: str, settings: dict[str, Any]) -> Feature:
    if "head" in settings:  # a head is taken from a model: a shipped one by name, or any by its file
        donor = Bundle.restore(read_model_file(settings["head"]))
        fitted = (donor.features | {"saliency": donor.saliency}).get(name)
        if fitted is None:
            raise VimemError(f"features.{name}.head: {settings['head']} holds no {name} head")
        settings = settings | fitted.settings()
    return FEATURES[name](**settings)
