"""One training run, from a config to a folder of results."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from vimem.errors import VimemError
from vimem.output import check_outputs
from vimem.plugins import import_plugins
from vimem.train import UNFINISHED
from vimem.train.dataset import Dataset, Labelled, load_data, open_data
from vimem.train.features import Loaded
from vimem.train.folder import HYDRA_FOLDER, LOG_FILE, locked, log_file, replacing, save_hydra_configs
from vimem.train.results import RESULTS, fit_and_report, fits_of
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
from vimem.train.trainer import fit, is_first_process

log = logging.getLogger(__name__)


def train(
    config: DictConfig, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None = None
) -> dict[str, Any]:
    """Train, measure on held-out clips, and write the run's files. Returns what metrics.json holds.

    Until the features are loaded, a failure leaves the folder as it was.
    """
    import_plugins(config.get("plugins", []))  # a sweep's launcher may have started this process afresh
    if not is_first_process(config):
        _follow(config, folder, overrides, kept)
        return {}
    with locked(folder), log_file(folder) as begin_log:
        if config.resume and (record := read_record(folder)):
            data = open_data(resumed_config(record, folder, config, overrides), [])
            check_unchanged(record, source_digests(data), folder)
            if (folder / "metrics.json").exists() and not (folder / UNFINISHED).exists():
                log.info("%s has already finished", folder)
                return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
            dataset, record = _go_on(data, folder, record, kept)
        elif isinstance(config.resume, str):
            raise VimemError(f"{folder} holds no run to resume")
        else:
            data = open_data(config, overrides)
            dataset, record = _start(data, folder, overrides, kept)
        write_record(record, folder)
        begin_log()
        metrics = fit_and_report(dataset, folder, record.overrides)
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        return metrics


def _follow(config: DictConfig, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None) -> None:
    """Take part in each fit of a run that another process leads. That one writes all of the files."""
    record = read_record(folder) if config.resume else None
    labelled = (
        open_data(resumed_config(record, folder, config, overrides), []) if record else open_data(config, overrides)
    )
    dataset = load_data(labelled, kept)
    for name, training in fits_of(dataset).items():
        fit(dataset, training, folder, name, resume=record is not None)


def _start(
    labelled: Labelled, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None
) -> tuple[Dataset, Record]:
    config, digests = labelled.config, source_digests(labelled)
    check_outputs([folder / name for name in RESULTS], [Path(labelled.table.source)])
    with replacing(folder, run_files(folder), [folder / name for name in (RECORD_FILE, UNFINISHED, HYDRA_FOLDER)]):
        write_record(new_record(config, overrides, folder, digests), folder)  # extraction may be interrupted too
        (folder / UNFINISHED).mkdir()
        save_hydra_configs(folder, config)
        dataset = load_data(labelled, kept)
    return dataset, new_record(config, overrides, folder, digests | loaded_digests(dataset))


def _go_on(labelled: Labelled, folder: Path, record: Record, kept: dict[str, Loaded] | None) -> tuple[Dataset, Record]:
    dataset = load_data(labelled, kept)
    digests = loaded_digests(dataset)
    check_unchanged(record, digests, folder)
    return dataset, new_record(dataset.config, record.overrides, folder, record.digests | digests)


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
