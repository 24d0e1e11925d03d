"""Run the vimem commands and the Python that the docs show, on small generated stand-ins for the folders they name."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from tests.clips import pan, write_clip
from vimem.backbones.x3d import X3d
from vimem.data.demo import write_demo

CHECKOUT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{name}.md" for name in ["training", "experiments", "evaluation", "prediction"])]
PAGES += sorted({f"docs/{path.name}" for path in CHECKOUT.glob("docs/*.md")} - set(PAGES))  # later pages use their runs
# What cannot be had here, or would only repeat the same work.
STAND_INS = {
    "submitit_slurm": "submitit_local",
    "seed=0,1,2": "seed=0",
    "n_trials=20": "n_trials=2",
    " data.folds=5": "",
}
STAND_INS |= {
    "hydra.launcher.gpus_per_node=1": "",
    "experiment=finetune": "experiment=finetune model.finetune.blocks=1 data.folds=1",
    "experiment=best": "experiment=best model.finetune.blocks=1 data.folds=1",
    "shards=8 'shard=range(8)'": "shards=2 shard=0",
    "attention prediction": "attention prediction --splits 2",
    "train task=short_term": "train task=short_term ~features.inception ~features.saliency ~features.embedding "
    "~features.sequence ~features.frame_memorability",
}
SHORT_RUN = ("trainer.max_epochs=2", "data.folds=2")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, clips, photos):
    root, rng = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    mediaeval = write_demo(root / "mediaeval", count=12)
    for number, video in enumerate(sorted(mediaeval.glob("dev-set/sources/*"))):  # one frame costs a sixth of a clip
        write_clip(still := root / "still.mp4", [photos["astronaut"][number * 20 :, ::-1][:64, number * 25 :][:, :96]])
        still.replace(video)
    for name in ("glove.txt", "glove-wiki-gigaword-100"):  # a file of the default's name is read, and nothing fetched
        shutil.copy(mediaeval / "vectors.txt", root / name)
    shutil.copytree(mediaeval / "dev-set/sources", mediaeval / "test-set/sources")
    shutil.copytree(mediaeval / "dev-set/sources", root / "my-data")
    pd.read_csv(mediaeval / "planted.csv").rename(columns={"visual": "score"})[["file", "score"]].to_csv(
        root / "my-data/scores.csv", index=False
    )
    (root / "sentences").mkdir()
    sentences = {"file": range(12), "score": rng.random(12), "caption": [f"{n} dogs in a park" for n in range(12)]}
    pd.DataFrame(sentences).to_csv(root / "sentences/scores.csv", index=False)
    torch.save({"model_state": X3d().state_dict()}, root / "X3D_S.pyth")

    (root / "clips").mkdir()
    for copy in ("clips/coffee.mp4", "clip.mp4"):
        shutil.copy(clips / "coffee.mp4", root / copy)
    write_clip(root / "film.mp4", pan(photos["rocket"], 15), rate=1)
    (root / "captions.csv").write_text("file,caption\ncoffee.mp4,a dog\n")

    names = [f"{number}.png" for number in range(24)]
    fixations = pd.MultiIndex.from_product([names, range(4), range(6)], names=["file", "observer", "order"])
    fixations = pd.DataFrame(rng.uniform(10, 90, (len(fixations), 3)), fixations, ["x", "y", "duration_ms"])
    for folder in (root / "lnsim", root / "osie", root / "gbvs"):
        folder.mkdir()
        for number, name in enumerate(names):
            picture = Image.fromarray(photos["astronaut"][6 * number :, 9 * number :][:100, :100])
            picture.convert("L" if folder.name == "gbvs" else "RGB").save(folder / name)
        pd.DataFrame({"file": names, "score": rng.random(24)}).to_csv(folder / "scores.csv", index=False)
    fixations.to_csv(root / "osie/fixations.csv")
    return root


@pytest.fixture(scope="module")
def already_run():
    return set()


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, workspace, command, already_run, photos, monkeypatch):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert ((CHECKOUT / page).parent / target).exists(), target

    monkeypatch.chdir(workspace)
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if named := re.match(r"# (\w+\.py)\n", block):
            Path(named[1]).write_text(block)
        elif language == "python":
            block = block.replace("vimem.train(", f"vimem.train({SHORT_RUN}, ")
            exec(block, {"image": photos["coffee"]})
        for line in block.replace("\\\n", "").splitlines():
            line = re.sub(r"^vimem-", "python -m vimem.", line)
            for real, stand_in in STAND_INS.items():
                line = line.replace(real, stand_in)
            arguments = tuple(shlex.split(line, comments=True)[2:]) if line.startswith("python -m vimem") else ()
            if sys.version_info >= (3, 14) and re.search(r"\.(otio|edl|xml)\b", line):
                continue
            if arguments and arguments not in already_run:
                already_run.add(arguments)
                if arguments[0] == "vimem.train" and not arguments[1].startswith("resume"):
                    arguments = (arguments[0], *SHORT_RUN, *arguments[1:])
                command(*arguments, cwd=workspace)
