"""Builds a network that is about to be given saved weights, without first drawing random ones."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

_RANDOM_FILLS = {"uniform_", "normal_", "kaiming_uniform_"}


class SkipRandomInit(TorchFunctionMode):
    """Within it, this thread's new parameters hold arbitrary values. That saves about a second for DistilBERT."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        filled = args[0] if args else kwargs.get("tensor")
        if isinstance(filled, nn.Parameter) and getattr(func, "__name__", "") in _RANDOM_FILLS:
            return filled
        return func(*args, **kwargs)
