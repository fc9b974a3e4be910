"""Where a transformer runs, and in what precision."""

import torch
from llvmlite.binding import get_host_cpu_features


def best_device() -> torch.device:
    """A GPU if PyTorch sees one, and otherwise the processor."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def best_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where there are instructions for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and _processor_has_bfloat16()
    return torch.bfloat16 if has_bfloat16 else torch.float32


def _processor_has_bfloat16() -> bool:
    # PyTorch's own test is true of any processor with AVX-512, most of which only emulate it.
    can_use_them = (
        torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    )
    return bool(can_use_them and get_host_cpu_features().get("avx512bf16"))
