"""What `Training.precision = 'fastest'` means on this machine."""

import dataclasses
from pathlib import Path

from tfnmt.config.options import Training

_CPU_INFO = Path("/proc/cpuinfo")
_BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}


def with_settled_precision(options: Training, has_gpus: bool) -> Training:
    """A CPU without these instructions emulates bfloat16, more slowly than it does float32."""
    if options.precision != "fastest":
        return options
    flags = set(_CPU_INFO.read_text().split()) if _CPU_INFO.exists() else set()
    is_native = flags & _BFLOAT16_FLAGS and not has_gpus
    return dataclasses.replace(options, precision="bfloat16" if is_native else "auto")
