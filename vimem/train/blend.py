"""Complete a ViMemNet whose network is trained: fit its Gaussian process, its blend of the two and its intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.model.calibration import close_gap, margins
from vimem.model.inputs import Inputs
from vimem.model.kernel import prior_scores
from vimem.model.kernel_fit import fit_kernel
from vimem.model.metrics import spearman
from vimem.model.net import ViMemNet
from vimem.train.datamodule import Parts
from vimem.train.examples import Examples

MIN_BLEND_CLIPS = 10  # on fewer validation clips, the network's share would move by chance
FINETUNED_SHARE = 0.3  # expected of a fine-tuned network. The forked one is expected to add nothing.


@dataclass(frozen=True)
class Calibration:
    """Of the first task."""

    val_spearman: float  # on the clips that stopped the training, so it serves only to choose settings
    close_gap: float


def complete(
    net: ViMemNet, examples: Examples, rows: Parts, val: Inputs, optimism: float, bare: list[str]
) -> Calibration:
    """`val` holds the validation rows as the network reads them, and `bare` names what new clips come without."""
    architecture, device = net.architecture, net.margins.device
    points = net.points(examples.scaled[rows.fitted].to(device))

    def by_clip(values: Tensor, its_rows: np.ndarray) -> pd.Series:
        return examples.by_clip(values.cpu().numpy(), its_rows)[0]

    held_out = {}
    for variant in range(architecture.variants):
        lacking = architecture.lacking(variant)
        network = net.network(val.without(lacking)) if net.has_network else None
        for task, labels in enumerate(examples.tasks):
            kernel = None
            if net.kernel is not None:
                fitted = (points.without(lacking), labels[rows.fitted].to(device))
                left_out = _use_head(net, points) if examples.head else fit_kernel(net.kernel, variant, task, *fitted)
                kernel = by_clip(left_out, rows.fitted)
                if not rows.inner:
                    scores = net.kernel(
                        net.points(val.without(lacking)), torch.full((len(val),), variant, device=device)
                    )
                    kernel = pd.concat([kernel, by_clip(scores[:, task], rows.val)])
            truth = by_clip(labels.score, np.arange(len(examples)))
            own = None if network is None else by_clip(network[:, task], rows.val)
            held_out[frozenset(lacking), task] = _blend(net, (variant, task), truth, kernel, own, optimism)

    truth, val_clips = by_clip(examples.tasks[0].score, np.arange(len(examples))), np.unique(examples.clips[rows.val])
    scores = held_out[frozenset(bare), 0]
    known = truth[scores.index].to_numpy()
    # With equal labels there is no pair to judge by.
    gap = (
        close_gap(scores.to_numpy(), known) if np.ptp(known) else np.ptp(truth[examples.clips[rows.fitted]].to_numpy())
    )
    val_spearman = spearman(truth[val_clips], held_out[frozenset(), 0][val_clips])
    return Calibration(val_spearman, float(gap * net.label_scale[1, 0].item()))


def _use_head(net: ViMemNet, points: Inputs) -> Tensor:
    """In a model of frames, the head's mean score takes the Gaussian process's place."""
    assert net.kernel is not None
    mean, deviation = net.label_scale[:, 0]
    net.kernel.slopes[:], net.kernel.offsets[:] = 1 / deviation, -mean / deviation
    return (prior_scores(points) - mean) / deviation


def network_share(steps: np.ndarray, errors: np.ndarray, expected: float) -> float:
    """How far to go from the Gaussian process's scores, with these `errors`, by `steps` to the network's.

    It is the least-squares share, drawn one standard error toward the expected one, so that noise does not move it.
    """
    if len(steps) < MIN_BLEND_CLIPS:
        return expected
    length = float(np.linalg.norm(steps)) + 1e-9
    best, standard_error = steps @ errors / length**2, errors.std() / length
    return float(np.clip(np.clip(expected, best - standard_error, best + standard_error), 0, 1))


def _blend(
    net: ViMemNet,
    model: tuple[int, int],
    truth: pd.Series,
    kernel: pd.Series | None,
    network: pd.Series | None,
    optimism: float,
) -> pd.Series:
    """Set the blend and the interval of a (variant, task), and return its held-out scores by clip.

    `kernel` has a held-out score for every training clip, and `network` for the validation clips.
    """
    scores = network if kernel is None else kernel.copy()
    assert scores is not None
    errors = truth[scores.index] - scores
    if kernel is not None and network is not None:
        steps, left = (network - kernel[network.index]).to_numpy(), errors[network.index].to_numpy()
        share = network_share(steps, left, FINETUNED_SHARE * net.architecture.finetuned)
        net.dense_shares[model] = share
        scores[network.index] += (share * steps).astype(scores.dtype)
        if len(steps) >= MIN_BLEND_CLIPS:
            errors *= np.linalg.norm(left - share * steps) / np.linalg.norm(left)
    errors *= optimism ** float(net.dense_shares[model])
    mean, deviation = net.label_scale[:, model[1]].tolist()
    net.margins[model] = margins(mean + deviation * scores.to_numpy(), deviation * errors.to_numpy())
    return scores
