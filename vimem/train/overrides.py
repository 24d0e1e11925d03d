"""Read the command line's overrides, and refuse those that Hydra would misread or that would change nothing."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from itertools import product
from math import nextafter
from pathlib import Path
from typing import Any, cast

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from vimem.errors import VimemError
from vimem.train.schema import PATH_KEY
from vimem.train.settings import unknown_setting

LIST_GROUPS = ("logger", "hydra/callbacks")
OPEN_SECTIONS = (
    "trainer",
    "model.loss",
    "model.optimiser",
    "model.scheduler",
    "features",
    "logger",
    "callbacks",
)  # conf/ lists only some of their keys
EXTRAS = {"optuna": "search", "submitit_slurm": "slurm", "submitit_local": "slurm"}  # which bring these plugins
DENSE_ONLY = re.compile(r"model\.(dropout|masking)\b")
NETWORK_ONLY = re.compile(r"model\.(batch_size|loss|optimiser|scheduler)\b|callbacks\b")


def key_in(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.double).with_quotes()


def tidied(override: str) -> str:
    """Hydra's grammar refuses a ~ in a path, and would read the folder 2019_01 as the number 201901.

    Nor need a user know whether conf/ already has a `_target_` in a section, and so whether to write a plus.
    """
    key, _, value = override.partition("=")
    if key.endswith("._target_") and not key.startswith("~"):
        return f"++{key_in(key)}={value}"
    if not (value and PATH_KEY.fullmatch(key_in(key))) or value[0] in "'\"":
        return override
    paths = [quoted(path) if re.fullmatch(r".*~.*|[-+.]?\d[-+._\deE]*", path) else path for path in value.split(",")]
    return f"{key}={','.join(paths)}"


def parse(overrides: Sequence[str], loader: ConfigLoader) -> list[Override]:
    try:
        parsed = OverridesParser.create(loader).parse_overrides(list(overrides))
    except OverrideParseException as error:
        key, equals, value = error.override.partition("=")
        if not equals:
            example = _as_text("data.root", "my clips")
            raise VimemError(f"{key}: a setting is written key=value. Quote a path with spaces: {example}") from None
        if not re.fullmatch(r"[+~]{0,2}[\w./@-]+", key, re.ASCII):
            raise VimemError(f"there is no setting {key}") from None
        raise VimemError(
            f"{error.override} is not in Hydra's override syntax. If the value is a path or other text, quote it for "
            f"both the shell and Hydra: {_as_text(key, value)}"
        ) from None
    for override in parsed:
        for value in getattr(override.value(), "list", [override.value()]):  # each choice, in a sweep
            _check_shape(override, value.text if isinstance(value, QuotedString) else value, loader)
    return parsed


def _check_shape(override: Override, value: Any, loader: ConfigLoader) -> None:
    key, line = override.key_or_group, str(override.input_line)
    if isinstance(value, list) and key not in LIST_GROUPS and loader.get_group_options(key):
        raise VimemError(f"{line}: a run takes one {key}. For a run with each, add -m and drop the brackets.")
    if isinstance(value, list) and PATH_KEY.fullmatch(key):
        example = _as_text(key, line.partition("=")[2])
        raise VimemError(f"{key} takes one path, not a list. Quote a name with brackets: {example}")
    if isinstance(value, str) and PATH_KEY.fullmatch(key):
        try:
            Path(value).expanduser()
        except RuntimeError:
            raise VimemError(
                f"{key}={value}: there is no such home folder. For a name with ~, write ./{value}"
            ) from None


def check_single_run(overrides: Sequence[Override]) -> None:
    for override in overrides:
        if override.is_sweep_override():
            key, _, value = str(override.input_line).partition("=")
            raise VimemError(
                f"{override.input_line} gives several values. Add -m for a run with each, write a list as "
                f"'{key}=[a,b]', or quote text with a comma: {_as_text(key, value)}"
            )


def trials_of(overrides: Sequence[Override], grid: bool) -> list[list[str]]:
    """Each trial of a grid; or, for a search, a few trials that show every choice and both ends of every interval."""
    choices = {override.get_key_element(): _choices(override) for override in overrides}.values()
    if grid:
        if intervals := [override.input_line for override in overrides if override.is_interval_sweep()]:
            raise VimemError(f"{intervals[0]}: an interval needs search=optuna; for a grid, list the values")
        return [list(trial) for trial in product(*choices)]
    return [[some[number % len(some)] for some in choices] for number in range(max(map(len, choices), default=1))]


def _choices(override: Override) -> list[str]:
    key, value = override.get_key_element(), override.value()
    if isinstance(value, IntervalSweep):  # whose end is included only if it is of whole numbers
        start, end = cast("tuple[float, float]", (value.start, value.end))
        return [f"{key}={start}", f"{key}={end if isinstance(end, int) else nextafter(end, start)}"]
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if choices := [f"{key}={choice}" for choice in override.sweep_string_iterator()]:
        return choices
    raise VimemError(f"{override.input_line} gives no values")


def without_effect(config: DictConfig, overrides: Sequence[Override], sweep: bool) -> dict[str, str]:
    """Why an override would not do what it says, by its key. The config still has its `hydra` section."""
    keys, reasons = [override.key_or_group for override in overrides], {}
    for key, override in zip(keys, overrides, strict=True):
        section, _, name = key.rpartition(".")
        schema = OmegaConf.get_type(OmegaConf.select(config, section)) if section.startswith("hydra") else None
        if is_dataclass(schema) and name not in (known := [field.name for field in fields(schema)]):
            raise VimemError(unknown_setting(key, known))
        if type(override.value()) is int and type(OmegaConf.select(config, key)) is bool:  # OmegaConf took it for one
            raise VimemError(f"{override.input_line}: it must be true or false")

        if not config.model.hidden and (
            DENSE_ONLY.match(key) or (NETWORK_ONLY.match(key) and not config.model.finetune)
        ):
            reasons[key] = "there are no model.hidden layers to train"
        elif key == "model.optimiser.name" and "_target_" in config.model.optimiser:
            reasons[key] = "model.optimiser._target_ takes its place"
        elif key == "data.val_fraction" and (config.data.folds or 1) > 1:
            reasons[key] = "with data.folds, each clip is held out once"
        elif section == "features" and override.input_line == f"{key}=null":
            reasons[key] = f"to leave a feature out, write '~{key}'"
        elif sweep and key == "hydra.run.dir" and "hydra.sweep.dir" not in keys:
            reasons[key] = "a sweep's folder is hydra.sweep.dir"
        elif not sweep and key == "hydra.sweep.dir" and "hydra.run.dir" not in keys:
            reasons[key] = "without -m, the run's folder is hydra.run.dir"
        elif not sweep and re.match(r"hydra[./](launcher|sweeper)", key):
            reasons[key] = "Hydra uses it only in a sweep, so add -m"
    return reasons


@contextmanager
def hydra_errors_explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise VimemError(_explanation(error)) from error


def _explanation(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and name in EXTRAS:
            return f"{group}={name} needs the `{EXTRAS[name]}` extra: pip install '.[{EXTRAS[name]}]'"
        return f"there is no {group}={name}; choose from {', '.join(error.options)}"
    cause: Any = error.__context__ if isinstance(error, HydraException) else error
    if not isinstance(cause, OmegaConfBaseException):
        return " ".join(str(error).split("Config search path:")[0].split())
    key = str(cause.full_key)
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and isinstance(cause.parent_node, DictConfig):
        message = unknown_setting(key, list(map(str, cause.parent_node)))
        return message + " To add another, put a + before it." * key.startswith(OPEN_SECTIONS)
    reason = str(cause).splitlines()[0]
    if (override := str(error).removeprefix("Error merging override ")) != str(error):
        return f"{override}: {reason}"
    return f"{key}: {reason}" if cause.full_key else reason


def _as_text(key: str, value: str) -> str:
    return shlex.quote(f"{key}={quoted(value)}")
