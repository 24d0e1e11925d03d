"""Features as arrays, for scikit-learn and the like."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vimem.cache import Cache
from vimem.data.folders import find_clips
from vimem.data.matching import some
from vimem.device import choose_device
from vimem.errors import ClipError, VimemError
from vimem.extraction.cached import extract
from vimem.features.base import Feature
from vimem.features.batch import join_rows
from vimem.features.catalogue import feature_class
from vimem.plugins import Plugins, import_plugins
from vimem.predict.request import Clips, as_requests
from vimem.train.plan import build_feature
from vimem.train.settings import check_feature

log = logging.getLogger(__name__)

Chosen = str | Feature | Iterable[str | Feature] | Mapping[str, Mapping[str, Any] | None]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureArrays:
    files: list[str]
    arrays: dict[str, np.ndarray]  # (clips, ...) float32, by feature
    errors: dict[str, str]  # why a file has no row

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def __len__(self) -> int:
        return len(self.files)

    @property
    def data(self) -> np.ndarray:
        """(clips, D) all the features side by side."""
        return np.hstack([array.reshape(len(self), -1) for array in self.arrays.values()])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.data, dtype)

    def __repr__(self) -> str:
        return f"<FeatureArrays {', '.join(f'{name} {array.shape}' for name, array in self.arrays.items())}>"


def call(clips: Clips, chosen: Chosen, plugins: Plugins, device: str | None) -> FeatureArrays:
    import_plugins(plugins)
    features, requests = _features(chosen), as_requests(clips, find_clips)
    if not (features and requests):
        raise VimemError("name at least one feature, and one file or folder")
    errors = {request.name: request.fault for request in requests if request.fault}
    requests, found = [request for request in requests if not request.fault], {}
    for position, outcome in extract([one.source for one in requests], features, choose_device(device), Cache()):
        if isinstance(outcome, ClipError):
            errors[requests[position].name] = str(outcome)
        else:
            found[position] = {name: _mean(features[name], values) for name, values in outcome.values.items()}
    causes = some([f"{file} ({cause})" for file, cause in errors.items()])
    if not found:
        raise VimemError(f"no clip can be read: {causes}")
    if errors:
        log.warning("Clips that cannot be read (%d), left out: %s", len(errors), causes)
    arrays = {name: join_rows([found[position][name] for position in sorted(found)], name) for name in features}
    return FeatureArrays([requests[position].name for position in sorted(found)], arrays, errors)


def _mean(feature: Feature, windows: np.ndarray) -> np.ndarray:
    """(1, ...) over the windows that have the feature."""
    if feature.needs_sound and windows.any():
        windows = windows[windows.reshape(len(windows), -1).any(1)]
    return windows.mean(0, np.float32, keepdims=True)


def _features(chosen: Chosen) -> dict[str, Feature]:
    listed = [chosen] if isinstance(chosen, str | Feature) else chosen
    features = {}
    for one in listed:
        if isinstance(one, Feature):
            features[one.name] = one
            continue
        settings = dict(listed[one] or {}) if isinstance(listed, Mapping) else {}
        settings = ({"head": "default"} if one in ("saliency", "frame_memorability") else {}) | settings
        check_feature(one, settings)
        if not feature_class(one) or "pca" in settings or (one == "c3d" and "weights" not in settings):
            raise VimemError(f"{one} cannot be computed from a video alone with the settings {settings}")
        features[one] = build_feature(one, settings)
    return features
