"""A training run's figures in words, for its log and its report."""

from typing import Any


def result_sets(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The figures of each task on the held-out clips and on any test clips, all under the keys of the first."""
    tasks = (
        {" (short-term)": metrics, " (long-term)": metrics | metrics["long_term"]}
        if "long_term" in metrics
        else {"": metrics}
    )
    sets = {}
    for task, figures in tasks.items():
        sets[f"held-out clips{task}"] = figures
        if test := {name.removeprefix("test_"): value for name, value in figures.items() if name.startswith("test_")}:
            sets[f"test clips{task}"] = test | {f"val_{name}": value for name, value in test.items()}
    return sets


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.3f}"


def with_interval(metrics: dict[str, Any], key: str) -> str:
    """A figure of metrics.json, such as 0.512 (0.401 to 0.608)."""
    low, high = metrics[f"{key}_low"], metrics[f"{key}_high"]
    return f"{figure(metrics[key])} ({'no interval' if low is None else f'{figure(low)} to {figure(high)}'})"


def verdict(metrics: dict[str, Any]) -> tuple[str, str]:
    """Whether the model beats the baseline and chance, in a sentence; and then by how much, and how sure that is."""
    if metrics["val_spearman"] is None:
        return "This run cannot judge the model.", "The clips that were held out together have equal labels."
    figures = (
        f"Its Spearman is {figure(metrics['val_spearman'])}, against {figure(metrics['ridge_spearman'])} for ridge "
        f"regression: a difference of {metrics['over_ridge_spearman']:+z.3f}"
    )
    low, high = metrics["over_ridge_spearman_low"], metrics["over_ridge_spearman_high"]
    if low is None:
        reason = metrics["no_interval"] or "too few of the held-out labels differ"
        return (
            "There is too little data to tell whether the model beats the baseline, or chance.",
            f"{figures}. These figures have no interval and may be far off: {reason}.",
        )
    figures += f", with a 95% interval from {low:+z.3f} to {high:+z.3f}."
    own_low = metrics["val_spearman_low"]
    if (metrics["val_spearman"] if own_low is None else own_low) <= 0:
        return "The model is not shown to rank clips better than chance.", figures
    if low > 0:
        return "The model beats the baseline.", figures
    if high < 0:
        return "The model ranks clips better than chance, but worse than the baseline.", figures
    return "The model ranks clips better than chance, but is not shown to beat the baseline.", figures
