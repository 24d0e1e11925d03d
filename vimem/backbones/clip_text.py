"""CLIP's text encoder, whose weights are in the same file as its image encoder's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vimem.backbones.base import Backbone
from vimem.backbones.published import weights_file
from vimem.backbones.transformer import Block, normalised, read_state, silu
from vimem.backbones.vit_configs import OPEN_CLIP_BLOCKS

RENAMES = {r"^(?!visual|logit_scale|ln_final|text_projection)(transformer\.resblocks\.)?": "", **OPEN_CLIP_BLOCKS}
WIDTH, DEPTH, CONTEXT_TOKENS = 512, 12, 77
MEAN_LAYER = 7  # counted from 0


class ClipText(Backbone):
    def __init__(self, dtype: torch.dtype) -> None:
        from tokenizers import Tokenizer

        super().__init__()
        self.tokenizer = Tokenizer.from_file(str(weights_file("clip_tokenizer")))
        self.tokenizer.encode_special_tokens = True  # a caption that spells one is only text
        self.tokenizer.enable_truncation(CONTEXT_TOKENS)
        self.tokenizer.enable_padding()
        state = read_state(weights_file("clip"), RENAMES, dtype, quick_gelu=True)
        self.token_embedding = nn.Embedding.from_pretrained(state["token_embedding.weight"])
        self.positional_embedding = nn.Parameter(state["positional_embedding"])
        self.blocks = nn.ModuleList(Block(WIDTH, silu, causal=True) for _ in range(DEPTH))
        self.load_state_dict(state, assign=True)

    def forward(self, captions: Sequence[str]) -> Tensor:
        """(N, 1024): the end token of the last layer, from which CLIP's embedding is projected, and a mean word."""
        encodings = self.tokenizer.encode_batch(list(captions))
        tokens = torch.tensor([encoding.ids for encoding in encodings], device=self.device)
        real = torch.tensor([encoding.attention_mask for encoding in encodings], device=self.device)
        x = self.token_embedding(tokens) + self.positional_embedding[: tokens.shape[1]]
        for layer, block in enumerate(self.blocks):  # attention is causal, so padding does not reach the words
            x, _ = block(x)
            if layer == MEAN_LAYER:
                mean = (normalised(x) * real[..., None])[:, 1:].sum(1) / real[:, 1:].sum(1, keepdim=True)
        return torch.cat([normalised(x[torch.arange(len(x)), real.sum(1) - 1]), mean], 1)
