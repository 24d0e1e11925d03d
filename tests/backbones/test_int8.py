import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from vimem.backbones.int8 import INT8_BACKBONES
from vimem.backbones.registry import load_backbone
from vimem.device import suits_int8

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not suits_int8(CPU), reason="this processor gains nothing from int8")


@pytest.fixture(scope="module")
def frames(photos):
    noise = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)  # unlike what was measured
    return torch.tensor(np.stack([photos["astronaut"][:224, :224], photos["coffee"][:224, :224], noise, 0 * noise]))


@pytest.mark.parametrize("name", INT8_BACKBONES)
def test_its_embeddings_are_near_the_exact_ones_and_do_not_depend_on_the_batch(name, frames):
    with torch.no_grad():
        exact, quantised = (load_backbone(name, CPU, int8=int8)(frames).output for int8 in (False, True))
        alone = load_backbone(name, CPU, int8=True)(frames[:1]).output
    assert not torch.equal(exact, quantised)
    assert F.cosine_similarity(exact, quantised).min() > 0.99
    assert F.cosine_similarity(alone, quantised[:1]) > 0.999


def test_its_gradients_are_near_the_exact_ones(frames):
    gradients = []
    for int8 in (False, True):
        encoding = load_backbone("clip", CPU, int8=int8)(frames[:2], trace=True)
        gradients += torch.autograd.grad(encoding.output[:, ::2].sum(), list(encoding.tokens.values()))
    assert F.cosine_similarity(*(gradient.flatten(1) for gradient in gradients)).min() > 0.95


def test_avx2_whose_sums_can_saturate_gives_the_same_scores(clips):
    code = f"""
import vimem
for exact in False, True:
    print(vimem.predict({str(clips / "coffee.mp4")!r}, vimem.load_model(exact=exact))["score"][0])
"""
    limits = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    fast, exact = map(float, subprocess.check_output([sys.executable, "-c", code], env=os.environ | limits).split())
    assert 0 < abs(fast - exact) < 0.01
