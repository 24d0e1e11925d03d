"""Which processor runs the networks, and in what precision."""

import os

import torch

from vimem.errors import VimemError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise VimemError(f"unknown device {name!r}: choose cpu, cuda or cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise VimemError(f"device {name} was asked for, but PyTorch finds {torch.cuda.device_count()} CUDA devices")
    return torch.device(str(name))


def network_dtype(device: torch.device) -> torch.dtype:
    """16 bits where the processor multiplies them natively. Elsewhere they are emulated, and slower than 32."""
    if os.environ.get("VIMEM_FLOAT32"):
        return torch.float32
    if device.type == "cuda":  # tensor cores came with compute capability 7
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
