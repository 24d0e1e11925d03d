"""A model of frames, as the shipped ones are."""

import numpy as np
import pandas as pd
import pytest

import vimem
from vimem.errors import VimemError


def test_its_saved_scores_are_the_measured_ones_and_it_serves_as_a_head(open_data, tmp_path):
    table = pd.read_csv(open_data / "memcat/scores.csv")[::20][["file", "score"]]
    (tmp_path / "data").mkdir()
    table.to_csv(tmp_path / "data/scores.csv", index=False)
    for file in table["file"]:
        (tmp_path / "data" / file).symlink_to(open_data / "memcat/images" / file)
    settings = ["experiment=frames", "data=csv", f"data.root={tmp_path}/data", "data.folds=1", "refit=false"]
    run = vimem.train(*settings, "model.finetune.epochs=1", "model.finetune.blocks=2", folder=tmp_path / "run")
    paths = [tmp_path / "data" / file for file in run.predictions["file"]]
    scores = vimem.predict(paths, run.model)
    assert run.metrics["network_share"] > 0
    np.testing.assert_allclose(scores[["score", "low"]], run.predictions[["score", "low"]], atol=0.005)
    frames = vimem.extract(paths, {"frame_memorability": {"head": str(run.folder)}})
    exact = vimem.predict(paths, vimem.load_model(run.folder, exact=True))
    np.testing.assert_allclose(frames.data.mean(1), exact["score"], atol=0.001)

    table.assign(score=100 * table["score"]).to_csv(tmp_path / "data/scores.csv", index=False)
    with pytest.raises(VimemError, match="scores from 0 to 1"):
        vimem.train(*settings, folder=tmp_path / "other")
