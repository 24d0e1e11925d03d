"""Compute features: `python -m vimem.extract` fills the cache ahead of training, and `vimem.extract` returns them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vimem.extract.call import Chosen, FeatureArrays
    from vimem.plugins import Plugins
    from vimem.predict.request import Clips


def extract(
    clips: Clips, features: Chosen = "embedding", *, plugins: Plugins = None, device: str | None = None
) -> FeatureArrays:
    """The features of a file, a folder, frames in memory, or a list of any of these, with a row for each clip.

    `features` is a name or a Feature, a list of them, or a mapping from each name to its settings. A long video's
    features are the mean of its windows'. A clip that cannot be read has no row, and is named in `errors`.
    """
    from vimem.extract.call import call

    return call(clips, features, plugins, device)
