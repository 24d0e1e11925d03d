"""Run a job under Hydra, so that a mistake prints one message and a failed trial loses no others."""

import logging
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError, as_command
from vimem.packaged import CONF

log = logging.getLogger(__name__)

ERROR_FILE = "error.txt"
WORST_SCORE = -1.0  # what a search is told of a trial that failed


def run_command(job: Callable[[DictConfig], float], config_name: str) -> None:
    OmegaConf.register_new_resolver("run_folder", lambda resume, new: resume if isinstance(resume, str) else new)
    # Python 3.14 began to check that help texts are strings, and one of Hydra 1.3's is not.
    with patch.object(ArgumentParser, "_check_help", create=True):
        hydra.main(str(CONF), config_name, version_base="1.3")(update_wrapper(partial(_trial, job), job))()


def _trial(job: Callable[[DictConfig], float], config: DictConfig) -> float:
    context = HydraConfig.get()
    with as_command():
        if context.mode != RunMode.MULTIRUN:
            return job(config)
        error_file = Path(context.runtime.output_dir) / ERROR_FILE
        error_file.unlink(missing_ok=True)
        try:
            return job(config)
        except Exception as error:
            log.error("Trial %s failed: %s", context.job.num, error, exc_info=not isinstance(error, VimemError))
            error_file.write_text(f"{error}\n", encoding="utf-8")
            return WORST_SCORE


class ReportFailures(Callback):
    """Ends a sweep with status 1 if any trial failed, on whatever machine it ran."""

    def on_multirun_end(self, config: DictConfig, **_: object) -> None:
        if failures := sorted(Path(config.hydra.sweep.dir).glob(f"*/{ERROR_FILE}")):
            for path in failures:
                print(f"error in {path.parent}: {path.read_text(encoding='utf-8').strip()}", file=sys.stderr)
            sys.exit(1)
