"""Keep finished results in the cache, so that a rerun needs neither a decoder nor torch."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from vimem.errors import ClipError
from vimem.features.cache import Arrays, Cache, key_of
from vimem.packaged import PACKAGE
from vimem.predict.model import Model
from vimem.predict.request import Request
from vimem.progress import progress

Outcomes = Iterator[tuple[int, Arrays | ClipError]]


def remembered(
    kind: str, model: Model, requests: Sequence[Request], cache: Cache, work: Callable[[list[Request]], Outcomes]
) -> Outcomes:
    """Yield (request number, its arrays or its fault), calling `work` only for the requests that are new."""
    code = [path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))]
    shelf = f"{kind}-{key_of(code, model.file.checksum, os.environ.get('VIMEM_FLOAT32'))}"

    def key(request: Request) -> str | None:
        if not (isinstance(request.source, Path) and model.file.features_from("video")):
            return None
        official = {name: values.tolist() for name, values in request.official.items()}
        return key_of(cache.clip_key(request.source), request.captions, official)

    new: list[tuple[int, str | None]] = []
    for number, request in enumerate(progress(requests, "Checking")):
        try:
            if request.fault:
                raise ClipError(request.fault)
            if (name := key(request)) and (entry := cache.get(shelf, name)):
                yield number, entry
            else:
                new.append((number, name))
        except ClipError as error:
            yield number, error

    for position, outcome in work([requests[number] for number, _ in new]) if new else ():
        number, name = new[position]
        try:
            if name and not isinstance(outcome, ClipError):
                if key(requests[number]) != name:
                    raise ClipError("the file changed while it was being read")
                cache.put(shelf, name, outcome)
        except ClipError as error:
            outcome = error
        yield number, outcome
