"""Refuse a config that cannot work, before any work is done."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from difflib import get_close_matches
from inspect import Parameter, signature
from tempfile import TemporaryDirectory
from types import MethodType
from typing import TYPE_CHECKING, Any, get_args, get_origin

from hydra._internal.utils import _locate as locate  # the public get_object logs its errors as well as raising them
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from pydantic import ConfigDict, TypeAdapter, ValidationError

from vimem.errors import VimemError
from vimem.plugins import import_plugins
from vimem.train.schema import OPTIMISER_SETTINGS, Count, Name, Training

if TYPE_CHECKING:
    import torch

SET_BY_VIMEM = {"save_dir", "log_dir", "version"}  # of a logger's arguments


def check_settings(config: DictConfig, schema: type = Training) -> None:
    """Hydra checks what it merges, but neither ranges nor what is added with a plus."""
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    _check_section("", settings, *_arguments_of(schema))
    if "_target_" not in settings["model"]["optimiser"]:
        _check_optimiser(settings["model"]["optimiser"])
    _check_combinations(settings)
    import_plugins(settings.get("plugins", []))
    for name, given in settings["features"].items():  # these last, as they import torch and Lightning
        check_feature(name, {key: value for key, value in (given or {}).items() if value is not None})
    if schema is Training:  # an extraction uses none of these
        for name, given in settings.get("logger", {}).items():
            _check_logger(f"logger.{name}", given)
        _check_targets(settings)


def check_devices(config: DictConfig, device: "torch.device") -> None:
    import torch

    if device.type == "cuda" and process_count(config) > (count := torch.cuda.device_count()):
        raise VimemError(f"trainer.devices={config.trainer.devices}, but PyTorch finds {count} CUDA devices")


def process_count(config: DictConfig) -> int:
    """On each node."""
    return 1 if config.trainer.devices == "auto" else config.trainer.devices


def unknown_setting(key: str, known: Collection[str]) -> str:
    section, dot, name = key.rpartition(".")
    if close := get_close_matches(name, known, n=1, cutoff=0.7):
        return f"there is no setting {key}; did you mean {section}{dot}{close[0]}?"
    return f"there is no setting {key}; {section or 'the top level'} takes {', '.join(sorted(known))}."


def _check_value(key: str, value: Any, annotation: Any) -> None:
    if value is not None and len(choices := get_args(annotation)) == 2 and is_dataclass(choices[0]):
        annotation = choices[0]  # a section that may be null
    if is_dataclass(annotation) or get_origin(annotation) is dict:
        if not isinstance(value, dict):
            raise VimemError(f"{key}={value}: it must be a section of settings, written as {key}.NAME=VALUE")
        if isinstance(annotation, type):
            _check_section(key, value, *_arguments_of(annotation))
        else:
            _check_section(key, value, dict.fromkeys(value, get_args(annotation)[1]))
        return
    try:  # as JSON, where a list serves for a tuple but "1" is no number
        adapter = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
        adapter.validate_json(json.dumps(value), strict=True)
    except ValidationError as error:
        wanted = " or ".join(dict.fromkeys(cause["msg"] for cause in error.errors()))
        wanted = wanted.replace(" or Input should be", " or").replace("Input should", "it must")
        wanted = wanted.replace("a valid array", "a list").replace("an object", "a section of settings")
        shown = json.dumps(value, ensure_ascii=False)
        raise VimemError(f"{key} is empty" if value == "" else f"{key}={shown}: {wanted}") from None


def _check_section(key: str, given: Mapping[str, Any], types: dict[str, Any], required: Collection[str] = ()) -> None:
    prefix = f"{key}." if key else ""
    for name, value in given.items():
        if name not in types:
            raise VimemError(unknown_setting(f"{prefix}{name}", types))
        _check_value(prefix + name, value, types[name])
    if missing := [name for name in required if name not in given]:
        raise VimemError(f"{prefix}{missing[0]} needs a value")


def _arguments_of(function: Callable[..., Any]) -> tuple[dict[str, Any], list[str]]:
    """The type of each named argument, and the names of those without a default."""
    named = [
        argument
        for argument in signature(function).parameters.values()
        if argument.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    ]
    return (
        {
            one.name: Any if one.annotation is one.empty or type(one.annotation) is str else one.annotation
            for one in named
        },
        [one.name for one in named if one.default is one.empty],
    )


def _check_optimiser(given: dict[str, Any]) -> None:
    if (name := str(given.get("name"))) not in OPTIMISER_SETTINGS:
        raise VimemError(f"model.optimiser.name={name}: it must be {' or '.join(OPTIMISER_SETTINGS)}")
    of_others = {key for schema in OPTIMISER_SETTINGS.values() for key in _arguments_of(schema)[0]}
    if foreign := sorted(given.keys() & of_others - _arguments_of(OPTIMISER_SETTINGS[name])[0].keys()):
        raise VimemError(
            f"{name} takes no {foreign[0]}; leave it out, or remove it with '~model.optimiser.{foreign[0]}'"
        )
    _check_value("model.optimiser", given, OPTIMISER_SETTINGS[name])
    if (given.get("nesterov") or given.get("dampening")) and not given.get("momentum"):
        raise VimemError("model.optimiser.nesterov and model.optimiser.dampening need a model.optimiser.momentum")
    if given.get("nesterov") and given.get("dampening"):
        raise VimemError("model.optimiser.nesterov does not go with model.optimiser.dampening")


def _check_combinations(settings: dict[str, Any]) -> None:
    data, model, trainer = settings["data"], settings["model"], settings["trainer"]
    if not (model["kernel"] or model["hidden"] or model["finetune"]):
        raise VimemError("model.kernel=false: it must be true when there are no model.hidden layers")
    if model["hidden"] and model["finetune"]:
        raise VimemError(
            "model.hidden: the fine-tuned backbone takes the place of the dense layers, so it must be null"
        )
    if head := model.get("frame_head"):
        if unknown := set(head["backbones"]) - {"clip", "siglip", "dinov2"}:
            raise VimemError(f"model.frame_head.backbones: {min(unknown)} is not clip, siglip or dinov2")
        if model["hidden"] or not model["kernel"] or list(settings["features"]) != ["sequence"]:
            raise VimemError("model.frame_head takes no other features or layers: use it through experiment=frames")
        if settings["task"]["name"] == "both":
            raise VimemError("task=both: a model of frames has one task")
        if model["finetune"] and model["finetune"]["backbone"] != head["backbones"][0]:
            raise VimemError("model.finetune.backbone must be the first of model.frame_head.backbones")
    for name in ("devices", "num_nodes"):
        if trainer.get(name, 1) not in (1, "auto") and not model["finetune"]:
            raise VimemError(
                f"trainer.{name}={trainer[name]} is for experiment=finetune: any other run is too short to gain from "
                "several GPUs. Give each GPU its own trials instead: a sweep with hydra/launcher=submitit_slurm, or a "
                "process each with CUDA_VISIBLE_DEVICES."
            )
    for name in ("labels", "captions"):
        if data["name"] == "csv" and data.get(name):
            raise VimemError(
                f"data.{name} is for data=mediaeval. With data=csv, the labels and captions are columns of one table: "
                "name it with data.root=FILE."
            )
    for name in ("min_epochs", "check_val_every_n_epoch"):
        if (trainer.get(name) or 0) > trainer["max_epochs"]:
            raise VimemError(f"trainer.{name}={trainer[name]}: it must not exceed trainer.max_epochs")
    if trainer.get("gradient_clip_algorithm") and not trainer.get("gradient_clip_val"):
        raise VimemError("trainer.gradient_clip_algorithm has no effect without +trainer.gradient_clip_val")
    if settings.get("shard", 0) >= settings.get("shards", 1):
        raise VimemError(f"shard={settings['shard']}: it must be less than shards={settings['shards']}")


def check_feature(name: str, given: dict[str, Any]) -> None:
    from torch.nn import ModuleDict

    from vimem.data.official import OFFICIAL_LENGTHS
    from vimem.features.base import PLUGINS
    from vimem.features.catalogue import FEATURES, RESERVED, feature_class
    from vimem.features.text import Text

    key, kind = f"features.{name}", Text if name == "text" else feature_class(name)
    is_own = name in PLUGINS or "file" in given
    if is_own and (name in RESERVED or hasattr(ModuleDict(), name) or not re.fullmatch(r"\w+", name)):
        raise VimemError(
            f"{key}: a feature of your own needs another name, of letters, digits and _, such as my_feature"
        )
    if not is_own and name not in (known := {*FEATURES, *PLUGINS, *OFFICIAL_LENGTHS, "captions", "text"}):
        advice = (
            f" For one of your own, add +{key}.file=FILE.npz, or name the code of its class with plugins=[FILE.py]."
        )
        raise VimemError(unknown_setting(key, known) + advice)
    types, required = _arguments_of(MethodType(kind.__init__, kind)) if kind else ({"file": Name} if is_own else {}, [])
    if not is_own:
        types.pop("digest", None)  # computed from the weights
        types |= {one: Name for one in ("head", "weights") if one in types}  # a config names their files
        types, required = types | ({"vectors": Name} if name == "captions" else {}), list(types.keys() & {"head"})
    _check_section(key, given, types | {"pca": Count}, required)


def _check_targets(settings: dict[str, Any]) -> None:
    """Build each once, and try the loss, as nothing else can tell whether they take their settings."""
    import torch
    from lightning import Callback

    from vimem.train.optimisation import build_loss, build_optimiser, build_scheduler, weighted_loss

    model, scores = settings["model"], torch.linspace(-1, 1, 8, requires_grad=True)
    with _building("model.loss", model["loss"]):
        if not weighted_loss(build_loss(model["loss"]), scores, scores.detach().cos(), torch.ones(8)).requires_grad:
            raise VimemError("model.loss has no gradient in the scores, so nothing would be learnt")
    if "_target_" in model["optimiser"] or model["scheduler"]:
        with _building("model.optimiser", {"_target_": model["optimiser"].get("name")} | model["optimiser"]):
            optimiser = build_optimiser(model["optimiser"], [torch.zeros(2, 2, requires_grad=True)])
            if not isinstance(optimiser, torch.optim.Optimizer):
                raise TypeError("it must be a torch.optim.Optimizer")
    if model["scheduler"]:
        with _building("model.scheduler", model["scheduler"]):
            if build_scheduler(model["scheduler"], optimiser, 100, "")["interval"] not in ("step", "epoch"):
                raise ValueError("its interval must be step or epoch")
    for name, given in settings.get("callbacks", {}).items():
        with _building(f"callbacks.{name}", given):
            if not isinstance(instantiate(given), Callback):
                raise TypeError("it must be a Lightning callback")


@contextmanager
def _building(key: str, given: dict[str, Any]) -> Iterator[None]:
    if "_target_" not in given:
        raise VimemError(f"{key} needs a _target_: the full name of a class or a function")
    try:
        yield
    except VimemError:
        raise
    except Exception as error:  # the user's code can fail in any way
        cause = " ".join(str(error.__cause__ or error).split())
        if extra := re.search(r"unexpected keyword argument '(\w+)'", cause):
            cause += f"; leave it out, or remove it with '~{key}.{extra[1]}'"
        raise VimemError(f"{key}: {given['_target_']} cannot be set up: {cause}") from error


def _check_logger(key: str, given: dict[str, Any]) -> None:
    from lightning.pytorch.loggers import Logger, TensorBoardLogger
    from torch.utils.tensorboard import SummaryWriter

    if taken := given.keys() & SET_BY_VIMEM:
        raise VimemError(f"{key}.{min(taken)} is set by vimem, which keeps each logger's files in the run's folder")
    with _building(key, given):
        target = locate(str(given["_target_"]))
        if not (isinstance(target, type) and issubclass(target, Logger)):
            raise VimemError(f"{key}._target_={given['_target_']}: it must be a Lightning logger")
        types = _arguments_of(target)[0]
        if issubclass(target, TensorBoardLogger):  # which passes the rest on
            types = _arguments_of(SummaryWriter)[0] | types
        elif any(argument.kind is Parameter.VAR_KEYWORD for argument in signature(target).parameters.values()):
            types = dict.fromkeys(given, Any) | types
        types = {name: annotation for name, annotation in types.items() if name not in SET_BY_VIMEM}
        _check_section(key, given, types | {"_target_": str})
        with TemporaryDirectory() as folder:
            instantiate(given, save_dir=folder, version="check")
