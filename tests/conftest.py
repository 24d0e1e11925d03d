import os
import shutil
import signal
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from filelock import FileLock
from PIL import Image
from skimage import data as pictures

from tests.clips import pan, write_clip
from tests.forked import run_module

# A shell starts a background job with Ctrl-C ignored, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # threads that spin while they wait would starve the other tests


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests share one cache, and never touch the user's."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder  # the same for all the workers
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIMEM_CACHE", str(folder / "shared-cache"))
        yield folder / "shared-cache"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VIMEM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def open_data():
    if "VIMEM_TEST_DATA" not in os.environ:
        pytest.skip("VIMEM_TEST_DATA is not set")
    return Path(os.environ["VIMEM_TEST_DATA"])


@pytest.fixture(scope="session")
def photos():
    names = ("astronaut", "coffee", "chelsea", "rocket")
    return {name: np.asarray(Image.fromarray(getattr(pictures, name)()).resize((384, 288))) for name in names}


@pytest.fixture(scope="session")
def clips(tmp_path_factory, photos):
    """A folder with a 7-second clip of each photograph."""
    folder = tmp_path_factory.mktemp("clips")
    for name, photo in photos.items():
        write_clip(folder / f"{name}.mp4", pan(photo))
    return folder


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Run `python -m ARGUMENTS` as a user would, away from the checkout."""
    elsewhere = tmp_path_factory.mktemp("elsewhere")

    def run(*arguments, status=0, cwd=elsewhere):
        done = run_module(list(map(str, arguments)), cwd)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def demo(shared_cache):
    """The generated data set that training uses when it has no data.root."""
    from vimem.cache import Cache
    from vimem.data.demo import write_demo

    return write_demo(Cache().entries / "demo")


@pytest.fixture(scope="session")
def short_demo(demo, tmp_path_factory):
    """The demo with each clip cut to one frame, which costs the backbones a sixth as much."""
    root = shutil.copytree(demo, tmp_path_factory.mktemp("short") / "demo")
    for clip in list(root.glob("dev-set/sources/*")):
        with av.open(str(clip)) as video:
            frame = next(video.decode(video=0)).to_ndarray(format="rgb24")
        write_clip(root / "frame.mp4", [frame]).replace(clip)
    return root


@pytest.fixture(scope="session")
def demo_run(command, short_demo, shared_cache, tmp_path_factory):
    """The default model, trained on half of those clips."""
    folder, labels = tmp_path_factory.mktemp("demo_run"), tmp_path_factory.mktemp("labels") / "half.csv"
    rows = (short_demo / "dev-set/ground-truth/ground-truth_dev-set.csv").read_bytes().splitlines(keepends=True)
    labels.write_bytes(b"".join(rows[:81]))
    data = (f"data.root={short_demo}", f"data.labels={labels}", f"features.captions.vectors={short_demo}/vectors.txt")
    with FileLock(f"{shared_cache}.lock"):  # so that the next worker finds the features in the cache
        command("vimem.train", "task=short_term", *data, "data.folds=1", f"hydra.run.dir={folder}")
    return folder


@pytest.fixture(scope="session")
def compose():
    """The config for some overrides. `only` keeps just those features."""
    import hydra

    from vimem.packaged import CONF
    from vimem.train import schema  # noqa: F401 (it registers the structured configs)

    def make(*overrides, only=None):
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            config = hydra.compose("train", list(map(str, overrides)))
        if only:
            config.features = {name: config.features.get(name) for name in only}
        return config

    return make


@pytest.fixture(scope="session")
def train(compose, tmp_path_factory):
    """Train on one split and in this process, which spares the imports. Returns the metrics and the run's folder."""
    from vimem.train import run

    def fit(*overrides, only=None, folder=None):
        folder = folder or tmp_path_factory.mktemp("run")
        return run.train(compose("trainer.accelerator=cpu", "data.folds=1", *overrides, only=only), folder, []), folder

    return fit


@pytest.fixture(autouse=True)
def own_plugins():
    """The features that a test defines, and the folders that it imports from, are forgotten after it."""
    path = list(sys.path)
    plugins = getattr(sys.modules.get("vimem.features.base"), "PLUGINS", {}).copy()
    yield
    sys.path[:] = path
    if base := sys.modules.get("vimem.features.base"):
        base.PLUGINS.clear()
        base.PLUGINS.update(plugins)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA device")
