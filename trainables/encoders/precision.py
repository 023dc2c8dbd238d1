"""When a transformer may run in bf16.

Rounding in bf16 depends on what else is in the batch. That is harmless in training and in an accuracy over thousands
of sentences, but a user's prediction must not depend on its neighbours. So float32 is the rule, and bulk work opts out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_IN_BULK = ContextVar("in_bulk", default=False)


@contextmanager
def in_bulk() -> Iterator[None]:
    """Within the block, results may depend on the batch in their rounding."""
    token = _IN_BULK.set(True)
    try:
        yield
    finally:
        _IN_BULK.reset(token)


def is_bulk() -> bool:
    """Whether this is within `in_bulk`."""
    return _IN_BULK.get()


def has_bf16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fast_arithmetic(device: torch.device, precision: str) -> torch.autocast:
    """A context that uses bf16 if the setting and the device allow it, and the work is in bulk."""
    wanted = precision == "bf16" or (precision == "auto" and has_bf16(device))
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and is_bulk())
