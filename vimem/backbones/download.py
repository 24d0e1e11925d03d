"""Fetch published weights that are not on the Hugging Face Hub, once, however many processes ask for them."""

import logging
import shutil
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.request import urlopen

import torch
from filelock import FileLock

from vimem.errors import VimemError
from vimem.output import whole_file

log = logging.getLogger(__name__)

TIMEOUT_S = 60


def download(url: str, advice: str) -> Path:
    """The file, in PyTorch's folder of downloads. `advice` says how to do without the network."""
    path = Path(torch.hub.get_dir()) / "checkpoints" / url.rpartition("/")[2]
    if path.exists():  # the folder may be read-only by now
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.exists():
            log.info("Downloading %s", url)
            with whole_file(path) as draft, draft.open("wb") as file:
                try:
                    with urlopen(url, timeout=TIMEOUT_S) as response:
                        shutil.copyfileobj(response, file)
                        if response.length:  # bytes that the server promised and never sent
                            raise IncompleteRead(b"", response.length)
                except (OSError, HTTPException) as error:
                    raise VimemError(f"cannot download {url} ({error}). {advice}") from error
    return path
