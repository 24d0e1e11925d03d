"""One training run, from a config to a folder of results."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from vimem.errors import VimemError
from vimem.features.device import choose_device
from vimem.output import check_outputs
from vimem.train import UNFINISHED
from vimem.train.datamodule import ClipDataModule, Loaded
from vimem.train.folder import HYDRA_FOLDER, LOG_FILE, locked, log_file, replacing, save_hydra_configs
from vimem.train.results import RESULTS, fit_and_report
from vimem.train.resume import (
    RECORD_FILE,
    Record,
    check_unchanged,
    loaded_digests,
    new_record,
    read_record,
    resumed_config,
    source_digests,
    write_record,
)
from vimem.train.settings import check_settings
from vimem.train.sources import check_features_used

log = logging.getLogger(__name__)


def train(
    config: DictConfig, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None = None
) -> dict[str, Any]:
    """Train, measure on held-out clips, and write the run's files. Returns what metrics.json holds.

    Until the features are loaded, a failure leaves the folder as it was.
    """
    with locked(folder), log_file(folder) as begin_log:
        if config.resume and (record := read_record(folder)):
            data = open_data(resumed_config(record, folder, config, overrides), [])
            check_unchanged(record, source_digests(data), folder)
            if (folder / "metrics.json").exists() and not (folder / UNFINISHED).exists():
                log.info("%s has already finished", folder)
                return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
            record = _go_on(data, folder, record, kept)
        elif isinstance(config.resume, str):
            raise VimemError(f"{folder} holds no run to resume")
        else:
            data = open_data(config, overrides)
            record = _start(data, folder, overrides, kept)
        write_record(record, folder)
        begin_log()
        metrics = fit_and_report(data, folder, record.overrides)
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        return metrics


def open_data(config: DictConfig, overrides: list[str]) -> ClipDataModule:
    """Make every check that needs no clip to be decoded."""
    check_settings(config)
    device = choose_device(config.trainer.accelerator)
    if "mixed" in str(config.trainer.get("precision")) and device.type == "cpu":  # many CPUs have no 16-bit LSTM
        raise VimemError(f"trainer.precision={config.trainer.precision} needs a GPU")
    data = ClipDataModule(config, device)
    check_features_used(data.plan, overrides)
    return data


def _start(data: ClipDataModule, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None) -> Record:
    check_outputs([folder / name for name in RESULTS], [Path(data.table.source)])
    digests = source_digests(data)
    with replacing(folder, run_files(folder), [folder / name for name in (RECORD_FILE, UNFINISHED, HYDRA_FOLDER)]):
        write_record(new_record(data.config, overrides, folder, digests), folder)  # extraction may be interrupted too
        (folder / UNFINISHED).mkdir()
        save_hydra_configs(folder, data.config)
        data.load(kept)
    return new_record(data.config, overrides, folder, digests | loaded_digests(data))


def _go_on(data: ClipDataModule, folder: Path, record: Record, kept: dict[str, Loaded] | None) -> Record:
    if not record.digests:
        raise VimemError(f"cannot resume {folder}: it has no record of its split. Start a new run without resume.")
    data.load(kept)
    digests = loaded_digests(data)
    check_unchanged(record, digests, folder)
    return new_record(data.config, record.overrides, folder, record.digests | digests)


def run_files(folder: Path) -> list[Path]:
    """What a run has written to this folder. The record comes last, as it is what marks the others as a run's."""
    record = read_record(folder)
    if record is None and (foreign := [name for name in RESULTS if (folder / name).exists()]):
        raise VimemError(f"{folder / foreign[0]} is not a vimem run's and would be overwritten; choose another folder")
    loggers = (record.config.get("logger") or {}).values() if record else []
    logs = {folder / (logger.get("name", "lightning_logs") or "") for logger in loggers}
    paths = [folder / name for name in (*reversed(RESULTS), UNFINISHED, LOG_FILE, HYDRA_FOLDER)]
    paths += [path for parent in sorted(logs) for fit in ("fold[0-9]*", "all") for path in parent.glob(f"{fit}/")]
    return [path for path in (*paths, folder / RECORD_FILE) if path.exists() and path.is_relative_to(folder)]
