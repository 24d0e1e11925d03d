"""Gather a fitted network and all that prediction needs beside it."""

from dataclasses import replace

import numpy as np
from omegaconf import OmegaConf

from vimem.features.base import Feature
from vimem.features.finetune import FINETUNE, FineTuned
from vimem.features.frame_memorability import ADAPTERS, FrameMemorability
from vimem.features.head import Head
from vimem.features.screening import SCREENING
from vimem.model.architecture import UNPOOLED, Architecture
from vimem.model.bundle import About, Bundle, restore_feature
from vimem.model.familiarity import Familiarity, fit_familiarity
from vimem.model.file import read_model_file
from vimem.model.kernel import PRIOR_FEATURE
from vimem.model.net import ViMemNet
from vimem.shortcuts import EXACT, OF_FRAMES, USUAL
from vimem.train.datamodule import ClipDataModule

QUANTILES = 200
BEST_FOR_DISTANCES = ("sequence", "embedding", "inception")
LEAST_WIDTH = 32  # of a feature whose directions say what a clip is like
BLURRED_QUANTILE = 0.002


def as_bundle(net: ViMemNet, finetuned: FineTuned | None, data: ClipDataModule, name: str, close_gap: float) -> Bundle:
    config, dataset, examples = data.config, data.dataset, data.examples
    generated, plan, labels = dataset.table.generated, dataset.plan, dataset.table.rows["score"][data.clips.fitted]
    learnt = "GENERATED clips, and its scores say nothing about people" if generated else "labelled clips"
    score = "the label that it would get" if config.data.name == "csv" else config.task.meaning
    about = About(
        name=name,
        task=config.task.name,
        meaning=f"A clip's score estimates {score}. This model learnt from {len(labels):,} {learnt}.",
        close_gap=close_gap,
        generated=generated,
        used_other_task=len(examples.tasks) > 1 or examples.tasks[0].helper is not None,
        config=OmegaConf.to_container(config, resolve=True),  # type: ignore[arg-type]
        reference=f"the {len(labels):,} labels that the model learnt from",
        reference_scores=quantiles(labels.to_numpy()),
    )
    features: dict[str, Feature] = plan.computed | ({FINETUNE: finetuned} if finetuned else {})
    if examples.head:
        head = _with_adapters(examples.head, finetuned, net)
        screening = restore_feature(read_model_file("default"), SCREENING)
        features = plan.computed | {PRIOR_FEATURE: FrameMemorability(head), SCREENING: screening}
        held_out = examples.scaled.values[PRIOR_FEATURE][data.rows.fitted]
        net, about = mean_of_frames(net), replace(about, blurred_score=float(held_out.quantile(BLURRED_QUANTILE)))
    shortcuts = EXACT if plan.shortcuts == EXACT else OF_FRAMES if examples.head else USUAL
    others = (plan.from_files, examples.vocabulary, plan.text, _familiarity(data), shortcuts)
    return Bundle(net, features, plan.saliency(), about, *others)


def quantiles(scores: np.ndarray) -> list[float]:
    return np.quantile(scores, (np.arange(QUANTILES) + 0.5) / QUANTILES).tolist()


def mean_of_frames(fitted: ViMemNet) -> ViMemNet:
    """The network whose score is the mean of its frames' scores, with the fitted one's interval."""
    net = ViMemNet(Architecture({PRIOR_FEATURE: 10}, {}, [], words=0, hidden=None, dropout=0, centres=0))
    assert net.kernel is not None
    net.kernel.slopes.fill_(1)
    net.margins.copy_(fitted.margins)
    net.label_bounds.copy_(fitted.label_bounds)
    return net


def _with_adapters(head: Head, finetuned: FineTuned | None, net: ViMemNet) -> Head:
    if not finetuned:
        return head
    (mean, deviation), arrays = net.label_scale[:, 0].tolist(), dict(finetuned.head.arrays)
    arrays |= {"slopes": deviation * arrays["slopes"], "offsets": mean + deviation * arrays["offsets"]}
    settings = {"blocks": finetuned.blocks, "half_tokens": finetuned.half_tokens, "share": net.dense_shares.item()}
    adapters = {ADAPTERS + key: array for key, array in arrays.items()}
    return Head(
        head.backbones, head.arrays | adapters | {key: np.array(one, np.float32) for key, one in settings.items()}
    )


def _familiarity(data: ClipDataModule) -> Familiarity | None:
    inputs, rows = data.dataset.loaded.inputs, data.rows.fitted
    widths = {
        name: value.shape[-1] for name, value in inputs.values.items() if name not in (*inputs.present, *UNPOOLED)
    }
    names = [name for name in (*BEST_FOR_DISTANCES, *sorted(widths, key=lambda name: -widths[name])) if name in widths]
    if not names or widths[names[0]] < LEAST_WIDTH:
        return None
    return fit_familiarity(names[0], inputs.values[names[0]][rows], data.examples.tasks[0].group[rows])
