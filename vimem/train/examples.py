"""What a model learns from: the training clips' labels, and every row's features on the training clips' scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.errors import VimemError
from vimem.features.captions import Vocabulary
from vimem.features.head import Head
from vimem.model.architecture import Architecture
from vimem.model.inputs import Inputs, with_captions
from vimem.model.kernel import PRIOR_FEATURE, preserve_mean
from vimem.model.kernel_fit import Labels
from vimem.model.scaler import Scalers, pooled
from vimem.train.dataset import Dataset
from vimem.train.features import CachedTokens
from vimem.train.frame_head import fit_and_score


@dataclass(frozen=True, eq=False)
class Examples:
    """A row per window of the whole data set. Only the training rows had a part in what was fitted."""

    architecture: Architecture
    scalers: Scalers
    vocabulary: Vocabulary | None
    vectors: Tensor  # of the vocabulary, after a row for padding
    scaled: Inputs
    tokens: CachedTokens | None
    files: list[str]
    clips: np.ndarray  # (N,) each row's clip
    labels: Tensor  # (N, tasks)
    label_scale: Tensor  # (2, tasks) the training clips' mean and standard deviation
    tasks: list[Labels]  # standardised
    head: Head | None  # of a model of frames

    def __len__(self) -> int:
        return len(self.clips)

    def by_clip(self, values: Any, rows: Any) -> pd.DataFrame:
        """The columns of `values`, which has these rows, with a long video's windows averaged by their lengths."""
        shares, clips = 1 / self.tasks[0].windows[rows].double().numpy(), self.clips[np.asarray(rows)]
        sums = pd.DataFrame(values).astype(float).mul(shares, axis=0).groupby(clips).sum(min_count=1)
        return sums.div(pd.Series(shares).groupby(clips).sum(), axis=0)

    def batch(self, rows: list[int]) -> dict[str, Any]:
        """Several rows at once, which is far quicker than one by one. With both tasks, the last three are (B, 2)."""
        numbers = torch.tensor(rows)
        scaled, tasks = self.scaled[numbers], [labels[numbers] for labels in self.tasks]
        return {
            "file": [self.files[row] for row in rows],
            "row": numbers,
            "features": scaled.values | ({"tokens": self.tokens[rows]} if self.tokens else {}),
            "present": scaled.present,
            "label": self.labels[numbers].squeeze(1),
            "target": torch.stack([labels.target for labels in tasks], 1).squeeze(1),
            "weight": torch.stack([labels.weights for labels in tasks], 1).squeeze(1),
        }


def fit_examples(dataset: Dataset, clips: np.ndarray) -> Examples:
    """Fit the vocabulary, the scalers and the labels' scale on these training clips."""
    table, loaded, rows = dataset.table.rows, dataset.loaded, dataset.rows_of(clips)
    labels = table[label_columns(dataset)]
    if not (labels.iloc[clips].std() > 0).all():
        raise VimemError(f"{dataset.table.source}: the scores of the training clips are all equal")
    words = dataset.word_vectors and dataset.word_vectors.narrowed_to(list(table["captions"].iloc[clips]))
    vocabulary = Vocabulary(words.words) if words else None
    vectors = torch.from_numpy(np.pad(words.vectors, ((1, 0), (0, 0)))) if words else torch.zeros(0, 0).half()
    inputs = with_captions(loaded.inputs, vocabulary, list(table["captions"]), loaded.clip_of_row)

    head, row_labels = None, torch.tensor(labels.to_numpy()[loaded.clip_of_row], dtype=torch.float32)
    if loaded.views:
        groups = torch.from_numpy(dataset.groups[loaded.clip_of_row])
        head, by_view = fit_and_score(loaded.views, row_labels[:, 0], groups, loaded.changes, rows)
        inputs = Inputs(inputs.values | {PRIOR_FEATURE: by_view.repeat(1, 5)}, inputs.present)

    architecture = _architecture(dataset, inputs, rows, vectors)
    scalers = Scalers(architecture).to(dataset.device)
    torch.manual_seed(dataset.config.seed)
    for name, scaler in scalers.items():
        if head and name == PRIOR_FEATURE:  # its scores are on the labels' scale already
            continue
        known = rows[inputs.present[name][rows].numpy()] if name in inputs.present else rows
        scaler.fit(pooled(name, inputs.values[name][known], vectors).to(dataset.device))  # type: ignore[operator]
    if PRIOR_FEATURE in architecture.components:
        components = scalers.get_buffer(f"{PRIOR_FEATURE}.components")
        components.copy_(preserve_mean(components))

    return Examples(
        architecture,
        scalers,
        vocabulary,
        vectors,
        scalers(inputs, dataset.device),
        loaded.tokens,
        list(table["file"][loaded.clip_of_row]),
        loaded.clip_of_row,
        row_labels,
        torch.tensor(np.array([labels.iloc[clips].mean(), labels.iloc[clips].std(ddof=0)]), dtype=torch.float32),
        _tasks(dataset, clips),
        head,
    )


def label_columns(dataset: Dataset) -> list[str]:
    return ["score", "long_term"] if dataset.config.task.name == "both" else ["score"]


def _architecture(dataset: Dataset, inputs: Inputs, rows: np.ndarray, vectors: Tensor) -> Architecture:
    model, plan = dataset.config.model, dataset.plan
    shapes = {name: pooled(name, value[:1], vectors).shape[1:] for name, value in inputs.values.items()}
    counts = {name: int(inputs.present[name][rows].sum()) if name in inputs.present else len(rows) for name in shapes}
    if scarce := [name for name, count in counts.items() if count < 2]:
        raise VimemError(f"fewer than 2 training clips have {scarce[0]}; leave it out with '~features.{scarce[0]}'")
    components = {n: min(most, shapes[n][-1], counts[n] - 1) for n, most in plan.components.items() if n in shapes}
    return Architecture(
        widths={name: shape[-1] for name, shape in shapes.items()},
        components=components,
        optional=plan.optional,
        words=len(vectors),
        hidden=list(model.hidden) if model.hidden else None,
        dropout=model.dropout,
        centres=0 if plan.head_backbones else len(rows) if model.kernel else None,
        steps={name: shape[0] for name, shape in shapes.items() if len(shape) > 1},
        groups={name: edges for name, edges in dataset.loaded.groups.items() if name not in components},
        finetuned=plan.tokens is not None,
        tasks=len(label_columns(dataset)),
    )


def _tasks(dataset: Dataset, clips: np.ndarray) -> list[Labels]:
    model, table, clip_of_row = dataset.config.model, dataset.table.rows, dataset.loaded.clip_of_row

    def by_row(column: pd.Series) -> Tensor:
        return torch.tensor(column[clip_of_row].to_numpy(), dtype=torch.float32)

    def standardised(name: str) -> pd.Series:
        return (table[name] - table[name][clips].mean()) / table[name][clips].std(ddof=0)

    def task(name: str, responses: str, helper: str, helper_share: float) -> Labels:
        score, help_ = standardised(name), standardised(helper)
        counts = table[responses].where((table[responses] > 0) & model.weigh_by_responses)
        return Labels(
            score=by_row(score),
            helper=by_row(help_.fillna(score)) if model.use_short_term and help_[clips].notna().any() else None,
            responses=by_row((counts / counts[clips].mean()).fillna(1)),
            windows=torch.tensor(1 / dataset.loaded.shares, dtype=torch.float32),
            group=torch.from_numpy(dataset.groups[clip_of_row]).long(),
            helper_share=helper_share,
        )

    if len(label_columns(dataset)) == 1:
        return [task("score", "responses", "short_term", 0.5)]
    # Long-term labels come from fewer people, so they help the short-term ones only as far as held-out errors show.
    return [task("score", "responses", "long_term", 0.0), task("long_term", "long_term_responses", "score", 0.5)]
