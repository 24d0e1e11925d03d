"""The networks, against timm, pytorchvideo and a plain restatement, with real weights where they are public."""

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import checkpoint_filter_fn

import vimem
from tests.clips import pan
from vimem.backbones import vit
from vimem.backbones.c3d import C3dNetwork
from vimem.backbones.published import weights_file
from vimem.errors import VimemError
from vimem.features.action import Action
from vimem.features.batch import Batch
from vimem.features.c3d import C3d
from vimem.features.embedding import Embedding
from vimem.features.inception import Inception
from vimem.features.sequence import Sequence
from vimem.video.reader import read_windows

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def frames(photos):
    return torch.tensor(
        np.stack([Image.fromarray(photos[name]).resize((224, 224)) for name in ("astronaut", "coffee")])
    )


def siglip_for_timm(published):
    state = {key.removeprefix("vision_model."): value for key, value in published.items() if "vision_model" in key}
    renamed = {
        "pos_embed": state["embeddings.position_embedding.weight"][None],
        "attn_pool.latent": state["head.probe"],
    }
    for part in ("weight", "bias"):
        names = {"patch_embed.proj": "embeddings.patch_embedding", "norm": "post_layernorm"}
        names |= {"attn_pool.proj": "head.attention.out_proj", "attn_pool.norm": "head.layernorm"}
        names |= {f"attn_pool.mlp.{fc}": f"head.mlp.{fc}" for fc in ("fc1", "fc2")}
        for layer in range(12):
            ours, theirs = f"blocks.{layer}.", f"encoder.layers.{layer}."
            renamed[f"{ours}attn.qkv.{part}"] = torch.cat([state[f"{theirs}self_attn.{x}_proj.{part}"] for x in "qkv"])
            names |= {f"{ours}norm{n}": f"{theirs}layer_norm{n}" for n in (1, 2)}
            names |= {f"{ours}mlp.fc{n}": f"{theirs}mlp.fc{n}" for n in (1, 2)}
            names[f"{ours}attn.proj"] = f"{theirs}self_attn.out_proj"
        renamed |= {f"{ours}.{part}": state[f"{theirs}.{part}"] for ours, theirs in names.items()}
        renamed[f"attn_pool.q.{part}"], renamed[f"attn_pool.kv.{part}"] = state[f"head.attention.in_proj_{part}"].split(
            [768, 1536]
        )
    return renamed


def dinov2_for_timm(published):
    renames = {"embeddings.patch_embeddings.projection": "patch_embed.proj", "embeddings.cls_token": "cls_token"}
    renames |= {"encoder.layer": "blocks", "attention.output.dense": "attn.proj", "layernorm": "norm"}
    renames |= {"layer_scale": "ls", "lambda1": "gamma", "attention.attention.query": "attn.qkv"}
    state = {}
    for key, value in published.items():
        if ".query." in key:
            value = torch.cat([published[key.replace("query", part)] for part in ("query", "key", "value")])
        for theirs, timms in renames.items():
            key = key.replace(theirs, timms)
        if not key.startswith("embeddings") and ".attention." not in key:
            state[key] = value
    positions = resample_abs_pos_embed(published["embeddings.position_embeddings"], [16, 16], antialias=False)
    return state | {"pos_embed": positions}


@pytest.mark.parametrize("name", ["clip", "siglip", "dinov2"])
@torch.no_grad()
def test_the_transformers_equal_timms(name, frames):
    published = load_file(weights_file(name))
    if name == "clip":
        reference = timm.create_model("vit_base_patch32_clip_quickgelu_224.openai", num_classes=512)
        reference.load_state_dict(checkpoint_filter_fn(published, reference))
    elif name == "dinov2":
        reference = timm.create_model("vit_small_patch14_dinov2", img_size=224)
        reference.load_state_dict(dinov2_for_timm(published))
    else:
        reference = timm.create_model("vit_base_patch16_siglip_224.webli", act_layer="gelu_tanh")
        reference.load_state_dict(siglip_for_timm(published))
    mean, std = (torch.tensor(reference.pretrained_cfg[key]) for key in ("mean", "std"))
    pixels = ((frames / 255 - mean) / std).permute(0, 3, 1, 2)
    activations = {}
    for layer, block in enumerate(reference.blocks):
        block.mlp.act.register_forward_hook(lambda _, __, out, layer=layer: activations.update({layer: out.clone()}))
    output = reference.eval()(pixels)
    tokens = reference.forward_intermediates(pixels, [10], intermediates_only=True)[0].movedim(1, -1)

    encoding = vit.Vit(name, torch.float32)(frames)
    torch.testing.assert_close(encoding.output, output, atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(
        encoding.maps.chunk(4, -1)[-1].float(), F.layer_norm(tokens, tokens.shape[-1:]), atol=2e-2, rtol=1e-2
    )
    first_patch, gain = reference.num_prefix_tokens, 1.702 if name == "clip" else 1
    expected = [activations[layer][:, : first_patch or None].mean(1) for layer in (8, 9, 10, 11)]
    expected += [activations[layer][:, first_patch:].amax(1) for layer in (4, 6, 8, 10)]
    torch.testing.assert_close(
        encoding.activations, (gain * torch.stack(expected, 1) + 0.3).sqrt(), atol=5e-3, rtol=1e-3
    )


@torch.no_grad()
def test_inception_equals_timms_and_sees_a_cat(run_feature, photos):
    values, frames = run_feature(Inception(), photos["chelsea"])
    reference = timm.create_model("inception_v3.tv_in1k").eval()
    reference.load_state_dict(load_file(weights_file("inception")))
    expected = reference(torch.tensor(frames[:1]).permute(0, 3, 1, 2) / 127.5 - 1)[0].numpy()
    assert np.corrcoef(values[:1000], expected)[0, 1] > 0.995
    assert values[:1000].argmax() in range(281, 286)  # ImageNet's cats


@torch.no_grad()
def test_c3d_equals_the_papers_layers(run_feature, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("VIMEM_FLOAT32", "1")
    state = C3dNetwork(101).state_dict()
    torch.save({name: tensor.mul_(2) for name, tensor in state.items()}, tmp_path / "c3d.pickle")
    values, frames = run_feature(
        C3d(str(tmp_path / "c3d.pickle"), preprocessing="bgr"), np.stack(pan(photos["rocket"], 24))
    )

    x = torch.tensor(frames[..., ::-1] - (90, 98, 102)).float().permute(3, 0, 1, 2)[None]
    stages = [
        (["1"], (1, 2, 2), 0),
        (["2"], 2, 0),
        (["3a", "3b"], 2, 0),
        (["4a", "4b"], 2, 0),
        (["5a", "5b"], 2, (0, 1, 1)),
    ]
    for names, window, padding in stages:
        for name in names:
            x = F.conv3d(x, state[f"conv{name}.weight"], state[f"conv{name}.bias"], padding=1).relu()
        x = F.max_pool3d(x, window, window, padding)
    x = x.view(8192)
    for name in ("fc6", "fc7", "fc8"):
        x = state[f"{name}.weight"] @ x.relu() + state[f"{name}.bias"]
    np.testing.assert_allclose(values, x, atol=1e-3 * float(x.abs().max()))


@torch.no_grad()
def test_action_reads_the_zoos_format_and_finds_a_moved_file(run_feature, photos, tmp_path, monkeypatch):
    if not hasattr(torch.jit, "script"):
        pytest.skip("pytorchvideo, the reference, needs a PyTorch that has TorchScript")
    from pytorchvideo.models.hub import x3d_s

    zoo, clip = x3d_s(head_activation=None), np.stack(pan(photos["rocket"]))
    for norm in (layer for layer in zoo.modules() if isinstance(layer, torch.nn.BatchNorm3d)):
        norm.weight.uniform_(0.5, 1.5)  # the last of each block starts at zero, which would hide its branch
        norm.momentum = 1
    zoo(torch.randn(1, 3, 13, 160, 160))
    torch.save({"model_state": zoo.eval().state_dict(), "epoch": 300}, tmp_path / "X3D_S.pyth")
    feature = Action(str(tmp_path / "X3D_S.pyth"))
    values, frames = run_feature(feature, clip)
    logits = zoo(((torch.tensor(frames) / 255 - 0.45) / 0.225).permute(3, 0, 1, 2)[None])[0]
    np.testing.assert_allclose(values, logits, atol=1e-4 * float(logits.std()))

    (tmp_path / "X3D_S.pyth").rename(tmp_path / "moved.pyth")
    with pytest.raises(VimemError, match=r"X3D_S.pyth is missing.*VIMEM_BACKBONES"):
        feature.load(CPU)
    monkeypatch.setenv("VIMEM_BACKBONES", str(tmp_path))
    np.testing.assert_array_equal(run_feature(feature, clip)[0], values)


def test_weights_of_another_network_are_refused(tmp_path):
    torch.save({"fc8.bias": torch.zeros(3)}, tmp_path / "other.pt")
    with pytest.raises(VimemError, match=r"other.pt does not hold the expected weights"):
        Action(str(tmp_path / "other.pt")).load(CPU)


def test_a_folder_of_backbones_serves_only_the_pinned_weights(tmp_path, monkeypatch):
    published = weights_file("inception")
    monkeypatch.setenv("VIMEM_BACKBONES", str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(published.read_bytes()[:-1] + b"!")
    with pytest.raises(VimemError, match="no intact copy of timm/inception_v3"):
        weights_file("inception")
    (tmp_path / "copy.safetensors").symlink_to(published)
    assert weights_file("inception") == tmp_path / "copy.safetensors"


@pytest.mark.parametrize(("still", "expected"), [(False, 13), (True, 2)])
@torch.no_grad()
def test_the_backbone_sees_each_frame_once(photos, monkeypatch, still, expected):
    bundle, seen, call = vimem.load_model().bundle, [], vit.Vit.forward
    monkeypatch.setattr(
        vit.Vit, "forward", lambda self, frames, *rest: seen.extend(frames) or call(self, frames, *rest)
    )
    features = [Embedding(), Sequence(), bundle.saliency, *bundle.features.values()]
    source = photos["coffee"] if still else np.stack(pan(photos["coffee"]))
    window = next(read_windows(source, {sampling for feature in features for sampling in feature.samplings}))
    batch = Batch([window], CPU, [0])
    for feature in features:
        feature.prepare(CPU)
        feature(batch)
    assert len(seen) == expected


def test_saliency_finds_the_face(run_feature, photos):
    maps = run_feature(vimem.load_model(device="cpu").bundle.saliency, photos["astronaut"])[0]
    assert maps.shape == (3, 68, 120) and maps.mean((1, 2)) == pytest.approx(1, abs=1e-2)
    row, column = np.unravel_index(maps[0].argmax(), (68, 120))
    assert 0.12 < row / 68 < 0.35 and 0.35 < column / 120 < 0.53
