"""What the models learn, on generated clips."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import vimem
from tests.data.motion import write_motion_clips
from vimem.data.captions import read_captions
from vimem.model.inputs import Inputs
from vimem.model.kernel import prior_scores
from vimem.train.dataset import load_data, open_data
from vimem.train.examples import fit_examples

FORKS = {"saliency": "saliency", "captions": "captions", "visual": "color_histogram"}


def test_the_demo_learns_and_says_everywhere_that_it_is_generated(demo_run, caplog):
    metrics = json.loads((demo_run / "metrics.json").read_text())
    assert metrics["val_spearman"] > 0.9 > metrics["val_bare_spearman"] > 0.4
    assert metrics["generated"] and "GENERATED" in (demo_run / "train.log").read_text()
    assert metrics["features"]["c3d"].startswith("left out") and metrics["features"]["audio"].endswith("have no sound")
    assert metrics["contributions"]["captions"] + metrics["contributions"]["text"] > 0.1
    assert metrics["duplicates"] == metrics["seen_by_head"] == []
    assert vimem.load_model(demo_run).about["generated"] and "GENERATED" in caplog.text
    assert "generated" in (demo_run / "report.html").read_text()
    assert list(demo_run.glob("csv/fold0/metrics.csv")) and list(demo_run.glob("tensorboard/fold0/events.*"))


@pytest.mark.parametrize("model", ["paper", "default"])
@pytest.mark.parametrize("fork", FORKS)
def test_each_fork_alone_learns_its_planted_signal(train, short_demo, tmp_path, fork, model):
    planted = pd.read_csv(short_demo / "planted.csv")
    captions = read_captions(short_demo / "dev-set/dev-set_video-captions.txt")
    table = {"file": [short_demo / "dev-set/sources" / name for name in planted["file"]], "score": planted[fork]}
    pd.DataFrame(table | {"caption": [captions[name][0] for name in planted["file"]]}).to_csv(tmp_path / "scores.csv")
    settings = [
        "data=csv",
        f"data.root={tmp_path}",
        f"model={model}",
        f"features.captions.vectors={short_demo}/vectors.txt",
    ]
    assert train(*settings, only=[FORKS[fork]])[0]["val_spearman"] > 0.8


def test_motion_is_learnt_by_the_motion_features_alone(train, tmp_path):
    settings = ["data=csv", f"data.root={write_motion_clips(tmp_path, 60, 0)}", "data.val_fraction=0.4"]
    assert train(*settings, only=["optical_flow"])[0]["val_spearman"] > 0.9
    assert train(*settings, only=["hmp"])[0]["val_spearman"] > 0.8
    assert train(*settings, only=["hog", "color_histogram"])[0]["val_spearman"] < 0.45


@pytest.mark.parametrize("components", [1, 3, 10])
def test_pca_keeps_the_prior_on_frame_memorability(compose, components):
    scores = torch.rand(40, 1, generator=torch.Generator().manual_seed(components))
    frames = scores + 0.1 * torch.randn(40, 10, generator=torch.Generator().manual_seed(0))
    data = load_data(open_data(compose("model.hidden=null", only=["color_histogram"]), []))
    loaded = replace(data.loaded, inputs=Inputs({"frame_memorability": frames}, {}), clip_of_row=np.arange(40))
    loaded = replace(loaded, lengths_s=np.ones(40))
    data = replace(data, loaded=loaded, plan=replace(data.plan, components={"frame_memorability": components}))
    prior = prior_scores(fit_examples(data, np.arange(40)).scaled)
    np.testing.assert_allclose(prior, (frames.mean(1) - frames.mean()) / frames.mean(1).std(), atol=0.15)
