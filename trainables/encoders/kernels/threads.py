"""Runs a kernel's independent parts on torch's own OpenMP threads. Numba's kernels release the GIL.

Those threads spin between torch's operations, so the threads of any other pool would have to compete with them.
"""

import ctypes
from collections.abc import Callable, Iterator

import torch

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# What compilers turn `#pragma omp parallel` into. A torch that was built without OpenMP lacks it.
_omp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def share_out(work: Callable[[Iterator[int]], None], parts: int) -> None:
    """Each thread calls `work` once. They share one iterator over the parts, so whichever is free takes the next."""
    numbers, threads = iter(range(parts)), torch.get_num_threads()
    if min(threads, parts) == 1 or not _omp_parallel:
        return work(numbers)
    errors: list[BaseException] = []

    def on_a_thread(_: object) -> None:
        try:
            work(numbers)
        except BaseException as error:  # ctypes would only print it, even Ctrl-C
            errors.append(error)

    _omp_parallel(_Callback(on_a_thread), None, threads, 0)
    if errors:
        raise errors[0]
