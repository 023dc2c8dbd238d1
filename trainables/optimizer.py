"""SGD that averages gradients over a team, and touches only the word rows that a step used."""

import torch
from torch import Tensor, nn

from trainables.config import OptimizerConfig
from trainables.encoders.rows import RowTable
from trainables.team import Team


class Sgd:
    """It keeps no state between steps. With `fixed_shapes`, no value is read on the host, so it can be captured."""

    def __init__(self, model: nn.Module, config: OptimizerConfig, team: Team, fixed_shapes: bool) -> None:
        self.config, self.team, self.fixed_shapes = config, team, fixed_shapes
        self.parameters = list(model.parameters())
        self.tables = [module for module in model.modules() if isinstance(module, RowTable) and module.trained]
        self.scratch = [torch.zeros_like(table.weight) for table in self.tables]  # zero between steps

    def rate(self, progress: Tensor) -> Tensor:
        """The learning rate after the given share of the run."""
        if self.config.schedule == "linear":
            return self.config.lr * (1 - progress)
        return self.config.lr * torch.where(progress < 2 / 3, 1.0, 0.1)

    @torch.no_grad()
    def step(self, progress: Tensor) -> None:
        """Apply and clear the gradients. Each worker's loss must already be divided by the team's size."""
        dense = self.team.sum(torch.cat([parameter.grad.flatten() for parameter in self.parameters]))  # type: ignore[union-attr]
        squared_norm = dense @ dense
        touched = []
        for table, scratch in zip(self.tables, self.scratch, strict=True):
            indices, gradients = self._exchange(*table.take_gradient())
            # An index may repeat. Each repeat gets the row's total, and so writes the same new row below.
            totals = _add_rows(scratch, indices, gradients).index_select(0, indices)
            scratch.index_fill_(0, indices, 0)
            squared_norm += gradients.flatten() @ totals.flatten()
            touched.append((table.weight, indices, totals))

        rate = self.rate(progress)
        shrink = 1 - rate * self.config.weight_decay
        if self.config.clip:
            rate = rate * (self.config.clip / (squared_norm.abs().sqrt() + 1e-6)).clamp(max=1)
        updates = dense.mul_(rate).split([parameter.numel() for parameter in self.parameters])
        for parameter, update in zip(self.parameters, updates, strict=True):
            parameter.mul_(shrink).sub_(update.view_as(parameter))
            parameter.grad = None
        for weight, indices, totals in touched:
            weight.index_copy_(0, indices, weight.index_select(0, indices).mul_(shrink).sub_(totals.mul_(rate)))

    def reset(self) -> None:
        """Forget a step that was cut short."""
        for parameter in self.parameters:
            parameter.grad = None
        for table, scratch in zip(self.tables, self.scratch, strict=True):
            table.lookups.clear()
            scratch.zero_()

    def _exchange(self, indices: Tensor, gradients: Tensor) -> tuple[Tensor, Tensor]:
        """Every worker's rows. An index travels as the bits of one more column."""
        if self.team.size == 1:
            return indices, gradients
        rows = torch.cat([indices.int().view(torch.float32)[:, None], gradients], dim=1)
        rows = self.team.join(rows, [len(rows)] * self.team.size if self.fixed_shapes else None)
        return rows[:, 0].contiguous().view(torch.int32).long(), rows[:, 1:].contiguous()


def _add_rows(table: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    # Unlike index_add_, scatter_add_ does not dispatch one operation for each row on a CPU.
    return table.scatter_add_(0, indices[:, None].expand_as(rows), rows)
