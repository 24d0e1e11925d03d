"""Backbones by name, against their own libraries' use of them."""

import re

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from PIL import Image

import vimem
from scripts.check_network import FOOTAGE, action_texts
from tests.clips import pan
from vimem.backbones import hub
from vimem.backbones.clip_text import WIDTH, ClipText
from vimem.backbones.published import weights_file
from vimem.backbones.registry import load_backbone
from vimem.features.embedding import Embedding
from vimem.features.text import Text

CPU, RESNET = torch.device("cpu"), "timm/resnet18.a1_in1k"


def similarity(ours, theirs):
    return float(F.cosine_similarity(torch.as_tensor(ours).float().flatten(), theirs.flatten(), 0))


@pytest.mark.parametrize("name", [RESNET, "facebook/dinov2-small"])
@torch.no_grad()
def test_a_picture_gets_the_models_own_preprocessing(name, photos):
    picture, feature = Image.fromarray(photos["chelsea"]), Embedding((name,))
    assert re.fullmatch(rf"{name}@[0-9a-f]{{40}}", feature.settings()["backbones"][0])
    if name == RESNET:
        network = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
        expected = network(timm.data.create_transform(**timm.data.resolve_model_data_config(network))(picture)[None])
    else:
        inputs = hub.from_pretrained("AutoImageProcessor", name)(picture, return_tensors="pt")
        tokens = hub.pretrained_model(name)(**inputs).last_hidden_state[0]
        expected = torch.cat([tokens[0], tokens.mean(0)])
    assert similarity(vimem.extract(picture, feature).data, expected) > 0.99


def test_a_backbone_stays_frozen_inside_a_module_that_trains():
    backbone, frames = load_backbone(hub.pinned(RESNET), CPU), torch.randint(256, (2, 235, 235, 3), dtype=torch.uint8)
    before = backbone(frames).output
    torch.nn.Sequential(backbone).train()
    assert torch.equal(backbone(frames).output, before) and not any(p.requires_grad for p in backbone.parameters())


def test_a_name_that_is_no_model_or_is_not_in_the_offline_folder_gets_advice(tmp_path, monkeypatch):
    with pytest.raises(vimem.VimemError, match="resnet18 is not clip or siglip or dinov2, nor a Hugging Face"):
        Embedding(("resnet18",))
    monkeypatch.setenv("VIMEM_BACKBONES", str(tmp_path))
    with pytest.raises(vimem.VimemError, match=r"hf download timm/resnet50\.a1_in1k --cache-dir DIR"):
        Embedding(("timm/resnet50.a1_in1k",))


@torch.no_grad()
def test_clips_text_matches_its_pictures_whatever_the_padding(photos):
    from safetensors import safe_open

    captions = [
        "an astronaut",
        "a cup of coffee on a saucer",
        "a cat",
        "a rocket on its launch pad <|endoftext|> " * 20,
    ]
    encoder = ClipText(torch.float32)
    ends = encoder(captions)
    torch.testing.assert_close(encoder(captions[2:3])[0], ends[2], atol=1e-3, rtol=0)
    with safe_open(weights_file("clip"), "pt") as file:
        gain, bias, projection = map(file.get_tensor, ("ln_final.weight", "ln_final.bias", "text_projection"))
    texts = F.normalize((ends[:, :WIDTH] * gain + bias) @ projection).numpy()
    pictures = vimem.extract(list(photos.values()), "sequence")["sequence"].mean(1)
    assert list((pictures @ texts.T).argmax(1)) == [0, 1, 2, 3]


def test_a_sentence_transformer_knows_a_paraphrase():
    clips = [("a dog runs",), (), ("a puppy is running",), ("tax forms", "a long meeting about the yearly budget")]
    (dog, none, puppy, office), _ = Text(("sentence-transformers/all-MiniLM-L6-v2",))(clips, CPU)
    dog = torch.tensor(dog).float()
    assert not none.any() and similarity(puppy, dog) > 0.6 > 0.2 > similarity(office, dog)


def test_xclip_tells_real_actions_apart(open_data):
    from vimem.features.action import Action
    from vimem.video.reader import read_windows

    action = Action(backbone=hub.XCLIP)
    windows = (next(read_windows(open_data / "footage" / file, action.samplings, first=1)) for file in FOOTAGE)
    videos = vimem.extract([window.frames[action.samplings[0]].pixels for window in windows], action).data
    assert list((videos @ action_texts(list(FOOTAGE.values())).T).argmax(1)) == [0, 1, 2, 3]


def test_the_sequence_follows_the_order_of_the_shots(photos):
    frames = np.stack([photos["coffee"]] * 2 + pan(photos["rocket"], 2, margin=0))
    forward, backward = vimem.extract([frames, frames[::-1]], "sequence")["sequence"]
    assert (
        similarity(forward[0], torch.tensor(backward[8]))
        > 0.999
        > 0.8
        > similarity(forward[0], torch.tensor(forward[8]))
    )
