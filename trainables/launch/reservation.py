"""A trial's reservation of workers: Ray Train's placement group, given a name so that it can always be released.

Train's own cleaner needs the dashboard, never hears of a group that is still waiting for machines, and leaves a
process behind for each trial that Tune stops. This reaches into Train, which is why Ray's minor version is pinned.
"""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.train.v2._internal.execution.worker_group import worker_group
from ray.train.v2.torch.torch_trainer import TorchTrainer
from ray.util import get_placement_group, placement_group, remove_placement_group


class ReservingTrainer(TorchTrainer):
    """A `TorchTrainer` whose workers are reserved under a name. Whoever stops it must `release` that name."""

    def fit_as(self, reservation: str) -> None:
        release(reservation)  # what a killed attempt left
        self.reservation = reservation
        self.fit()

    def _create_default_callbacks(self) -> list[Any]:
        callbacks = super()._create_default_callbacks()
        return [_Naming(self.reservation), *(c for c in callbacks if not isinstance(c, PlacementGroupCleanerCallback))]


class _Naming(WorkerGroupCallback):
    def __init__(self, name: str) -> None:
        self.name = name

    @contextlib.contextmanager
    def on_worker_group_start(self) -> Iterator[None]:
        with mock.patch.object(worker_group, "placement_group", partial(placement_group, name=self.name)):
            yield


def release(reservation: str) -> None:
    """End the workers and free what they hold or wait for."""
    with contextlib.suppress(ValueError):  # there are none
        remove_placement_group(get_placement_group(reservation))
