"""L-BFGS with a backtracking line search. Importing `torch.optim` for its own takes longer than a whole lesson."""

from collections import deque
from collections.abc import Callable

from torch import Tensor

_MEMORY, _MOST_STEPS, _MOST_HALVINGS = 5, 60, 20
_TOLERANCE = 1e-5  # of the loss; a step that gains less ends the search


def minimise(objective: Callable[[Tensor], tuple[float, Tensor]], start: Tensor) -> Tensor:
    """The flat vector at which `objective`, which gives a loss and its gradient, is lowest."""
    point, (loss, gradient) = start, objective(start)
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)  # step, change of gradient, their product
    scale = 1 / max(1.0, float(gradient.norm()))
    for _ in range(_MOST_STEPS):
        direction, shares = -gradient, []
        for step, change, product in reversed(history):
            shares.append(float(step @ direction) / product)
            direction.sub_(change, alpha=shares[-1])
        direction *= scale
        for step, change, product in history:
            direction.add_(step, alpha=shares.pop() - float(change @ direction) / product)
        for _ in range(_MOST_HALVINGS):
            new_loss, new_gradient = objective(point + direction)
            if new_loss <= loss + 1e-4 * float(gradient @ direction):
                break
            direction /= 2
        else:
            break
        change = new_gradient - gradient
        if (product := float(direction @ change)) > 0:
            history.append((direction, change, product))
            scale = product / float(change @ change)
        point, gain, loss, gradient = point + direction, loss - new_loss, new_loss, new_gradient
        if gain <= _TOLERANCE * loss:
            break
    return point
