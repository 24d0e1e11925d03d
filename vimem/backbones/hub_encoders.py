"""transformers' encoders of text, sound and video as backbones."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vimem.backbones import hub
from vimem.backbones.base import Backbone
from vimem.errors import VimemError
from vimem.video.frames import SAMPLE_RATE_HZ

MOST_TOKENS = 128


class TextEncoder(Backbone):
    def __init__(self, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.tokenizer = dtype, hub.from_pretrained("AutoTokenizer", name)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        model = hub.pretrained_model(name)
        self.network = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "text_model", model)

    def forward(self, captions: Sequence[str]) -> Tensor:
        """(N, D) the last layer's mean over each caption's tokens, as in the sentence-transformers."""
        most = min(MOST_TOKENS, self.tokenizer.model_max_length)
        options = {"padding": True, "truncation": True, "max_length": most, "return_attention_mask": True}
        tokens = self.tokenizer(list(captions), return_tensors="pt", **options).to(self.device)
        with hub.autocast(self, self.dtype):
            last = self.network(input_ids=tokens.input_ids, attention_mask=tokens.attention_mask).last_hidden_state
        real = tokens.attention_mask[..., None]
        return (last.float() * real).sum(1) / real.sum(1)


class SoundEncoder(Backbone):
    def __init__(self, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.extractor = dtype, hub.from_pretrained("AutoFeatureExtractor", name)
        if (rate_hz := getattr(self.extractor, "sampling_rate", None)) != SAMPLE_RATE_HZ:
            raise VimemError(f"{name} takes sound at {rate_hz} Hz, and an encoder must take {SAMPLE_RATE_HZ} Hz")
        model = hub.pretrained_model(name)
        self.network = model.get_encoder() if model.config.is_encoder_decoder else model

    def forward(self, sound: Tensor) -> Tensor:
        """(samples,) -> (steps, D) the last layer, less the steps of any padding to a fixed length."""
        inputs = self.extractor(sound.cpu().numpy(), sampling_rate=SAMPLE_RATE_HZ, return_tensors="pt").to(sound.device)
        with hub.autocast(self, self.dtype):
            steps = self.network(**inputs).last_hidden_state[0].float()
        return steps[: max(1, len(steps) * len(sound) // getattr(self.extractor, "n_samples", len(sound)))]


class XClip(Backbone):
    """X-CLIP (Ni et al., 2022), which learnt to match videos to the names of Kinetics' actions."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.processor = dtype, hub.from_pretrained("AutoImageProcessor", name)
        self.network = hub.pretrained_model(name)
        del self.network.text_model, self.network.prompts_generator

    def forward(self, clips: Tensor) -> Tensor:
        """(B, frames, H, W, 3) uint8 RGB -> (B, D) the video embedding."""
        mean, std = torch.tensor([self.processor.image_mean, self.processor.image_std], device=clips.device).float()
        with hub.autocast(self, self.dtype):
            return self.network.get_video_features(((clips / 255 - mean) / std).movedim(-1, 2)).pooler_output.float()
