"""Keep finished results in the cache, so that a rerun needs neither a decoder nor torch."""

import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import fields
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from vimem.cache import Cache, Entry, key_of
from vimem.errors import ClipError
from vimem.predict.model import Model
from vimem.predict.request import Request
from vimem.progress import progress
from vimem.results import ClipResult, ClipScore, Detail

TABLES = ("windows", "shot_columns")  # the fields that hold columns
FRAMES_PER_JPEG = 128  # which is at most 65,500 pixels high


def results(model: Model, requests: Sequence[Request], detail: Detail) -> Iterator[tuple[int, ClipScore]]:
    """Yield (request's number, its result) as they become ready. Only the requests that are new reach the model."""
    cache = Cache()
    contents: dict[int, str] = {}  # of the files that the model reads
    waiting: dict[int, Request] = {}
    for number, request in enumerate(progress(requests, "Checking")):
        try:
            if request.fault:
                raise ClipError(request.fault)
            if isinstance(request.source, Path) and model.file.features_from("video"):
                contents[number] = cache.clip_key(request.source)
            waiting[number] = request
        except ClipError as error:
            yield number, request.failed(str(error))

    keys = {number: key_of(content, waiting[number].inputs_key) for number, content in contents.items()}
    if model.has_plugins:  # whose code the checksum does not stand for
        keys = {}
    namespace = _namespace(model, cache, detail, list(keys.values()) if len(keys) == len(waiting) else None)
    for number, key in keys.items():
        if entry := cache.get(namespace, key):
            yield number, _unpacked(waiting.pop(number), entry)

    for number, result in model.score(waiting, cache, detail) if waiting else ():
        source = waiting[number].source
        if not result.error and number in keys and isinstance(source, Path):
            entry = _packed(result)
            if cache.still_holds(source, contents[number]):
                cache.put(namespace, keys[number], entry)
            result = _unpacked(waiting[number], entry)  # so that a rerun gives the very same
        yield number, result


def _namespace(model: Model, cache: Cache, detail: Detail, keys: list[str] | None) -> str:
    """Results are kept apart by their precision, which only torch can tell.

    So the last answer on this machine serves while it has all of `keys`, and torch is asked once there is work to do.
    """

    def with_precision(precision: str) -> str:
        return cache.namespace(detail, __name__, model.file.checksum, precision)

    variables = [os.environ.get(name) for name in ("VIMEM_FLOAT32", "ATEN_CPU_CAPABILITY", "CUDA_VISIBLE_DEVICES")]
    answers = cache.namespace("precision", __name__)
    machine = key_of(platform.node(), version("torch"), model.device, variables)
    last = cache.get(answers, machine)
    if last and keys is not None and all(cache.has(with_precision(last["precision"]), key) for key in keys):
        return with_precision(last["precision"])
    cache.put(answers, machine, {"precision": model.precision})
    return with_precision(model.precision)


def _packed(result: ClipScore) -> Entry:
    entry = {field.name: getattr(result, field.name) for field in fields(result)}
    entry = {name: value for name, value in entry.items() if name not in ("file", "caption") and value is not None}
    for table in TABLES:
        columns = entry.pop(table)
        entry |= {
            f"{table}.{name}": "\n".join(column) if name == "note" else column for name, column in columns.items()
        }
        entry[table] = " ".join(columns)
    if isinstance(result, ClipResult):
        for first in range(0, len(entry.pop("frames")), FRAMES_PER_JPEG):
            column = Image.fromarray(np.concatenate(result.frames[first : first + FRAMES_PER_JPEG]))
            column.save(jpeg := BytesIO(), "JPEG", quality=90)
            entry[f"frames.{first}"] = np.frombuffer(jpeg.getvalue(), np.uint8)
        entry["saliency"] = np.log(result.saliency + 1e-12).astype(np.float16)
    return entry


def _unpacked(request: Request, entry: Entry) -> ClipScore:
    values = {name: value.item() if getattr(value, "shape", None) == () else value for name, value in entry.items()}
    for table in TABLES:
        values[table] = columns = {name: values.pop(f"{table}.{name}") for name in values[table].split()}
        if "note" in columns:
            columns["note"] = np.array(columns["note"].split("\n"))
    values |= {"file": request.name, "caption": request.caption}
    if "times_s" not in values:
        return ClipScore(**values)
    jpegs = [values.pop(f"frames.{first}") for first in range(0, len(values["times_s"]), FRAMES_PER_JPEG)]
    column = np.concatenate([Image.open(BytesIO(jpeg.tobytes())) for jpeg in jpegs])
    values["frames"] = column.reshape(len(values["times_s"]), -1, *column.shape[1:])
    values["saliency"] = np.exp(values["saliency"], dtype=np.float32)
    return ClipResult(**values)
