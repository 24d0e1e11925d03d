"""Every setting either takes effect or is refused."""

import shlex
from pathlib import Path

import pytest

from vimem.model.file import read_model_file
from vimem.packaged import CONF
from vimem.train.settings import check_settings


@pytest.mark.parametrize(
    "path",
    sorted(set(CONF.glob("[demt]*/*.yaml")) - {CONF / "data/splits.yaml"}),
    ids=lambda path: f"{path.parent.name}={path.stem}",
)
def test_every_config_composes(compose, path):
    config = compose(f"{path.parent.name}={path.stem}")
    check_settings(config)
    assert config.features


def test_the_papers_three_models_have_its_three_groups(compose):
    first = {"c3d", "color_histogram", "inception", "saliency", "captions"}
    for name, more in {"paper_g1": set(), "paper_g1_g2": {"frame_memorability"}, "paper": {"hmp", "hog"}}.items():
        assert set(compose(f"experiment={name}").features) == first | more


MISTAKES = {
    "+model.size=x": "no setting model.size; model takes batch_size",
    "+model.patiense=3": "did you mean model.patience?",
    "model.patiense=3": "did you mean model.patience?",
    "++data.split.file=f.csv": "no setting data.split",
    "+model.optimiser.weight_decai=1": "did you mean model.optimiser.weight_decay?",
    "experiment=paper model.optimiser.name=adamw": "'~model.optimiser.momentum'",
    "+features.hogg.pca=3": "did you mean features.hog?",
    "+features.captions.vector=x": "did you mean features.captions.vectors?",
    "+logger.tensorboard.flush_sec=1": "did you mean logger.tensorboard.flush_secs?",
    "+logger.mine._target_=absent.Logger": "No module named 'absent'",
    "+hydra.run.dirr=x": "did you mean hydra.run.dir?",
    "trainer.gradient_clip_val=1": "put a + before it",
    "+trainer.enable_progress_bar=true": "no setting trainer.enable_progress_bar",
    "+trainer.precision=foo": "bf16-mixed",
    "trainer.devices=2": "too short to gain from several GPUs",
    "data.folds=0": "greater than or equal to 1",
    "data.grouped=2": "true or false",
    "model.hidden=[8,a]": "model.hidden=[8,a]",
    "model.optimiser.lr=inf": "finite",
    "features.embedding.backbones=clip": "it must be a list",
    "task=shortterm": "choose from both, long_term, short_term",
    "task=[short_term,long_term]": "a run takes one task",
    "model=[default,paper]": "a run takes one model",
    "data.root=": "data.root is empty",
    "data.root=${oc.env:UNSET_BY_THIS_TEST}": "UNSET_BY_THIS_TEST",
    "data.root=my clips": """'data.root="my clips"'""",
    "data.root=2019_01 hydra.run.dir=new/run": "2019_01 does not exist",
    "hydra.run.dir=~nobody-here/run": "no such home folder",
    "data=csv": "data.root=DIR",
    "data=csv data.root=x data.labels=y.csv": "data.labels is for data=mediaeval",
    "features.hog=null": "'~features.hog'",
    "model.hidden=null model.dropout=0.1": "model.dropout would have no effect",
    "data.folds=5 data.val_fraction=0.3": "data.val_fraction would have no effect",
    "hydra/launcher=submitit_slurm": "add -m",
    "resume=true": "hydra.run.dir=FOLDER",
    "resume=nowhere": "nowhere holds no run",
    "-m hydra.run.dir=x": "hydra.sweep.dir",
    "-m model.masking=0.3,7": "model.masking=7",
    "-m data.root=nowhere hydra.sweep.dir=new/sweep": "nowhere does not exist",
    "-m model.dropout=interval(0,0.5)": "needs search=optuna",
    "search=optuna model.dropout=interval(0,2)": "less than 1",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_one_line_and_leaves_no_folder(main, line):
    message = main(*line.split(), status=2)
    assert MISTAKES[line] in message and message.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("line", "cause"), [("shard=1", "less than shards"), ("-m seed=0,1 +shardz=2", "shardz")])
def test_extraction_makes_the_same_checks(main, line, cause):
    assert cause in main(*line.split(), status=2, module="extract")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["données", "a,b", "[a]", "a=b", "Ann's (new)"])
def test_a_path_that_hydra_cannot_read_works_when_quoted_as_the_message_says(main, name):
    advice = main(f"data.root={name}", status=2).rpartition(": ")[2]
    assert main(*shlex.split(advice), status=2) == f"error: {name} does not exist\n"


def test_a_feature_that_the_data_cannot_supply_is_not_dropped(main, small):
    assert "lbp is left out" in main(*small, "+features.lbp.pca=3", status=2)


def test_the_trainers_settings_take_effect(main, small):
    assert "first validation" in main(*small, "model.batch_size=2", "+trainer.max_steps=1", status=2)
    main(*small, "hydra.run.dir=run")
    plain = read_model_file("run").arrays
    main(*small, "hydra.run.dir=run", "+trainer.gradient_clip_val=1e-9")
    assert any((array != plain[name]).any() for name, array in read_model_file("run").arrays.items())
