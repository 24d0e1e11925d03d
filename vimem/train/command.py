"""Run a job under Hydra. A mistake prints one message before any folder is made, and a failed trial loses no others."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from hydra import initialize_config_dir
from hydra._internal.hydra import Hydra
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError, as_command
from vimem.imports import collector_paused
from vimem.packaged import CONF
from vimem.train import find_current
from vimem.train.config import Trial, checked_trials
from vimem.train.folder import ERROR_FILE, HYDRA_FOLDER, locked, removed_if_unused, save_hydra_configs
from vimem.train.overrides import (
    check_single_run,
    hydra_errors_explained,
    parse,
    quoted,
    tidied,
    trials_of,
)

log = logging.getLogger(__name__)

WORST_SCORE = -1.0  # what a search is told of a trial that failed

Job = Callable[[DictConfig], float]


@dataclass(frozen=True)
class Command:
    config_name: str
    schema: type
    job: Job
    prepare_sweep: Callable[[Path, list[Trial], bool], None]  # given the folder, a trial per data set, and `resume`


def run_command(command: Command) -> None:
    """Stands in for hydra.main, which makes a run's folder and writes to it before anything can be checked."""
    parser, args = _read_arguments()
    conf, name = str(Path(args.config_path or CONF).expanduser().absolute()), args.config_name or command.config_name
    try:
        if args.help or args.hydra_help or args.cfg or args.info or args.shell_completion:
            _describe(parser, args, conf, name)
            return
        overrides = args.overrides
        if args.config_dir:
            more = Path(args.config_dir).expanduser().resolve(strict=True)
            overrides = [f"hydra.searchpath=[{quoted(f'file://{more}')}]", *overrides]
        with initialize_config_dir(conf, name, version_base="1.3"), hydra_errors_explained():
            _launch(replace(command, config_name=name), overrides, args.multirun)
    except (Exception, KeyboardInterrupt):
        with as_command():  # not around the block, as each job enters its own, on whatever machine it runs
            raise


def _read_arguments() -> tuple[ArgumentParser, Namespace]:
    # Python 3.14 began to check that help texts are strings, and one of Hydra 1.3's is not.
    with patch.object(ArgumentParser, "_check_help", create=True):
        parser = get_args_parser()
    args = parser.parse_intermixed_args()
    if args.experimental_rerun or (args.resolve and not (args.cfg or args.help)):
        parser.error("--resolve goes with --cfg, and resume=FOLDER takes the place of --experimental-rerun")
    args.overrides = list(map(tidied, args.overrides))
    return parser, args


def _describe(parser: ArgumentParser, args: Namespace, conf: str, name: str) -> None:
    """Leave --help, --cfg and the like to Hydra, but for its errors and its printing."""
    setbase("1.3")
    args.config_path = None
    for action in parser._actions if args.hydra_help else []:
        action.help = str(action.help)
    with as_command(), hydra_errors_explained(), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            with redirect_stdout(text := StringIO()):
                _run_hydra(args, parser, run_command, conf, name)  # which needs a function, and does not call it
        finally:
            print(text.getvalue(), end="", flush=True)


def _launch(command: Command, overrides: list[str], multirun: bool) -> None:
    hydra = GlobalHydra.instance().hydra
    assert hydra is not None
    parsed = parse(overrides, hydra.config_loader)
    config = hydra.config_loader.load_configuration(command.config_name, overrides, RunMode.MULTIRUN)
    if multirun or config.hydra.mode == RunMode.MULTIRUN:
        _sweep(hydra, command, config, overrides)
        return
    check_single_run(parsed)
    with collector_paused():  # the checks import torch and Lightning
        checked_trials([config], command.schema, hydra.config_loader, sweep=False)
    folder = output_folder(config, "run", overrides)
    with removed_if_unused(folder):
        hydra.run(command.config_name, partial(_single_run, command.job), [*overrides, _pinned("run", folder)])


def _sweep(hydra: Hydra, command: Command, config: DictConfig, overrides: list[str]) -> None:
    loader, sweeper = hydra.config_loader, config.hydra.sweeper
    swept = parse([*(f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()), *overrides], loader)
    grid = sweeper._target_.endswith("BasicSweeper")
    configs = (loader.load_configuration(command.config_name, trial, RunMode.RUN) for trial in trials_of(swept, grid))
    trials = checked_trials(configs, command.schema, loader, sweep=True)
    folder = output_folder(config, "sweep", overrides)
    data_sets = {str([one.data, one.task, one.features]): (one, its_overrides) for one, its_overrides in trials}
    if "Slurm" in config.hydra.launcher._target_:  # its nodes may have files and GPUs that this machine lacks
        data_sets = {}
    with locked(folder):
        logging.disable(logging.WARNING)  # each trial gives its data's warnings
        try:
            command.prepare_sweep(folder, list(data_sets.values()), config.resume)
        finally:
            logging.disable(logging.NOTSET)
        pinned = [*overrides, "hydra.mode=MULTIRUN", _pinned("sweep", folder)]
        hydra.multirun(command.config_name, partial(_trial, command.job), pinned)
    if failures := [path for path in find_current(folder, ERROR_FILE) if path.with_name(HYDRA_FOLDER).exists()]:
        for path in failures:
            print(f"error in {path.parent}: {path.read_text(encoding='utf-8').strip()}", file=sys.stderr)
        sys.exit(1)


def output_folder(config: DictConfig, kind: str, overrides: list[str]) -> Path:
    """The folder of a "run" or of a "sweep"."""
    named = config.hydra[kind].dir
    if not named:
        raise VimemError(f"hydra.{kind}.dir is empty")
    folder, resume = Path(named).expanduser(), config.resume
    if isinstance(resume, str):
        if kind == "sweep":
            raise VimemError(f"to resume a sweep, repeat its command with hydra.sweep.dir={resume} and resume=true")
        resumed = Path(resume).expanduser()
        if any(item.startswith("hydra.run.dir=") for item in overrides) and resumed.resolve() != folder.resolve():
            raise VimemError(f"a resumed run stays in its folder, {resume}; leave out hydra.run.dir={named}")
        return resumed
    if resume and "${now:" in OmegaConf.to_yaml(config.hydra[kind]):
        raise VimemError(f"resume=true needs the folder to go on with, as hydra.{kind}.dir=FOLDER")
    return folder


def _pinned(kind: str, folder: Path) -> str:
    return f"hydra.{kind}.dir=" + quoted(str(folder).replace("${", r"\${"))


def _single_run(job: Job, config: DictConfig) -> float:
    with as_command():
        return job(config)


def _trial(job: Job, config: DictConfig) -> float:
    context = HydraConfig.get()
    folder = Path(context.runtime.output_dir)
    with as_command():
        (folder / ERROR_FILE).unlink(missing_ok=True)
        try:
            return job(config)
        except Exception as error:
            log.error("Trial %s failed: %s", context.job.num, error, exc_info=not isinstance(error, VimemError))
            save_hydra_configs(folder, config)
            (folder / ERROR_FILE).write_text(f"{error}\n", encoding="utf-8")
            return WORST_SCORE
