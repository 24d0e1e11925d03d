"""The 2018 paper's groups of features, and its names for them."""

from collections.abc import Sequence

GROUPS = {
    "G1": ("c3d", "color_histogram", "inception", "saliency", "captions"),
    "G2": ("frame_memorability",),
    "G3": ("hmp", "hog"),
}
# By the name of the experiment, which is also that of its set of features.
MODELS = {"paper_g1": "G1", "paper_g1_g2": "G1+G2", "paper": "G1+G3"}
CHOICES = ("experiment", "features", "model")  # the overrides that a model's name stands for
FEATURE_NAMES = {
    "c3d": "C3D",
    "color_histogram": "Color Histogram",
    "inception": "InceptionV3",
    "saliency": "Saliency",
    "captions": "Captions",
    "frame_memorability": "Image Memorability",
    "hmp": "HMP",
    "hog": "HoG",
}


def model_name(overrides: Sequence[str]) -> str:
    """G1, G1+G2 or G1+G3 where the overrides choose the paper's network and one of its sets of features, or else ""."""
    chosen = dict(word.lstrip("+").partition("=")[::2] for word in overrides)
    experiment = chosen.get("experiment", "")
    is_papers = chosen.get("model", "paper" if experiment in MODELS else "") == "paper"
    return MODELS.get(chosen.get("features", experiment), "") if is_papers else ""


def features_of(model: str) -> list[str]:
    return [feature for group in model.split("+") for feature in GROUPS.get(group, ())]


def describe_groups(models: Sequence[str]) -> str:
    """What the groups in these models' names are, in the paper."""
    named = {group for model in models for group in model.split("+")}
    parts = (
        f"{group}: {', '.join(map(FEATURE_NAMES.__getitem__, GROUPS[group]))}." for group in GROUPS if group in named
    )
    return " ".join(parts)
