"""All that sets the shapes of a ViMemNet's tensors. A model file records it."""

from dataclasses import dataclass, field
from itertools import pairwise

UNPOOLED = ("saliency", "captions")  # their forks read maps and words, which the Gaussian process reads pooled
COSINES = 3  # of a sequence, the Gaussian process reads the mean and the two slowest changes


@dataclass(frozen=True)
class Architecture:
    widths: dict[str, int]  # of each feature as a vector, or of one step of a sequence, before any PCA
    components: dict[str, int]  # for the features that go through PCA
    optional: list[list[str]]  # sets of inputs that a clip may lack, such as all that come from its captions
    words: int  # rows of the word table; row 0 is padding
    hidden: list[int] | None  # the forked network's widths, or None without it
    dropout: float
    centres: int | None  # the Gaussian process's rows, or None without it
    steps: dict[str, int] = field(default_factory=dict)  # of the features that are sequences in time
    groups: dict[str, list[int]] = field(default_factory=dict)  # where a feature is split, for a kernel on each part
    finetuned: bool = False  # the network is a fine-tuned backbone, whose frame scores come as an input
    tasks: int = 1

    @property
    def scaled_widths(self) -> dict[str, int]:
        return self.widths | self.components

    @property
    def kernels(self) -> list[tuple[str, slice]]:
        """The feature and the columns that each of the Gaussian process's kernels reads."""
        kernels = []
        for name, width in self.scaled_widths.items():
            if name in self.steps:
                edges = list(range(0, (COSINES + 1) * width, width))
            else:
                edges = [0, *self.groups.get(name, []), width]
            kernels += [(name, slice(start, end)) for start, end in pairwise(edges) if start < end]
        return kernels

    @property
    def variants(self) -> int:
        """Each combination of optional inputs is a variant, whose number's bits say which it lacks."""
        return 2 ** len(self.optional)

    def shape_of(self, name: str) -> tuple[int, ...]:
        """Of one row of a feature, before it is scaled."""
        return (self.steps[name], self.widths[name]) if name in self.steps else (self.widths[name],)

    def lacking(self, variant: int) -> list[str]:
        return [name for bit, names in enumerate(self.optional) if variant >> bit & 1 for name in names]
