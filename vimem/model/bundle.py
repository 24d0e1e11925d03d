"""Everything that scores a clip, and how it maps to and from the model file."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vimem.backbones.own_weights import weights_of_model
from vimem.backbones.published import PUBLISHED
from vimem.cache import Arrays
from vimem.errors import VimemError
from vimem.features.base import PLUGINS, Feature
from vimem.features.captions import Vocabulary
from vimem.features.catalogue import FEATURES
from vimem.features.finetune import FINETUNE, FineTuned
from vimem.features.head import Head
from vimem.features.saliency import Saliency
from vimem.features.screening import SCREENING, Screening
from vimem.features.text import Text
from vimem.model.architecture import UNPOOLED
from vimem.model.familiarity import Familiarity
from vimem.model.file import ModelFile, write_model_file
from vimem.model.inputs import Inputs, gather, with_captions
from vimem.model.net import ViMemNet
from vimem.paths import without_paths
from vimem.shortcuts import EXACT, Shortcuts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class About:
    name: str
    task: str
    meaning: str  # in plain words, what a score is and what the model learnt from
    close_gap: float  # held-out pairs closer than this came out in the right order less than 70% of the time
    generated: bool = False
    used_other_task: bool = False
    config: dict[str, Any] = field(default_factory=dict)
    reference: str = ""  # what a percentile is of
    reference_scores: list[float] = field(default_factory=list)  # evenly spaced quantiles of that
    blurred_score: float = 0.0  # the most that a heavily blurred frame gets, from a model that screens its frames
    one_caption_widening: float = 1.0  # of the interval, for a model of captions alone


@dataclass(frozen=True, eq=False)
class Bundle:
    net: ViMemNet
    features: dict[str, Feature]  # computed from the video
    saliency: Saliency | None  # shows where people look, in any model that reads the video
    about: About
    from_files: dict[str, str] = field(default_factory=dict)  # "official" or "arrays", by feature
    vocabulary: Vocabulary | None = None
    text: Text | None = None
    familiarity: Familiarity | None = None
    shortcuts: Shortcuts = EXACT

    def inputs(self, clips: Sequence[Arrays], captions: Sequence[tuple[str, ...]]) -> Inputs:
        """The network's rows for clips that each have (W, ...) arrays; a clip may lack its optional ones."""
        architecture, device = self.net.architecture, self.net.margins.device
        given = {name: architecture.shape_of(name) for name in self.from_files}
        optional = architecture.lacking(architecture.variants - 1)
        inputs, clip_of_row = gather(clips, self.features, given, optional)
        inputs = with_captions(inputs, self.vocabulary, captions, clip_of_row)
        if self.text:
            inputs = inputs.with_optional("text", self.text(captions, device)[0][clip_of_row])
        for name in architecture.widths.keys() - UNPOOLED:
            value, shape = inputs.values[name], architecture.shape_of(name)
            if not value.numel():  # no clip has it, so its encoder was not loaded
                inputs.values[name] = value.new_zeros(len(value), *shape)
            elif value.shape[1:] != shape:
                raise VimemError(
                    f"the feature {name} has the shape {tuple(value.shape[1:])}, and had {shape} in training"
                )
        return inputs.to(device)

    def save(self, path: Path) -> None:
        arrays = {f"net.{name}": tensor.cpu().numpy() for name, tensor in self.net.state_dict().items()}
        definitions: dict[str, dict[str, Any]] = {name: {"source": source} for name, source in self.from_files.items()}
        if self.vocabulary:
            definitions["captions"] = {"source": "captions"}
            arrays["words"] = np.frombuffer("\n".join(self.vocabulary.words).encode(), np.uint8)
        if self.text:
            definitions["text"] = {"source": "captions", "settings": asdict(self.text)}
        computed = self.features | ({"saliency": self.saliency} if self.saliency else {})
        for name, feature in computed.items():
            settings = feature.settings()
            definitions[name] = {"source": "video", "settings": settings}
            if feature.plugin_key != "":
                kind = type(feature)
                definitions[name]["plugin"] = {
                    "module": kind.__module__,
                    "class": kind.__name__,
                    "code": kind.plugin_key,
                }
                continue
            if settings.get("weights"):  # found again by its digest
                settings["weights"] = Path(settings["weights"]).name
            if head := settings.pop("head", None):
                definitions[name]["head_backbones"] = head.backbones
                arrays |= {f"{name}.{key}": array for key, array in head.arrays.items()}
        used = [name for feature in computed.values() for name in feature.backbones]
        used += [name for one in definitions.values() for name in one.get("settings", {}).get("encoders", ())]
        # A repository that the user named has its revision in its feature's settings.
        backbones = {name: asdict(PUBLISHED[name]) for name in used if name in PUBLISHED}
        description = {"about": without_paths(asdict(self.about)), "architecture": asdict(self.net.architecture)}
        description["shortcuts"] = asdict(self.shortcuts)
        if known := self.familiarity:
            description["familiarity"] = {"feature": known.feature, "limit": known.limit}
            arrays["familiarity.references"] = known.references
        write_model_file(path, description | {"features": definitions, "backbones": backbones}, arrays)

    @classmethod
    def restore(cls, file: ModelFile) -> "Bundle":
        description, definitions = file.description, file.description["features"]
        for name, backbone in description["backbones"].items():
            if name not in PUBLISHED or PUBLISHED[name].revision != backbone["revision"]:
                raise _too_new(file, f"a revision of {name}")
        computed = {name: restore_feature(file, name) for name, one in definitions.items() if one["source"] == "video"}
        with torch.random.fork_rng(devices=[]):  # layers draw their first weights, which is not the caller's business
            net = ViMemNet(file.architecture)
        net.load_state_dict({key: torch.from_numpy(array) for key, array in _part(file, "net").items()}, assign=True)
        return cls(
            net.eval().requires_grad_(False),
            {name: computed[name] for name in file.features_from("video")},
            computed.get("saliency"),
            About(**description["about"]),
            {name: definitions[name]["source"] for name in file.features_from("official", "arrays")},
            Vocabulary(file.arrays["words"].tobytes().decode().split("\n")) if "words" in file.arrays else None,
            _built(file, "text", Text, definitions["text"]["settings"]) if "text" in definitions else None,
            Familiarity(**known, **_part(file, "familiarity")) if (known := description.get("familiarity")) else None,  # type: ignore[arg-type]
            _built(file, "the shortcuts", Shortcuts, description.get("shortcuts", {})),
        )


def restore_feature(file: ModelFile, name: str) -> Any:
    definition = file.description["features"][name]
    settings = dict(definition["settings"])
    if plugin := definition.get("plugin"):
        return _plugin(file, name, plugin, settings)
    if "head_backbones" in definition:
        settings["head"] = Head(tuple(definition["head_backbones"]), _part(file, name))
    if settings.get("weights"):
        settings["weights"] = weights_of_model(file.path, settings["weights"], settings["digest"])
    return _built(file, name, (FEATURES | {FINETUNE: FineTuned, SCREENING: Screening}).get(name), settings)


def _plugin(file: ModelFile, name: str, plugin: dict[str, Any], settings: dict[str, Any]) -> Feature:
    """The class must have been defined already. What the file says of it only goes into the advice."""
    if name not in PLUGINS:
        raise VimemError(
            f"{file.path} was trained with the feature {name!r}, which is the class {plugin['class']!r} of the module "
            f"{plugin['module']!r}. A model file imports nothing: name that code with --plugin FILE.py or "
            "--plugin MODULE, or in Python import it first."
        )
    if plugin["code"] and plugin["code"] != PLUGINS[name].plugin_key:
        log.warning("The code of %s has changed since %s was trained. It must give the same numbers.", name, file.path)
    try:
        return PLUGINS[name](**settings)
    except TypeError as error:
        raise VimemError(f"{file.path} was trained with settings of {name} that it no longer takes: {error}") from error


def _built(file: ModelFile, what: str, kind: Any, settings: dict[str, Any]) -> Any:
    if kind is None or not settings.keys() <= signature(kind.__init__).parameters.keys():
        raise _too_new(file, f"a version of {what}")
    return kind(**settings)


def _too_new(file: ModelFile, what: str) -> VimemError:
    return VimemError(f"{file.path} needs {what} that this release does not know: upgrade vimem")


def _part(file: ModelFile, name: str) -> Arrays:
    return {key.removeprefix(f"{name}."): array for key, array in file.arrays.items() if key.startswith(f"{name}.")}
