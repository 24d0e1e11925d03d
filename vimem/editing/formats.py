"""The formats of timelines, which OpenTimelineIO reads and writes."""

from pathlib import Path
from typing import Any

from vimem.errors import VimemError

ADAPTERS = {".otio": "otio_json", ".edl": "cmx_3600", ".xml": "fcp_xml"}


def is_timeline(path: Path) -> bool:
    return path.suffix.lower() in ADAPTERS


def import_otio(path: Path) -> Any:
    try:
        import opentimelineio

        opentimelineio.adapters.from_name(ADAPTERS[path.suffix.lower()])
    except Exception as error:  # a missing adapter has an exception of its own
        raise VimemError(
            f"{path}: timelines need OpenTimelineIO ({error}). From Python 3.14 it has no wheels, so use a table, or "
            "build it with a C++ compiler: pip install opentimelineio otio-cmx3600-adapter otio-fcp-adapter"
        ) from error
    return opentimelineio
