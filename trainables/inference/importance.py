"""How much each example counts, so that a lesson is fitted for real text and not for the mix that was labelled."""

import torch
from torch import Tensor

# The weight of a negative example in a table of chosen pairs, which has far fewer negatives than real text.
PICKED_NEGATIVE = 4.0
# The most that all negatives weigh together, as a multiple of the related examples. More would only lower recall.
MOST_IF_PICKED, MOST_IF_ALL_PAIRS = 8.0, 20.0


def importance_of(classes: Tensor, given: Tensor, way: int) -> Tensor:
    """(S,) weights of rows. Class `way` is "none", and a row that is not `given` is a reversal of its class.

    Where most examples were labelled in both directions, they are all the pairs of their sentences, and keep their
    proportions. Otherwise their numbers say little, and the relations count alike.
    """
    sizes = classes[given].bincount(minlength=way + 1).float()
    related, negatives = sizes[:way].sum(), sizes[way].clamp(min=1)
    if 2 * (~given).sum() < related:
        each, negative = torch.ones(way), min(1.0, float(MOST_IF_ALL_PAIRS * related / negatives))
    else:
        each, negative = related / way / sizes[:way], min(PICKED_NEGATIVE, float(MOST_IF_PICKED * related / negatives))
    return torch.cat([each, torch.tensor([negative])])[classes]
