"""The data and the step that the benchmarks share."""

import os
import statistics
import time
from collections.abc import Callable, Mapping

from platform.runs.plan import Plan, Sources, make_plan

FEWREL = Sources(os.environ.get("RELATUNE_DATA", "fewrel"), os.environ.get("RELATUNE_VECTORS", "glove"))


def reference_plan() -> Plan:
    """`apn_lw_jrl` on FewRel: four 20-way, 5-shot, 5-query episodes a step, with word vectors trained."""
    return make_plan("apn_lw_jrl", {}, FEWREL, workers=1)


def median_seconds(works: Mapping[str, tuple[Callable[[], object], int]], rounds: int = 5) -> dict[str, float]:
    """The time of one call of each (work, calls a round). They take turns, so a busy moment slows them all."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, (work, calls) in works.items():
            started = time.perf_counter()
            for _ in range(calls):
                work()
            times[name].append((time.perf_counter() - started) / calls)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
