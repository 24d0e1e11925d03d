"""Which processor runs the networks, and in what precision."""

import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from vimem.errors import VimemError

log = logging.getLogger(__name__)


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the first GPU that PyTorch can run on, or else the CPU."""
    if name in (None, "auto"):
        faults = [_kernel_fault(number) for number in range(torch.cuda.device_count() * torch.cuda.is_available())]
        if "" in faults:
            return torch.device("cuda", faults.index(""))
        if faults:
            log.warning("Using the CPU: %s", faults[0])
        return torch.device("cpu")

    kind, colon, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or (colon and not number.isdecimal()):
        raise VimemError(f"unknown device {name!r}: choose cpu, cuda or cuda:N")
    if kind == "cpu":
        return torch.device("cpu")
    if (index := int(number or 0)) >= (count := torch.cuda.device_count() * torch.cuda.is_available()):
        raise VimemError(f"device {name} was asked for, but PyTorch finds {count} CUDA devices")
    if fault := _kernel_fault(index):
        raise VimemError(f"device {name} was asked for, but {fault}")
    return torch.device("cuda", index)


def _kernel_fault(index: int) -> str:
    """Why the installed PyTorch cannot run on a GPU, or "" if it can."""
    with warnings.catch_warnings(action="ignore"):  # PyTorch says the same in a dozen lines
        major, minor = torch.cuda.get_device_capability(index)
    # Machine code (sm) runs on its own and later minor versions. PTX (compute) is compiled for any later GPU.
    # The suffix "a" ties either to one version, and "f" to one major version. ROCm's names match neither kind.
    built = re.findall(r"(sm|compute)_(\d+)(\d)([af]?)", " ".join(torch.cuda.get_arch_list()))
    for kind, built_major, built_minor, suffix in built:
        version = (int(built_major), int(built_minor))
        same_family = version[0] == major or (kind, suffix) == ("compute", "")
        if version == (major, minor) or (version < (major, minor) and same_family and suffix != "a"):
            return ""
    if not built:
        return ""
    return (
        f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)} (compute capability "
        f"{major}.{minor}). Install a build for another CUDA version: https://pytorch.org/get-started/locally/"
    )


@contextmanager
def plain_autograd() -> Iterator[None]:
    """Suspend the caller's inference mode and autocast. Weights loaded in the first can give no gradients later."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield


def network_dtype(device: torch.device) -> torch.dtype:
    """16 bits where the processor multiplies them natively. Elsewhere they are emulated, and slower than 32."""
    if os.environ.get("VIMEM_FLOAT32"):
        return torch.float32
    if device.type == "cuda":  # tensor cores came with compute capability 7
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.bfloat16 if native else torch.float32


def suits_int8(device: torch.device) -> bool:
    """x86 processors from AVX2 on. A GPU's 16 bits are fast enough to leave the decoders as the limit."""
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and x86 and not os.environ.get("VIMEM_FLOAT32")


def precision(device: torch.device, int8: bool = False) -> str:
    return str(network_dtype(device)).removeprefix("torch.") + "-int8" * (int8 and suits_int8(device))
