"""The structured configs: each setting's name, type and range. Their values are in conf/."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from hydra.core.config_store import ConfigStore
from pydantic import AfterValidator, Field, TypeAdapter

Count = Annotated[int, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Probability = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Batches = Count | Annotated[float, Field(gt=0, le=1)]  # a number of them, or a share of an epoch
Name = Annotated[str, Field(min_length=1)]  # an unset shell variable leaves an empty one

# The settings that may name a file or a folder.
PATH_KEY = re.compile(
    r"data\.(root|labels|captions|val|test)|features\.\w+\.(weights|vectors|head|file)|resume|hydra\.\w+\.dir"
    r"|model\.frame_head\.unlabelled"
)


@dataclass
class Task:
    # OmegaConf cannot read a Literal in the sections that Hydra is given.
    name: Annotated[str, AfterValidator(TypeAdapter(Literal["short_term", "long_term", "both"]).validate_python)]
    meaning: str


@dataclass
class Data:
    name: Annotated[str, AfterValidator(TypeAdapter(Literal["mediaeval", "csv"]).validate_python)]
    root: Name | None
    grouped: bool
    val_fraction: Fraction
    folds: Count | None
    inner_fraction: Fraction
    labels: Name | None = None
    captions: Name | None = None
    val: Name | None = None
    test: Name | None = None


@dataclass
class Finetune:
    backbone: str
    blocks: Count
    rank: Count
    epochs: Count
    frames: Annotated[int, Field(ge=1, le=10)]
    token_dropout: Probability
    half_tokens: bool = False


@dataclass
class FrameHead:
    backbones: Annotated[list[str], Field(min_length=1)]
    unlabelled: Name | None


@dataclass
class Model:
    kernel: bool
    hidden: list[Count] | None
    dropout: Probability
    masking: Probability
    weigh_by_responses: bool
    use_short_term: bool
    batch_size: Count
    patience: Count | None
    optimiser: dict[str, Any]  # one of OPTIMISER_SETTINGS, or a `_target_` and its arguments, as are the next two
    loss: dict[str, Any] = field(default_factory=lambda: {"_target_": "torch.nn.MSELoss"})
    scheduler: dict[str, Any] = field(default_factory=dict)
    finetune: Finetune | None = None
    frame_head: FrameHead | None = None


@dataclass
class Sgd:
    name: str
    lr: Positive
    momentum: Probability = 0
    dampening: Probability = 0
    nesterov: bool = False
    weight_decay: NonNegative = 0


@dataclass
class AdamW:
    name: str
    lr: Positive
    betas: Annotated[tuple[Probability, ...], Field(min_length=2, max_length=2)] = (0.9, 0.999)
    eps: Positive = 1e-8
    amsgrad: bool = False
    weight_decay: NonNegative = 0


OPTIMISER_SETTINGS = {"sgd": Sgd, "adamw": AdamW}


@dataclass
class Trainer:
    """The arguments of lightning.Trainer that take effect. vimem sets the others, or has no use for them."""

    accelerator: str
    devices: Count | Literal["auto"]
    max_epochs: Count
    num_nodes: Count = 1
    min_epochs: Count | None = None
    max_steps: Count = -1
    min_steps: Count | None = None
    max_time: Annotated[str, Field(pattern=r"^\d+:\d+:\d+:\d+$")] | None = None
    precision: Literal[32, "32-true", "bf16-mixed", "16-mixed"] | None = None
    gradient_clip_val: Positive | None = None
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    accumulate_grad_batches: Count = 1
    limit_train_batches: Batches | None = None
    overfit_batches: Batches = 0
    val_check_interval: Annotated[float, Field(gt=0, le=1)] | None = None
    check_val_every_n_epoch: Count = 1
    fast_dev_run: bool | Count = False
    deterministic: bool | Literal["warn"] | None = None
    benchmark: bool | None = None
    detect_anomaly: bool = False
    profiler: Literal["simple", "advanced", "pytorch"] | None = None


@dataclass(kw_only=True)
class Training:
    task: Task
    data: Data
    features: dict[str, dict[str, Any] | None]  # each takes `pca`, and a `file` or its Feature class's arguments
    model: Model
    trainer: Trainer
    logger: dict[str, dict[str, Any]] = field(default_factory=dict)  # each takes the arguments of its `_target_`
    callbacks: dict[str, dict[str, Any]] = field(default_factory=dict)  # the same
    plugins: list[Name] = field(default_factory=list)
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    exact: bool
    refit: bool
    resume: bool | Name


@dataclass(kw_only=True)
class Extraction(Training):
    shards: Count
    shard: Annotated[int, Field(ge=0)]
    resume: bool


ConfigStore.instance().store("train", {"task": Task, "data": Data, "model": Model}, group="schema", package="_global_")
