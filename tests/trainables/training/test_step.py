import copy

import pytest
import torch
from torch.testing import assert_close

from trainables.data.rng import EpisodeRng
from trainables.training import step as step_module
from trainables.training.step import Step


def stepped(config, task, steps=3, prepare=lambda step: step):
    method = config.build(task.pretrained)
    step = Step(method, config, task)
    take_step = prepare(step)
    for _ in range(steps):
        take_step()
    return method.state_dict(), step.take_means(steps)


@pytest.mark.parametrize("clip", [0.05, 1000])
def test_the_update_is_torchs_sgd_with_decay_on_used_rows_only(plan, clip):
    config, task = plan.space.defaults.set({"optimizer.clip": clip, "optimizer.weight_decay": 0.1}), plan.task
    reference = config.build(task.pretrained)
    before = copy.deepcopy(reference.state_dict())
    noise, shape = EpisodeRng(0, torch.arange(config.episodes.batch)), config.episodes
    reference.loss(task.texts, task.train.draw(noise, shape.way, shape.shot, shape.queries), noise)["loss"].backward()
    table = reference.encoder.words.weight
    indices, gradients = reference.encoder.words.take_gradient()
    table.grad = torch.zeros_like(table).index_add_(0, indices, gradients)
    torch.nn.utils.clip_grad_norm_([table, *reference.parameters()], clip)
    torch.optim.SGD([table, *reference.parameters()], config.optimizer.lr, weight_decay=0.1).step()
    unused = ~torch.isin(torch.arange(len(table)), indices)
    table[unused] = before["encoder.words.weight"][unused]
    assert unused.any() and len(indices) > len(indices.unique())
    assert_close(stepped(config, task, steps=1)[0], reference.state_dict())


@pytest.mark.parametrize(("schedule", "rates"), [("step", [0.1, 0.1, 0.01]), ("linear", [0.1, 0.05, 0.025])])
def test_the_schedules(plan, schedule, rates):
    config = plan.space.defaults.set({"optimizer.schedule": schedule})
    optimizer = Step(config.build(plan.task.pretrained), config, plan.task).optimizer
    assert optimizer.rate(torch.tensor([0, 0.5, 0.75])).tolist() == pytest.approx(rates)


def test_the_fixed_shape_step_learns_what_the_ordinary_one_does(plan):
    config = plan.space.defaults
    assert_close(
        stepped(config.set({"encoder.kernel": "plain"}), plan.task), stepped(config, plan.task), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"method.label": "description", "loss.triplets": "prototype"},
        {"method.kind": "wide", "encoder.entity_share": 0.5, "optimizer.kind": "adamw"},
    ],
)
def test_the_fixed_shape_step_never_looks_at_a_value(plan, changes):
    """Meta tensors have shapes and no values, so a step that runs on them is one that a graph can record."""
    config, meta = plan.space.defaults.set(changes), torch.device("meta")
    step = Step(config.build(plan.task.pretrained).to(meta), config, plan.task.to(meta))
    step()
    assert step.totals["loss"].is_meta
    with pytest.raises((RuntimeError, NotImplementedError)):
        step.take_means(1)


def test_a_failed_capture_warns_and_trains_as_if_it_had_not_been_tried(plan, monkeypatch, caplog):
    def fail_within_a_step(step):
        step()
        with monkeypatch.context() as patch:
            patch.setattr(step.optimizer, "step", lambda done, steps: torch.zeros(1).view(2))
            step()

    monkeypatch.setattr(step_module, "record_graph", fail_within_a_step)
    config = plan.space.defaults
    assert_close(stepped(config, plan.task, prepare=Step.captured), stepped(config, plan.task), rtol=0, atol=0)
    assert "training is eager" in caplog.text
