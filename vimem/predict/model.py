"""A model that is ready to score clips."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from vimem.errors import ClipError, VimemError
from vimem.model.file import read_model_file
from vimem.predict.request import make_requests

if TYPE_CHECKING:
    from vimem.model.bundle import Bundle
    from vimem.report.result import ClipResult


log = logging.getLogger(__name__)


class Model:
    def __init__(self, name: str | Path, device: str | None) -> None:
        self.file, self.device = read_model_file(name), device
        if device not in (None, "cpu"):
            _ = self.bundle  # a device that is not there is refused now, even if every score is in the cache
        if self.about["generated"]:
            log.warning("%s was trained on GENERATED clips. Its scores say nothing about people.", self.file.path)

    def __repr__(self) -> str:
        return f"<Model {self.about['name']!r}: reads {', '.join(self.file.description['architecture']['widths'])}>"

    @property
    def about(self) -> dict[str, Any]:
        return self.file.description["about"]

    @cached_property
    def bundle(self) -> "Bundle":
        """The networks. Loading them imports torch, which a run that finds all its scores in the cache never does."""
        from vimem.features.device import choose_device
        from vimem.model.bundle import Bundle

        bundle = Bundle.restore(self.file)
        bundle.net.to(choose_device(self.device))
        return bundle

    @overload
    def predict(
        self, clip: str | Path | np.ndarray, caption: str | None = ..., features: str | Path | None = ...
    ) -> "ClipResult": ...
    @overload
    def predict(
        self, clip: list[Any], caption: None = ..., features: str | Path | None = ...
    ) -> "list[ClipResult]": ...
    def predict(self, clip: Any, caption: str | None = None, features: str | Path | None = None) -> Any:
        """One video, image or array of frames in full: its score, frames, curve, saliency, regions and windows.

        A list of paths gives a list of results. A clip that cannot be scored raises VimemError.
        """
        from vimem.predict.explain import explain

        single = isinstance(clip, str | Path | np.ndarray)
        if isinstance(clip, str | Path) and Path(clip).is_dir():
            raise VimemError(f"{clip} is a folder: score it with vimem.predict, or name one clip")
        requests = [
            replace(request, captions=(caption,)) if caption else request
            for one in ([clip] if single else clip)
            for request in make_requests(self.file, one, None, features)
        ]
        results = {}
        for number, outcome in explain(self.bundle, requests):
            if isinstance(outcome, ClipError):
                raise ClipError(f"{requests[number].name}: {outcome}")
            results[number] = outcome
        return results[0] if single else [results[number] for number in range(len(requests))]
