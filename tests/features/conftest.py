import pytest
import torch

from vimem.features.batch import Batch
from vimem.video.reader import read_windows


@pytest.fixture
def run_feature():
    """A feature's values for one source, and the frames of its first sampling."""

    def run(feature, source):
        device, window = torch.device("cpu"), next(read_windows(source, feature.samplings))
        feature.prepare(device)
        with torch.no_grad():
            return feature(Batch([window], device, [0]))[0].float().numpy(), window.frames[feature.samplings[0]].pixels

    return run
