import torch
from torch import nn

from vimem.model.architecture import Architecture
from vimem.model.forks import CaptionFork, ForkedNetwork


def test_the_caption_fork_takes_the_last_real_words_state():
    fork, vectors = CaptionFork(4), torch.randn(6, 4)
    states = [fork.lstm(vectors[words][None])[1][0][0, 0] for words in ([1, 2], [3])]
    padded = fork(torch.tensor([[[1, 2, 0, 0], [0, 0, 0, 0]], [[1, 2, 0, 0], [3, 0, 0, 0]]]), vectors)
    torch.testing.assert_close(padded, torch.stack([states[0], (states[0] + states[1]) / 2]))


def test_the_papers_config_builds_the_papers_layers(compose):
    config = compose("experiment=paper")
    network = ForkedNetwork(
        Architecture({"saliency": 60, "captions": 100, "hog": 256}, {}, [], 1, config.model.hidden, 0, None)
    )
    assert [type(layer) for layer in network.saliency] == [nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d] * 2 + [
        nn.Flatten,
        nn.Linear,
    ]
    assert (network.captions.lstm.num_layers, network.captions.lstm.hidden_size) == (1, 100)
    assert sum(isinstance(layer, nn.Linear) for layer in network.dense) == 5
    assert (config.model.optimiser.name, config.model.kernel, config.data.grouped) == ("sgd", False, False)
    assert (config.features.hog.pca, config.features.hmp.pca, config.data.val_fraction) == (256, 128, 0.2)
