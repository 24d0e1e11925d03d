"""Fit one ViMemNet on some of a data set's clips. Nothing here sees the others."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.errors import VimemError
from vimem.features.captions import Vocabulary
from vimem.model.calibration import close_gap, margins
from vimem.model.inputs import Inputs, with_captions
from vimem.model.kernel import PRIOR_FEATURE, preserve_mean
from vimem.model.kernel_fit import Labels, fit_kernel
from vimem.model.lightning import Examples
from vimem.model.metrics import spearman
from vimem.model.net import SALIENCY_GRID, Architecture, ViMemNet
from vimem.train.datamodule import ClipDataModule
from vimem.train.trainer import train_dense

MIN_BLEND_CLIPS = 10  # of the inner split; on fewer, the network would win a share by chance


@dataclass(frozen=True, eq=False)
class Fitted:
    net: ViMemNet
    vocabulary: Vocabulary | None
    inputs: Inputs  # of every clip in the data set, with the captions in this model's vocabulary
    points: Inputs  # the training rows, scaled
    used_other_task: bool
    inner_spearman: float
    close_gap: float
    curve: pd.DataFrame


def fit(data: ClipDataModule, clips: np.ndarray, folder: Path, name: str) -> Fitted:
    """`clips` are positions in the data's table. Logs and the checkpoint for resuming go under `folder`, as `name`."""
    config, table = data.config, data.table.rows
    scores = table["score"].to_numpy()
    if not scores[clips].std() > 0:
        raise VimemError(f"{data.table.source}: the scores of the training clips are all equal")
    rows = np.flatnonzero(np.isin(data.clip_of_row, clips))
    clip_of_row = data.clip_of_row[rows]

    torch.manual_seed(config.seed)
    words = data.word_vectors and data.word_vectors.narrowed_to(list(table["captions"].iloc[clips]))
    vocabulary = Vocabulary(words.words) if words else None
    inputs = with_captions(data.inputs, vocabulary, list(table["captions"]), data.clip_of_row)
    training = inputs[rows].to(data.device)
    net = _new_net(data, training, words.vectors if words else None)
    net.label_scale.copy_(torch.tensor([scores[clips].mean(), scores[clips].std()]))
    if scores[clips].min() >= 0 and scores[clips].max() <= 1:  # shares of people
        net.label_bounds.copy_(torch.tensor([0, 1]))
    points, forked = net.scale(training)
    del training
    labels = _labels(data, clips, clip_of_row)

    inner_clips = data.inner_split(clips)
    is_inner = torch.from_numpy(np.isin(clip_of_row, inner_clips)).to(data.device)
    curve = pd.DataFrame()
    if net.dense is not None:
        targets = labels.score if labels.helper is None else (labels.score + labels.helper) / 2
        weights = 2 / (1 + 1 / labels.responses) / labels.windows  # as if half of the error came from few responses
        data.feed(Examples(forked, targets, weights / weights.mean()), is_inner)
        curve = train_dense(net, data, folder, name)
    net.to(data.device).eval().requires_grad_(False)

    def by_clip(values: Tensor) -> pd.Series:
        return pd.Series(values.cpu().numpy()).groupby(clip_of_row).mean()

    truth, inner = by_clip(labels.score), np.isin(np.unique(clip_of_row), inner_clips)
    held_out = []
    for variant in range(len(net.margins)):
        lacking = [name for bit, name in enumerate(net.architecture.optional) if variant >> bit & 1]
        kernel = dense = None
        if net.kernel is not None:
            kernel = by_clip(fit_kernel(net.kernel, variant, points.without(lacking), labels))
        if net.dense is not None:
            dense = by_clip(net.dense.in_parts(forked.without(lacking), net.vectors))[inner]
        held_out.append(_blend(net, variant, truth, kernel, dense, _optimism(curve)))

    bare, bare_truth = held_out[-1].to_numpy(), truth[held_out[-1].index].to_numpy()
    gap = close_gap(bare, bare_truth) if np.ptp(bare_truth) else np.ptp(truth.to_numpy())  # no pair to judge by
    gap = float(gap * net.label_scale[1].item())
    inner_spearman = spearman(truth[inner].to_numpy(), held_out[0][truth.index[inner]].to_numpy())
    return Fitted(net, vocabulary, inputs, points, labels.helper is not None, inner_spearman, gap, curve)


def _new_net(data: ClipDataModule, training: Inputs, vectors: np.ndarray | None) -> ViMemNet:
    """An untrained network, with its scalers fitted."""
    model = data.config.model
    pooled = {"saliency": int(np.prod(SALIENCY_GRID)), "captions": 0 if vectors is None else vectors.shape[1]}
    widths = {name: pooled.get(name, value.shape[1]) for name, value in training.values.items()}
    known = {name: training.present.get(name, slice(None)) for name in widths}
    counts = {name: int(training.present[name].sum()) if name in training.present else len(training) for name in widths}
    if scarce := [name for name, count in counts.items() if count < 2]:
        raise VimemError(f"fewer than 2 training clips have {scarce[0]}; leave it out with '~features.{scarce[0]}'")
    architecture = Architecture(
        widths=widths,
        components={
            name: min(most, widths[name], counts[name] - 1)
            for name, most in data.plan.components.items()
            if name in widths
        },
        optional=data.plan.optional,
        words=0 if vectors is None else len(vectors) + 1,
        hidden=list(model.hidden) if model.hidden else None,
        dropout=model.dropout,
        centres=len(training) if model.kernel else None,
    )
    net = ViMemNet(architecture).to(data.device)
    if vectors is not None:
        net.vectors[1:] = torch.from_numpy(vectors)
    for name, scaler in net.scalers.items():
        scaler.fit(net.as_vector(name, training.values[name][known[name]]))  # type: ignore[operator]
    if PRIOR_FEATURE in architecture.components:
        components = net.get_buffer(f"scalers.{PRIOR_FEATURE}.components")
        components.copy_(preserve_mean(components))
    return net


def _labels(data: ClipDataModule, clips: np.ndarray, clip_of_row: np.ndarray) -> Labels:
    model, table = data.config.model, data.table.rows.iloc[clips]

    def by_row(column: pd.Series) -> Tensor:
        return torch.tensor(column[clip_of_row].to_numpy(), dtype=torch.float32, device=data.device)

    def standardised(column: pd.Series) -> pd.Series:
        return (column - column.mean()) / column.std(ddof=0)

    score, helper = standardised(table["score"]), standardised(table["short_term"])
    responses = table["responses"].where((table["responses"] > 0) & model.weigh_by_responses)
    return Labels(
        score=by_row(score),
        helper=by_row(helper.fillna(score)) if model.use_short_term and helper.notna().any() else None,
        responses=by_row((responses / responses.mean()).fillna(1)),
        windows=by_row(pd.Series(clip_of_row).value_counts()),
        group=torch.from_numpy(data.groups[clip_of_row]).long().to(data.device),
    )


def _optimism(curve: pd.DataFrame) -> float:
    """The factor by which early stopping understates the inner split's errors, judged by the epochs just after."""
    if curve.empty:
        return 1.0
    losses = curve["inner_loss"][curve["inner_loss"].argmin() :][:5]
    return float(np.sqrt(losses.mean() / losses.min()))


def _blend(
    net: ViMemNet, variant: int, truth: pd.Series, kernel: pd.Series | None, dense: pd.Series | None, optimism: float
) -> pd.Series:
    """Set a variant's blend and interval, and return its held-out scores by clip.

    `kernel` has a held-out score for every training clip, and `dense` for those of the inner split.
    """
    scores = dense if kernel is None else kernel.copy()
    assert scores is not None
    errors = truth[scores.index] - scores
    if kernel is not None and dense is not None and len(dense) >= MIN_BLEND_CLIPS:
        step, left = dense - kernel[dense.index], errors[dense.index]
        # Least squares, less one standard error: so that noise in the inner split gives the network no weight.
        share = np.clip((step @ left - left.std(ddof=0) * np.sqrt(step @ step)) / (step @ step + 1e-9), 0, 1)
        net.dense_shares[variant] = float(share)
        scores[dense.index] += (share * step).astype(scores.dtype)
        errors *= np.linalg.norm(left - share * step) / np.linalg.norm(left)
    errors *= optimism ** float(net.dense_shares[variant])
    mean, deviation = net.label_scale.tolist()
    net.margins[variant] = margins(mean + deviation * scores.to_numpy(), deviation * errors.to_numpy())
    return scores
