import pytest
import torch

from vimem.device import choose_device
from vimem.errors import VimemError

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def gpus(monkeypatch):
    def fit(built, *capabilities):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)

    return fit


@pytest.mark.parametrize(
    ("built", "capability", "chosen"),
    [
        (CUDA_13, (7, 0), "cpu"),
        (CUDA_13, (6, 1), "cpu"),
        (CUDA_13, (7, 5), "cuda"),
        (CUDA_13, (8, 9), "cuda"),
        (CUDA_13, (13, 0), "cuda"),
        (["sm_60", "sm_90"], (6, 1), "cuda"),
        (["sm_60", "sm_90", "compute_90a"], (12, 0), "cpu"),
        (["sm_90a"], (9, 0), "cuda"),
        (["gfx90a", "gfx1100"], (11, 0), "cuda"),
    ],
)
def test_a_gpu_is_used_only_if_pytorch_has_kernels_for_it(gpus, built, capability, chosen, caplog):
    gpus(built, capability)
    assert choose_device().type == chosen
    assert ["no kernels for the Tesla V100" in line for line in caplog.messages] == [True] * (chosen == "cpu")


def test_a_gpu_without_kernels_is_refused_by_name_and_passed_over_for_another(gpus):
    gpus(CUDA_13, (7, 0), (8, 6))
    with pytest.raises(VimemError, match=r"cuda was asked for.*no kernels.*7\.0"):
        choose_device("cuda")
    assert choose_device() == choose_device("cuda:1") == torch.device("cuda:1")
