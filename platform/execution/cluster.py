"""Ray: started on this machine for one command, or joined where `RAY_ADDRESS` names a cluster."""

import contextlib
import gc
import logging
import math
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
import ray

from platform.execution.internals import ON_THE_HEAD, start_local_ray
from trainables.support.errors import InputError, RunError

log = logging.getLogger(__name__)

MIN_CONCURRENT_ON_A_CLUSTER = 4
_HEAD_BYTES = 10**9  # that a running trial of several workers takes on the head
_WORKER_SETTINGS = {
    "MALLOC_ARENA_MAX": "1",  # each trial has a new thread, which would otherwise grow a heap of its own
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # how soon a lost worker is noticed
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "604800",  # spot machines may be long in coming
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process for each trial, whose warnings no job reads
}


def cluster_address() -> str | None:
    address = os.environ.get("RAY_ADDRESS")
    return address if address and address != "local" else None


@contextlib.contextmanager
def ray_session(storage: str | None = None) -> Iterator[None]:
    """Be connected to the cluster, or else to a Ray that lasts as long as the block. Sessions may nest."""
    if ray.is_initialized():
        yield
        return
    handler = signal.getsignal(signal.SIGTERM)
    address = cluster_address()
    with _joined(address) if address else _local(dns="://" in (storage or "")):
        signal.signal(signal.SIGTERM, handler)  # Ray put its own in
        yield


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    try:
        ray.init(address, runtime_env={"env_vars": _WORKER_SETTINGS})
    except Exception as error:  # Ray raises no narrower one when it times out
        raise RunError(f"Cannot reach the Ray cluster at RAY_ADDRESS={address}: {_first_line(error)}") from None
    try:
        yield
    finally:
        _shut_down()


@contextlib.contextmanager
def _local(dns: bool) -> Iterator[None]:
    """Run Ray on loopback only. Its workers may look up names only with `dns`, which shared storage needs."""
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    sockets = {name: os.environ.get(name, loopback) for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")}
    workers = {**_WORKER_SETTINGS, **sockets, "HOME": str(Path.home())}
    if not dns:
        workers["RES_OPTIONS"] = "attempts:0"  # or torch.distributed asks a name server who 127.0.0.1 is
    os.environ.setdefault("RAY_worker_niceness", "0")  # at Ray's low priority, any busy program starves the workers
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    others = set(psutil.Process().children(recursive=True))
    # A short path, because it holds Unix sockets.
    with tempfile.TemporaryDirectory(dir=os.environ.get("RAY_TMPDIR", "/tmp"), ignore_cleanup_errors=True) as folder:
        # Ray asks three cloud metadata addresses unless this file is in its home, which must not be the user's.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        try:
            with _home_at(folder):
                _start(folder, workers)
            yield
        finally:
            started = set(psutil.Process().children(recursive=True)) - others
            _shut_down()
            for process in started:  # workers outlive their raylet by some seconds
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def _shut_down() -> None:
    """Ray ends the process if another thread frees one of its references meanwhile, and Tune leaves some in cycles."""
    gc.collect()
    ray.shutdown()


def _start(folder: str, workers: dict[str, str]) -> None:
    try:
        start_local_ray(folder, {"env_vars": workers})
    except Exception as error:  # Ray raises no narrower one when it times out
        advice = "If this machine is busy or short of memory, try again when it is not."
        raise RunError(f"Ray did not start: {_first_line(error).rstrip('.')}. {advice}") from None


def _first_line(error: Exception) -> str:
    """Ray may add the end of a log to its message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextlib.contextmanager
def _home_at(folder: str) -> Iterator[None]:
    """Unlike `mock.patch.dict`, it never empties the environment, which another thread may be reading."""
    home = str(Path.home())
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=folder)
    try:
        yield
    finally:
        os.environ["HOME"] = home


@dataclass(frozen=True)
class Placement:
    workers: int = 1
    gpus_per_worker: float = 0
    threads: int = 1

    def __post_init__(self) -> None:
        if self.workers > 1 and 0 < self.gpus_per_worker < 1:
            raise InputError("Workers of one trial cannot share a GPU. Use --workers 1, or --gpus-per-worker 1.")

    @property
    def device(self) -> str:
        return "cuda" if self.gpus_per_worker else "cpu"

    @property
    def worker_resources(self) -> dict[str, float]:
        return {"CPU": self.threads} | ({"GPU": self.gpus_per_worker} if self.gpus_per_worker else {})


def concurrent_trials(placement: Placement, asked: int | None) -> int:
    """Refuse a trial that this machine cannot hold. A cluster may grow, so it is never sized from what is up."""
    have = ray.cluster_resources()
    need = {name: amount * placement.workers for name, amount in placement.worker_resources.items()}
    fits = min(math.floor(have.get(name, 0) / amount + 1e-9) for name, amount in need.items())
    needs, has = (" and ".join(f"{amounts.get(name, 0):g} {name}" for name in need) for amounts in (need, have))
    if cluster_address():
        if not fits:
            log.warning("A trial needs %s, and the cluster has %s. Waiting for machines to join.", needs, has)
        return _within_memory(asked or max(fits, MIN_CONCURRENT_ON_A_CLUSTER), placement)
    if not fits:
        raise InputError(f"A trial with --workers {placement.workers} needs {needs}, and this machine has {has}.")
    return _within_memory(min(asked or fits, fits), placement)


def _within_memory(at_once: int, placement: Placement) -> int:
    """Each running trial of several workers has a controller and a relay on the head."""
    if placement.workers == 1:
        return at_once
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    head = next(resources for resources in nodes if ON_THE_HEAD.keys() <= resources.keys())
    if at_once <= (most := max(1, int(head.get("memory", 0) // _HEAD_BYTES))):
        return at_once
    log.warning("The head's memory holds %d trials of several workers, so no more run at once.", most)
    return most


def check_resources(option: str, processes: int, gpus_each: float = 0) -> None:
    """Refuse more processes than this machine can hold. A cluster may grow."""
    for name, need in (("CPU", processes), ("GPU", processes * gpus_each)):
        if not cluster_address() and need > (have := ray.cluster_resources().get(name, 0)):
            raise InputError(f"{option} {processes} needs {need:g} {name}, and this machine has {have:g}.")
