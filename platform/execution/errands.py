"""Scores a winner and its rivals where trials run, since a cluster's head has no GPU and few cores."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import ray
import torch
from ray.exceptions import RayError

from platform.execution.cluster import Placement, cluster_address
from platform.execution.waiting import Wait
from trainables.classifier import Classifier
from trainables.errors import RunError
from trainables.launch.pool import RESTARTS
from trainables.launch.scoring import Errand, Where, here, run_errand
from trainables.methods.outside import PythonFile

log = logging.getLogger(__name__)


def where_trials_run(placement: Placement, source: PythonFile | None, connect: Callable[[], object]) -> Where:
    """`connect` joins the cluster, if there is one and it has not been joined yet."""
    if not cluster_address():
        return partial(here, device=torch.device(placement.device))

    task = ray.remote(max_calls=0)(run_errand)  # or Ray would start a new process for each call on a GPU

    def on_a_worker(model: Classifier, function: Callable[..., Any], *arguments: Any) -> Any:
        connect()
        errand = Errand(model.config.flat(), source, model.pretrained, model.method.state_dict(), function, arguments)
        options = {"num_cpus": placement.threads, "num_gpus": placement.gpus_per_worker, "max_retries": RESTARTS}
        events = task.options(**options).remote(errand, placement.device)
        try:
            return _follow(events)
        except RayError as error:
            raise RunError(f"The worker that was scoring the winner was lost: {error}") from None

    return on_a_worker


def _follow(events: Any) -> Any:
    wait = Wait()
    while True:
        while not ray.wait([events], timeout=1)[0]:
            wait.look()
        kind, value = ray.get(next(events))
        if kind == "failure":
            raise value
        if kind == "result":
            return value
        log.info("%s", value)
