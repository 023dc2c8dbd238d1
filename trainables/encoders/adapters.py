"""Low-rank adapters (LoRA; Hu et al., 2022): each of a transformer's matrices learns through two thin ones."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


class Adapted(nn.Module):
    """A frozen linear layer whose weight is changed by `up` @ `down`. The change starts at zero."""

    def __init__(self, base: nn.Linear, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features, generator=generator) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))
        self._rounded: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        weight: Tensor = self.base.weight
        if torch.is_autocast_enabled(x.device.type):  # which would round a frozen weight again at every call
            if self._rounded is None or self._rounded.device != x.device:
                self._rounded = weight.to(torch.get_autocast_dtype(x.device.type))
            weight, x = self._rounded, x.to(self._rounded.dtype)
        return linear(x, weight, self.base.bias) + linear(linear(x, self.down), self.up)

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        self.base.weight.addmm_(self.up, self.down)
        return self.base


def add_adapters(backbone: nn.Module, rank: int, seed: int) -> None:
    """Freeze the backbone, and give each of its linear layers an adapter."""
    generator = torch.Generator().manual_seed(seed)
    for name, module in list(backbone.requires_grad_(False).named_modules()):
        if isinstance(module, nn.Linear):
            backbone.set_submodule(name, Adapted(module, rank, generator))


def merge_adapters(model: nn.Module) -> None:
    """Fold each adapter into its layer, so that the model has its own architecture again."""
    for name, module in list(model.named_modules()):
        if isinstance(module, Adapted):
            model.set_submodule(name, module.merged())
