"""Time each network on what it reads of one clip, beside the library that it is published for.

python -m scripts.bench.networks CLIP prints a line of JSON for each: its name, vimem's seconds and the library's. The
library's networks run in 32 bits and have random weights, which cost the same.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peft
import timm
import torch
import transformers

import vimem
from vimem.backbones import hub
from vimem.backbones.registry import load_backbone
from vimem.backbones.vit_configs import VITS
from vimem.device import choose_device, network_dtype
from vimem.features.action import Action
from vimem.features.audio import Audio
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.sequence import Sequence
from vimem.shortcuts import USUAL
from vimem.train.config import checked_config
from vimem.train.finetuning import FineTuner
from vimem.video.frames import SAMPLE_RATE_HZ, WINDOW_S
from vimem.video.reader import read_windows

DEVICE = choose_device()
IN_TIMM = {
    "clip": "vit_base_patch32_clip_quickgelu_224",
    "siglip": "vit_base_patch16_siglip_224",
    "dinov2": "vit_small_patch14_dinov2",
}
HUB_BACKBONE = "timm/resnet18.a1_in1k"
CAPTIONS = ["a dog runs along the beach at sunset with a red ball in its mouth"] * 64
FINETUNED_BLOCKS, FINETUNED_FRAMES = 5, 32

Work = Callable[[], Any]


def seconds(work: Work) -> float:
    """The least of three runs, after one to warm up."""
    times_s = []
    for _ in range(4):
        start_s = time.perf_counter()
        work()
        torch.cuda.synchronize() if DEVICE.type == "cuda" else None
        times_s.append(time.perf_counter() - start_s)
    return min(times_s[1:])


def computing(clip: Path, *features: Feature) -> Work:
    (window,) = read_windows(clip, {sampling for feature in features for sampling in feature.samplings})
    sound = np.random.default_rng(0).standard_normal(round(WINDOW_S * SAMPLE_RATE_HZ), np.float32)
    window = replace(window, sound=sound)
    last_blocks = {one.backbones[0]: {one.last_blocks} for one in features if one.last_blocks}
    for feature in features:
        feature.prepare(DEVICE, USUAL.int8)

    def compute() -> None:
        batch = Batch([window], DEVICE, [0], USUAL, last_blocks=last_blocks)
        for feature in features:
            feature(batch)

    return compute


def running(network: torch.nn.Module, *shape: int) -> Work:
    return partial(network.eval().to(DEVICE), torch.randn(shape, device=DEVICE))


def inference(clip: Path) -> Iterator[tuple[str, Work, Work]]:
    for name in VITS:
        network = timm.create_model(IN_TIMM[name], img_size=224)
        yield f"`sequence` on {name}, ten frames", computing(clip, Sequence((name,))), running(network, 10, 3, 224, 224)
    features = vimem.load_model().bundle.features.values()
    plain = running(timm.create_model(IN_TIMM["clip"]), 10, 3, 224, 224)
    yield "`default` with its adapters and screening", computing(clip, *features), plain

    config = transformers.WhisperConfig(d_model=384, encoder_layers=4, encoder_attention_heads=6, encoder_ffn_dim=1536)
    encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)
    yield "`audio`, seven seconds", computing(clip, Audio()), running(encoder, 1, 80, 3000)

    text, theirs = load_backbone("clip", DEVICE, "text"), transformers.CLIPTextModel(transformers.CLIPTextConfig())
    tokens = torch.tensor([one.ids for one in text.tokenizer.encode_batch(CAPTIONS)], device=DEVICE)
    yield f"`text`, {len(CAPTIONS)} captions", partial(text, CAPTIONS), partial(theirs.eval().to(DEVICE), tokens)

    if "BENCH_RANDOM_WEIGHTS" not in os.environ:  # these two come from the Hub
        plain = running(timm.create_model("resnet18"), 10, 3, 224, 224)
        yield "`sequence` on the Hub's ResNet-18", computing(clip, Sequence((HUB_BACKBONE,))), plain
        xclip = transformers.XCLIPModel(transformers.XCLIPConfig()).eval().to(DEVICE)
        plain = partial(xclip.get_video_features, torch.randn(1, 8, 3, 224, 224, device=DEVICE))
        yield "`action` on X-CLIP", computing(clip, Action(backbone=hub.XCLIP)), plain


def learning(network: torch.nn.Module, inputs: torch.Tensor, dtype: torch.dtype) -> Work:
    optimiser = torch.optim.AdamW([weight for weight in network.parameters() if weight.requires_grad])

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(DEVICE.type, dtype, enabled=dtype != torch.float32):
            loss = network(inputs).square().mean()
        loss.backward()
        optimiser.step()

    return step


def finetuning() -> tuple[str, Work, Work]:
    """vimem starts from cached tokens. The library's has adapters on the same blocks, and starts from pixels."""
    layers = rf"blocks\.({'|'.join(map(str, range(12 - FINETUNED_BLOCKS, 12)))})\.(attn\.(qkv|proj)|mlp\.fc[12])"
    theirs = peft.get_peft_model(timm.create_model(IN_TIMM["clip"]), peft.LoraConfig(r=8, target_modules=layers))
    tokens, settings = (
        torch.randn(FINETUNED_FRAMES, 10, 50, 768),
        checked_config("experiment=finetune")[0].model.finetune,
    )
    tuner = FineTuner(settings, 1, tokens, list(range(FINETUNED_FRAMES)))
    one_frame = tuner.augmented(tokens, list(range(FINETUNED_FRAMES)))[:, :1]
    return (
        f"a step of fine-tuning, {FINETUNED_FRAMES} frames",
        learning(tuner.to(DEVICE), one_frame.to(DEVICE), network_dtype(DEVICE)),
        learning(theirs.to(DEVICE), torch.randn(FINETUNED_FRAMES, 3, 224, 224, device=DEVICE), torch.float32),
    )


if __name__ == "__main__":
    with torch.no_grad():
        for name, *both in inference(Path(sys.argv[1])):
            print(json.dumps([name, *map(seconds, both)]))
    name, *both = finetuning()
    print(json.dumps([name, *map(seconds, both)]))
