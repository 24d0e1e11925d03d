"""A model that is ready to score clips."""

import logging
import os
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vimem.cache import Cache
from vimem.errors import ClipError, VimemError
from vimem.imports import collector_paused
from vimem.model.file import read_model_file
from vimem.paths import named_path
from vimem.predict.feature_files import Features
from vimem.predict.request import Clips, Request, is_single, make_requests
from vimem.report.ties import ModelNotes
from vimem.results import ClipScore, Detail

if TYPE_CHECKING:
    from vimem.model.bundle import Bundle


log = logging.getLogger(__name__)


class Model:
    def __init__(self, name: str | Path, device: str | None, exact: bool = False) -> None:
        named_path(name, "model")
        self.file, self.exact = read_model_file(name), exact
        if exact and self.file.description.pop("shortcuts", None):
            self.file = replace(self.file, checksum=f"{self.file.checksum}-exact")  # which cache keys hold
        self._use(device)
        if self.about["generated"]:
            log.warning("%s was trained on GENERATED clips. Its scores say nothing about people.", self.file.path)

    def __repr__(self) -> str:
        inputs = self.file.features_from("video", "official", "arrays", "captions")
        return f"<Model {self.about['name']!r}: reads {', '.join(inputs)}>"

    @property
    def about(self) -> dict[str, Any]:
        return self.file.description["about"]

    @property
    def notes(self) -> ModelNotes:
        about, share = self.about, float(self.file.arrays["net.dense_shares"][:, 0].max())
        facts = (about["name"], about["meaning"], about["close_gap"], about["generated"])
        return ModelNotes(*facts, share, about.get("reference", ""))

    @property
    def has_plugins(self) -> bool:
        return any("plugin" in definition for definition in self.file.description["features"].values())

    @cached_property
    def bundle(self) -> "Bundle":
        """The networks. Loading them imports torch, which a run that finds all its scores in the cache never does."""
        with collector_paused():
            from vimem.device import choose_device, plain_autograd
            from vimem.model.bundle import Bundle

        with plain_autograd():
            bundle = Bundle.restore(self.file)
            bundle.net.to(choose_device(self.device))
        return bundle

    @property
    def precision(self) -> str:
        """The least that a model may run in here."""
        device = self.bundle.net.margins.device
        from vimem.device import precision

        return precision(device, int8=True)

    def on(self, device: str | None) -> "Model":
        """The same model on that device. None leaves it where it is."""
        if device is None or str(device) == self.device:
            return self
        moved = copy(self)
        moved._use(device)
        return moved

    def predict(
        self, clip: Clips, caption: str | None = None, features: Features = None, device: str | None = None
    ) -> Any:
        """A ClipResult for one video, image or array of frames: its score, frames, saliency, regions and windows.

        A list of them gives a list of results. A clip that cannot be scored raises VimemError.
        """
        if isinstance(clip, str | os.PathLike) and named_path(clip, "clip").is_dir():
            raise VimemError(f"{clip} is a folder: score it with vimem.predict, or name one clip")
        requests = [
            replace(request, captions=(caption,)) if caption else request
            for one in ([clip] if is_single(clip) else clip)
            for request in make_requests(self.file, one, None, features)
        ]
        if faulty := next((request for request in requests if request.fault), None):
            raise ClipError(f"{faulty.name}: {faulty.fault}")
        results = {}
        for number, result in self.on(device).score(dict(enumerate(requests)), Cache(), "frames"):
            if result.error:
                raise ClipError(f"{result.file}: {result.error}")
            results[number] = result
        return results[0] if is_single(clip) else [results[number] for number in range(len(requests))]

    def score(self, requests: Mapping[int, Request], cache: Cache, detail: Detail) -> Iterator[tuple[int, ClipScore]]:
        from vimem.predict.scoring import score

        return score(self.bundle, self.file.checksum, requests, cache, detail)

    def _use(self, device: str | None) -> None:
        self.device = None if device is None else str(device)
        vars(self).pop("bundle", None)
        if self.device not in (None, "cpu"):
            _ = self.bundle  # a device that is not there is refused now, even if every score is in the cache
