"""Compose and check a run's config from Python, without disturbing a caller that uses Hydra itself."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError
from vimem.packaged import CONF
from vimem.train.overrides import (
    hydra_errors_explained,
    key_in,
    parse,
    quoted,
    tidied,
    without_effect,
)
from vimem.train.schema import PATH_KEY, Training
from vimem.train.settings import check_settings

Overrides = str | Sequence[str] | Mapping[str, Any]  # as on the command line, or values by their keys
Trial = tuple[DictConfig, list[str]]  # a config, and the overrides that made it


def checked_config(*overrides: Overrides) -> Trial:
    with composed(*overrides) as (_, trial):
        return trial


@contextmanager
def composed(*overrides: Overrides) -> Iterator[tuple[DictConfig, Trial]]:
    """The config with its `hydra` section, which is Hydra's current one for the block; and the checked trial."""
    lines = [line for some in overrides for line in _as_lines(some)]
    callers = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    try:
        GlobalHydra.instance().clear()
        with initialize_config_dir(str(CONF), "train", version_base="1.3"), hydra_errors_explained():
            loader = GlobalHydra.instance().config_loader()
            parsed = parse(lines, loader)
            config = loader.load_configuration("train", lines, RunMode.MULTIRUN)
            if config.hydra.mode == RunMode.MULTIRUN or any(one.is_sweep_override() for one in parsed):
                raise VimemError(
                    "a sweep or a search needs the command, with -m; in Python, call this once for each run"
                )
            config = loader.load_configuration("train", lines, RunMode.RUN)
            (trial,) = checked_trials([config], Training, loader, sweep=False)
        yield config, trial
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = callers


def checked_trials(configs: Iterable[DictConfig], schema: type, loader: ConfigLoader, sweep: bool) -> list[Trial]:
    checked, unused = [], []
    for config in configs:
        config.hydra.merge_with({"job": {"num": 0, "id": "0"}, "runtime": {"output_dir": "."}})
        HydraConfig.instance().set_config(config)  # with stand-ins, for the settings that refer to Hydra's own
        settings = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        check_settings(settings, schema)
        given: Any = OmegaConf.to_container(config.hydra.overrides)
        unused.append(without_effect(config, parse(given["task"] + given["hydra"], loader), sweep))
        checked.append((settings, given["task"]))
    for key, reason in unused[0].items():
        if all(key in reasons for reasons in unused):  # in a sweep, it is enough that one trial uses it
            raise VimemError(f"{key} would have no effect: {reason}")
    return checked


def _as_lines(overrides: Overrides) -> list[str]:
    if isinstance(overrides, Mapping):
        return [tidied(f"{key}={_as_text(value)}") for key, value in overrides.items()]
    lines = []
    for line in [overrides] if isinstance(overrides, str) else overrides:
        key, _, value = line.partition("=")
        is_path = PATH_KEY.fullmatch(key_in(key)) and value not in ("", "null", "true", "false")
        needs_quotes = is_path and value[0] not in "'\"$" and not re.fullmatch(r"[a-zA-Z./][\w./-]*", value, re.ASCII)
        lines.append(tidied(f"{key}={quoted(value)}" if needs_quotes else line))
    return lines


def _as_text(value: Any) -> str:
    """In Hydra's grammar. A class or a function stands for its name, as a `_target_`."""
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value)
        return (
            text
            if re.fullmatch(r"(?!null$|true$|false$|inf$|nan$)[a-z_][\w.]*", text, re.ASCII | re.I)
            else quoted(text)
        )
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_as_text, value))}]"
    if callable(value):
        return quoted(f"{value.__module__}.{value.__qualname__}")
    return json.dumps(value.item() if hasattr(value, "item") else value)
