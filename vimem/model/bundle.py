"""Everything that scores a clip, and how it maps to and from the model file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vimem.cache import Arrays
from vimem.errors import VimemError
from vimem.features.backbones import BACKBONES
from vimem.features.base import Feature
from vimem.features.captions import Vocabulary
from vimem.features.catalogue import FEATURES
from vimem.features.head import Head
from vimem.features.own_weights import weights_of_model
from vimem.features.saliency import Saliency
from vimem.model.file import ModelFile, write_model_file
from vimem.model.inputs import Inputs, gather, with_captions
from vimem.model.net import Architecture, ViMemNet
from vimem.paths import without_paths


@dataclass(frozen=True)
class About:
    name: str
    task: str
    meaning: str  # in plain words, what a score is and what the model learnt from
    close_gap: float  # held-out pairs closer than this came out in the right order less than 70% of the time
    generated: bool = False
    used_other_task: bool = False
    config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Bundle:
    net: ViMemNet
    features: dict[str, Feature]  # computed from the video
    official: list[str]  # read from the data set's own files
    vocabulary: Vocabulary | None
    saliency: Saliency  # shows where people look, whether or not the model reads it
    about: About

    def inputs(self, clips: Sequence[Arrays], captions: Sequence[tuple[str, ...]]) -> Inputs:
        """The network's rows for clips that each have (W, ...) arrays; a clip may lack its optional ones."""
        architecture = self.net.architecture
        official = {name: architecture.widths[name] for name in self.official}
        inputs, clip_of_row = gather(clips, list(self.features), official, architecture.optional)
        return with_captions(inputs, self.vocabulary, captions, clip_of_row).to(self.net.margins.device)

    def save(self, path: Path) -> None:
        arrays = {f"net.{name}": tensor.cpu().numpy() for name, tensor in self.net.state_dict().items()}
        definitions: dict[str, dict[str, Any]] = {name: {"source": "official"} for name in self.official}
        if self.vocabulary:
            definitions["captions"] = {"source": "captions"}
            arrays["words"] = np.frombuffer("\n".join(self.vocabulary.words).encode(), np.uint8)
        computed = self.features | {"saliency": self.saliency}
        for name, feature in computed.items():
            settings = feature.settings()
            if settings.get("weights"):  # found again by its digest
                settings["weights"] = Path(settings["weights"]).name
            definitions[name] = {"source": "video", "version": feature.version, "settings": settings}
            if head := settings.pop("head", None):
                definitions[name]["head_backbones"] = head.backbones
                arrays |= {f"{name}.{key}": array for key, array in head.arrays.items()}
        backbones = {name: asdict(BACKBONES[name]) for feature in computed.values() for name in feature.backbones}
        description = {"about": without_paths(asdict(self.about)), "architecture": asdict(self.net.architecture)}
        write_model_file(path, description | {"features": definitions, "backbones": backbones}, arrays)

    @classmethod
    def restore(cls, file: ModelFile) -> "Bundle":
        path, description, arrays = file.path, file.description, file.arrays

        def part(prefix: str) -> Arrays:
            return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

        for name, backbone in description["backbones"].items():
            if name not in BACKBONES or BACKBONES[name].revision != backbone["revision"]:
                raise VimemError(f"{path} needs a revision of {name} that this release does not know: upgrade vimem")
        computed: dict[str, Any] = {}
        for name, definition in description["features"].items():
            if definition["source"] == "video":
                if name not in FEATURES or FEATURES[name].version != definition["version"]:
                    raise VimemError(f"{path} needs a version of {name} that this release does not know: upgrade vimem")
                settings = dict(definition["settings"])
                if "head_backbones" in definition:
                    settings["head"] = Head(tuple(definition["head_backbones"]), part(f"{name}."))
                if settings.get("weights"):
                    settings["weights"] = weights_of_model(path, settings["weights"], settings["digest"])
                computed[name] = FEATURES[name](**settings)

        with torch.random.fork_rng(devices=[]):  # layers draw their first weights, which is not the caller's business
            net = ViMemNet(Architecture(**description["architecture"]))
        net.load_state_dict({name: torch.from_numpy(array) for name, array in part("net.").items()}, assign=True)
        return cls(
            net.eval().requires_grad_(False),
            {name: computed[name] for name in file.features_from("video")},
            file.features_from("official"),
            Vocabulary(arrays["words"].tobytes().decode().split("\n")) if "words" in arrays else None,
            computed["saliency"],
            About(**description["about"]),
        )
