"""Decide where each configured feature comes from, given what the data set holds."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from vimem.cache import key_of
from vimem.data.arrays import ClipArrays
from vimem.data.clips import ClipTable
from vimem.data.matching import some
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.catalogue import FEATURES, feature_class
from vimem.features.finetune import FINETUNE, Tokens
from vimem.features.frame_memorability import FrameMemorability, HeadInputs
from vimem.features.saliency import Saliency
from vimem.features.text import Text
from vimem.leaks.fingerprint import Fingerprint
from vimem.leaks.seen_pictures import HeadPoints
from vimem.model.architecture import UNPOOLED
from vimem.model.bundle import restore_feature
from vimem.model.file import read_model_file
from vimem.paths import without_paths
from vimem.shortcuts import EXACT, Shortcuts

DEFAULT_VECTORS = "glove-wiki-gigaword-100"


@dataclass(frozen=True)
class Plan:
    has_videos: bool
    computed: dict[str, Feature] = field(default_factory=dict)
    tokens: Tokens | None = None  # what is fine-tuned on
    official: list[str] = field(default_factory=list)
    arrays: dict[str, Path] = field(default_factory=dict)  # the user's own
    vectors: str | None = None  # where the word vectors come from, if the captions' words are read
    text: Text | None = None
    components: dict[str, int] = field(default_factory=dict)  # how many to keep, for the features that ask for PCA
    left_out: dict[str, str] = field(default_factory=dict)  # name -> reason
    head_backbones: tuple[str, ...] = ()  # of a model of frames, which fits a memorability head of its own
    unlabelled: Path | None = None  # photographs from which that head learns what video does to a picture
    shortcuts: Shortcuts = EXACT

    def __post_init__(self) -> None:
        if not (self.computed or self.from_files or self.from_captions):
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.left_out.items()) or "none is configured"
            raise VimemError(f"no feature is left to learn from ({reasons})")

    @property
    def reads_video(self) -> bool:
        return bool(self.computed or self.tokens)

    @property
    def from_files(self) -> dict[str, str]:
        return dict.fromkeys(self.arrays, "arrays") | dict.fromkeys(self.official, "official")

    @property
    def from_captions(self) -> list[str]:
        return ["captions"] * bool(self.vectors) + ["text"] * bool(self.text)

    @property
    def optional(self) -> list[list[str]]:
        """What a clip may lack. Beside a video, files of features are optional; without one, they are all there is."""
        from_sound = [name for name, feature in self.computed.items() if feature.needs_sound]
        sets = [list(self.from_files) if self.reads_video else [], self.from_captions, from_sound]
        return [names for names in sets if names]

    @property
    def optional_names(self) -> list[str]:
        return [name for names in self.optional for name in names]

    @property
    def not_in_video(self) -> list[str]:
        """What a bare clip lacks."""
        return [name for name in self.optional_names if name not in self.computed]

    @property
    def extracted(self) -> dict[str, Feature]:
        """What is taken from each video: the model's features, and those that guard against leaks."""
        more: list[Feature | None] = [self.tokens, Fingerprint() if self.has_videos else None]
        if isinstance(memorability := self.computed.get(FrameMemorability.name), FrameMemorability):
            more.append(HeadPoints(memorability.head))
        return self.computed | {feature.name: feature for feature in more if feature} | self.head_inputs

    @property
    def head_inputs(self) -> dict[str, Feature]:
        return {f"{HeadInputs.name}.{name}": HeadInputs(name) for name in self.head_backbones}

    @property
    def key(self) -> str:
        """Equal for plans that load the same."""
        features = [feature.cache_key or uuid4() for feature in self.extracted.values()]
        return key_of(
            features, self.official, self.arrays, self.text, bool(self.vectors), self.unlabelled, self.shortcuts
        )

    def without(self, reasons: dict[str, str]) -> "Plan":
        computed = {name: feature for name, feature in self.computed.items() if name not in reasons}
        return replace(self, computed=computed, left_out=self.left_out | reasons)

    def saliency(self) -> Saliency | None:
        if not self.reads_video:
            return None
        own = self.computed.get("saliency")
        return own if isinstance(own, Saliency) else restore_feature(read_model_file("default"), "saliency")

    def table(self) -> pd.DataFrame:
        sources = {
            name: f"computed from the {'sound' if f.needs_sound else 'video'}" for name, f in self.computed.items()
        }
        if self.tokens:
            sources[FINETUNE] = f"the last {self.tokens.blocks} blocks of {self.tokens.backbone}, fine-tuned"
        if self.head_backbones:
            sources[FrameMemorability.name] = f"a head on {', '.join(self.head_backbones)}, fitted on these labels"
        sources |= dict.fromkeys(self.official, "the data set's official files")
        sources |= {name: f"arrays from {path}" for name, path in self.arrays.items()}
        sources |= {"captions": f"word vectors from {self.vectors}"} if self.vectors else {}
        sources |= {"text": f"the captions, encoded by {', '.join(self.text.encoders)}"} if self.text else {}
        sources |= {name: f"left out: {reason}" for name, reason in self.left_out.items()}
        return pd.DataFrame({"feature": list(sources), "source": without_paths(list(sources.values()))})


def plan_features(config: dict[str, dict[str, Any] | None], model: Any, table: ClipTable) -> Plan:
    finetune, head = model.finetune, model.frame_head
    has_videos, has_captions = bool(table.rows["path"].notna().all()), any(table.rows["captions"])
    computed, official, arrays, components, left_out, vectors, text = {}, [], {}, {}, {}, None, None
    for name, settings in config.items():
        settings = {key: value for key, value in (settings or {}).items() if value is not None}
        if (pca := settings.pop("pca", None)) is not None:
            if name in UNPOOLED:
                raise VimemError(f"features.{name}.pca: {name} has a fork of its own, and takes no PCA")
            components[name] = pca

        if name in ("captions", "text") and not has_captions:
            left_out[name] = "the data set has no captions"
        elif name == "captions":
            vectors = settings.get("vectors", DEFAULT_VECTORS)
        elif name == "text":
            text = Text(**settings)
        elif "file" in settings and not feature_class(name):
            arrays[name] = Path(settings["file"]).expanduser()
            ClipArrays(arrays[name]).keys_of(list(table.rows["file"]))
        elif has_videos and feature_class(name) and (name != "c3d" or "weights" in settings):
            computed[name] = build_feature(name, settings)
        elif name in table.official and (name == "c3d" or not has_videos):
            official.append(name)
        elif not has_videos:
            left_out[name] = "the data set has no videos, and no official files for it"
        elif name == "c3d":
            left_out[name] = "the data set has no C3D files, and features.c3d.weights names no weights"
        else:
            left_out[name] = "it cannot be computed from the video, so new clips would not have it"

    if not has_videos and (finetune or head or not (official or arrays or vectors or text)):
        instead = (
            "fine-tuning needs them"
            if finetune or head
            else "there are no captions or feature files to learn from either"
        )
        raise VimemError(
            f"{table.source}: found none of the clips that it names ({some(table.rows['file'])}), and {instead}"
        )
    tokens = Tokens(finetune["backbone"], finetune["blocks"]) if finetune else None
    plan = Plan(has_videos, computed, tokens, official, arrays, vectors, text, components, left_out)
    if not head:
        return plan
    if not table.rows["score"].between(0, 1).all():
        raise VimemError(f"{table.source}: a model of frames needs scores from 0 to 1")
    return replace(
        plan, head_backbones=tuple(head.backbones), unlabelled=head.unlabelled and Path(head.unlabelled).expanduser()
    )


def build_feature(name: str, settings: dict[str, Any]) -> Feature:
    if name in FEATURES and "head" in settings:  # a head is taken from a model: a shipped one by name, or any file
        donor = read_model_file(settings["head"])
        if "head_backbones" not in donor.description["features"].get(name, {}):
            raise VimemError(f"features.{name}.head: {settings['head']} holds no {name} head")
        return restore_feature(donor, name)
    kind = feature_class(name)
    assert kind is not None
    return kind(**settings)
