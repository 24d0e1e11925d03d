"""Refuse a config that cannot work, before any work is done."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from difflib import get_close_matches
from inspect import Parameter, signature
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_origin

from hydra._internal.utils import _locate
from hydra.errors import HydraException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from pydantic import ConfigDict, TypeAdapter, ValidationError

from vimem.errors import VimemError
from vimem.train.schema import OPTIMISER_SETTINGS, Count, Name, Training

SET_BY_VIMEM = {"save_dir", "log_dir", "version"}  # of a logger's arguments


def check_settings(config: DictConfig, schema: type = Training) -> None:
    """Hydra checks what it merges, but neither ranges nor what is added with a plus."""
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if type(devices := OmegaConf.select(config, "trainer.devices")) is int and devices > 1:
        raise VimemError(
            f"trainer.devices={devices}: one run is too short to gain from several GPUs. Give each GPU its own "
            "trials instead: a sweep with hydra/launcher=submitit_slurm, or a process each with CUDA_VISIBLE_DEVICES."
        )
    _check_section("", settings, *_arguments_of(schema))
    _check_optimiser(settings["model"]["optimiser"])
    _check_combinations(settings)
    for name, given in settings["features"].items():  # these last, as they import torch and Lightning
        _check_feature(name, {key: value for key, value in (given or {}).items() if value is not None})
    for name, given in settings.get("logger", {}).items():
        _check_logger(f"logger.{name}", given)


def unknown_setting(key: str, known: Collection[str]) -> str:
    section, dot, name = key.rpartition(".")
    if close := get_close_matches(name, known, n=1, cutoff=0.7):
        return f"there is no setting {key}; did you mean {section}{dot}{close[0]}?"
    return f"there is no setting {key}; {section or 'the top level'} takes {', '.join(sorted(known))}."


def _check_value(key: str, value: Any, annotation: Any) -> None:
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
    if not (model["kernel"] or model["hidden"]):
        raise VimemError("model.kernel=false: it must be true when there are no model.hidden layers")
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


def _check_feature(name: str, given: dict[str, Any]) -> None:
    from vimem.data.official import OFFICIAL_LENGTHS
    from vimem.features.catalogue import FEATURES

    if name not in (known := {*FEATURES, *OFFICIAL_LENGTHS, "captions"}):
        raise VimemError(unknown_setting(f"features.{name}", known))
    types = {"vectors": Name} if name == "captions" else _arguments_of(FEATURES[name])[0] if name in FEATURES else {}
    types.pop("digest", None)  # computed from the weights
    types |= {key: Name for key in ("head", "weights") if key in types}  # a config names their files
    _check_section(f"features.{name}", given, types | {"pca": Count}, types.keys() & {"head"})


def _check_logger(key: str, given: dict[str, Any]) -> None:
    from lightning.pytorch.loggers import Logger, TensorBoardLogger
    from torch.utils.tensorboard import SummaryWriter

    if "_target_" not in given:
        raise VimemError(f"{key} is no logger: it needs a _target_, such as lightning.pytorch.loggers.CSVLogger")
    if taken := given.keys() & SET_BY_VIMEM:
        raise VimemError(f"{key}.{min(taken)} is set by vimem, which keeps each logger's files in the run's folder")
    try:
        target = _locate(str(given["_target_"]))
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
    except (ImportError, HydraException) as error:
        raise VimemError(f"{key}: {given['_target_']} cannot be set up: {error.__cause__ or error}") from error
