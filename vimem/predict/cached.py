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
from vimem.results import ClipResult, ClipScore

WINDOWS = "windows."


def results(model: Model, requests: Sequence[Request], explain: bool) -> Iterator[tuple[int, ClipScore]]:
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
    namespace = _namespace(model, cache, explain, list(keys.values()) if len(keys) == len(waiting) else None)
    for number, key in keys.items():
        if entry := cache.get(namespace, key):
            yield number, _unpacked(waiting.pop(number), entry)

    for number, result in model.score(waiting, cache, explain) if waiting else ():
        source = waiting[number].source
        if not result.error and number in keys and isinstance(source, Path):
            entry = _packed(result)
            if cache.still_holds(source, contents[number]):
                cache.put(namespace, keys[number], entry)
            result = _unpacked(waiting[number], entry)  # so that a rerun gives the very same
        yield number, result


def _namespace(model: Model, cache: Cache, explain: bool, keys: list[str] | None) -> str:
    """Results are kept apart by their precision, which only torch can tell.

    So the last answer on this machine serves while it has all of `keys`, and torch is asked once there is work to do.
    """

    def with_precision(precision: str) -> str:
        return cache.namespace("explanations" if explain else "scores", __name__, model.file.checksum, precision)

    variables = [os.environ.get(name) for name in ("VIMEM_FLOAT32", "CUDA_VISIBLE_DEVICES")]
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
    entry |= {WINDOWS + name: column for name, column in entry.pop("windows").items()}
    entry["window_columns"] = " ".join(result.windows)
    if isinstance(result, ClipResult):
        Image.fromarray(np.concatenate(result.frames)).save(jpeg := BytesIO(), "JPEG", quality=90)
        entry["frames"] = np.frombuffer(jpeg.getvalue(), np.uint8)
        entry["saliency"] = np.log(result.saliency + 1e-12).astype(np.float16)
    return entry


def _unpacked(request: Request, entry: Entry) -> ClipScore:
    values = {name: value.item() if getattr(value, "shape", None) == () else value for name, value in entry.items()}
    windows = {name: values.pop(WINDOWS + name) for name in values.pop("window_columns").split()}
    values |= {"file": request.name, "caption": request.caption, "windows": windows}
    if "frames" not in values:
        return ClipScore(**values)
    column = np.asarray(Image.open(BytesIO(values["frames"].tobytes())))
    values["frames"] = column.reshape(len(values["times_s"]), -1, *column.shape[1:])
    values["saliency"] = np.exp(values["saliency"], dtype=np.float32)
    return ClipResult(**values)
