"""From a command's options to a plan for a run on a user's own data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from platform.runs.distillation import DistillPlan
from platform.runs.extraction import ExtractorPlan
from platform.runs.finetuning import FinetunePlan
from platform.runs.own_data import FULL_RATE, LoadStart, OwnData, OwnPlan
from platform.runs.plan import DataOptions
from search_spaces import Choice, Space
from trainables.errors import InputError, some

log = logging.getLogger(__name__)

# By the section of settings.
_PLANS: dict[str, type[OwnPlan]] = {"finetune": FinetunePlan, "extractor": ExtractorPlan, "distill": DistillPlan}


def make_own_plan(
    space: Space,
    changes: Mapping[str, Any],
    sources: DataOptions,
    own: OwnData,
    load: LoadStart,
    workers: int,
    starts: Sequence[str] = (),
) -> OwnPlan:
    """A setting that the user gives is kept as given and is not searched. The search chooses among the `starts`."""
    assert space.defaults.own
    section = space.defaults.own.section
    changes = {**changes, **({f"{section}.start": starts[0]} if starts else {})}
    config = space.defaults.set(changes)
    if idle := sorted(set(changes) - set(config.in_effect())):
        raise InputError(
            f"The space {space.name} does not use {some(idle)}. Name its model with --from, and its length with "
            f"--set {section}.passes=N. Its other settings begin with {section}. or optimizer."
        )
    ranges = space.ranges_for(config, given=changes)
    if len(set(starts)) > 1:
        ranges[f"{section}.start"] = Choice(tuple(dict.fromkeys(starts)))
    plan = load_own_plan(replace(space, defaults=config, ranges=ranges), sources, own, load, workers)
    config, settings, passes = plan.space.defaults, config.own, max(2, plan.most_passes)
    assert settings
    if getattr(settings, "rank", None) == 0 and "optimizer.backbone_factor" not in changes:
        config = config.set({"optimizer.backbone_factor": FULL_RATE})
    if passes < settings.passes and f"{section}.passes" not in changes:
        log.info("%s.passes is %d in place of %d: there are many examples.", section, passes, settings.passes)
        config = config.set({f"{section}.passes": passes})
    return replace(plan, space=replace(plan.space, defaults=config))


def load_own_plan(space: Space, sources: DataOptions, own: OwnData, load: LoadStart, workers: int) -> OwnPlan:
    """With the space's settings and ranges as they are."""
    settings = space.defaults.own
    assert settings
    if sources.data in ("sample", "fewrel") and not Path(sources.data).exists():
        raise InputError(f"The space {space.name} trains on your own examples. Name their file with --data FILE.")
    if sources.split:
        raise InputError(
            f"The space {space.name} holds out text, not relations, so it takes no --split. Use --val FILE."
        )
    if settings.batch % workers:
        raise InputError(
            f"{workers} workers cannot share batches of {settings.batch}. Set {settings.section}.batch to a multiple."
        )
    plan = _PLANS[settings.section].load(space, sources, own, load)
    return replace(
        plan, space=replace(space, defaults=space.defaults.set({"training.validations": len(plan.task.folds)}))
    )
