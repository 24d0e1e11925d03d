"""Fine-tune a backbone's last blocks with low-rank adapters (Hu et al., 2022), from their cached input tokens."""

from typing import Any

import torch
from torch import Tensor, nn

from vimem.backbones.last_blocks import LastBlocks
from vimem.backbones.transformer import LAYERS
from vimem.features.finetune import FineTuned
from vimem.features.head import Head
from vimem.train.features import CachedTokens

SCALING_ROWS = 64  # whose frozen embeddings set the scale of the head's inputs
HEAD_GAIN = 0.15  # the head learns at this share of the adapters' rate
QUICK_FRAMES = [4, 5]  # one of each view, for the validation after each epoch


class FineTuner(nn.Module):
    def __init__(self, settings: Any, tasks: int, tokens: CachedTokens, training_rows: list[int]) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__()
        self.settings = settings
        self.network = network = LastBlocks(settings.backbone, settings.blocks, tasks, torch.float32)
        with torch.no_grad():
            rows = training_rows[:: max(1, len(training_rows) // SCALING_ROWS)]
            embeddings = network.embed(tokens[rows][:, QUICK_FRAMES[0]])
            network.mean.copy_(embeddings.mean(0))
            network.gain.copy_(HEAD_GAIN / embeddings.std(0).clamp(min=0.01))
        config = LoraConfig(r=settings.rank, lora_alpha=settings.rank, target_modules=list(LAYERS))
        inject_adapter_in_model(config, network.blocks)  # which freezes all else in them

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, frames, tokens, width) -> (B, frames, tasks)."""
        if self.training:
            return self.network(tokens)
        if (frames := tokens.shape[1]) > 2 and torch.equal(tokens[:, 2:], tokens[:, :-2]):  # stills, in their two views
            return self(tokens[:, :2]).repeat(1, frames // 2, 1)
        if not self.settings.half_tokens:
            return self.network(tokens)
        return torch.stack([self.network.on_half(tokens[:, view::2], view) for view in (0, 1)], 2).flatten(1, 2)

    def augmented(self, tokens: Tensor, seeds: list[int]) -> Tensor:
        """Some of each row's frames, and of those the first token and some of the others.

        Each row has its own seed, so that it gets the same in any batch and any process.
        """
        _, frames, count, _ = tokens.shape
        kept, rows = max(1, round((count - 1) * (1 - self.settings.token_dropout))), []
        for row, seed in zip(tokens, seeds, strict=True):
            generator = torch.Generator().manual_seed(seed)
            chosen = torch.randperm(frames, generator=generator)[: self.settings.frames]
            patches = 1 + torch.rand(len(chosen), count - 1, generator=generator).argsort(1)[:, :kept]
            rows.append(row[chosen[:, None], nn.functional.pad(patches, (1, 0))].float())
        return torch.stack(rows)

    def as_feature(self) -> FineTuned:
        """Only the adapters and the head, which `LastBlocks` takes."""
        arrays = {}
        for name, tensor in self.network.state_dict().items():
            layer, is_adapter, rest = name.partition(".lora_")
            if is_adapter:
                arrays[f"{layer}.weight.{'down' if rest[0] == 'A' else 'up'}"] = tensor.half().cpu().numpy()
            elif not name.startswith("blocks."):
                arrays[name] = tensor.cpu().numpy()
        return FineTuned(Head((self.settings.backbone,), arrays), self.settings.blocks, self.settings.half_tokens)
