from dataclasses import replace

import pytest

from platform.search.definition import Request, prepare
from platform.search.preparing import make_recipe
from search_spaces import SPACES, Choice, Range
from tests.spaces import SAMPLE


def test_a_search_resumes_with_its_own_settings_after_the_defaults_have_changed(tmp_path, monkeypatch):
    search, first = prepare(Request("apn_wide", changes={"method.scale": "20"}), "night", None, tmp_path)
    with search.held(tmp_path):
        space = SPACES["apn_wide"]
    changed = replace(
        space, defaults=space.defaults.set({"encoder.filters": 8}), ranges={"loss.alpha": Range(0.1, 9.0)}
    )
    monkeypatch.setitem(SPACES, "apn_wide", changed)
    monkeypatch.setattr(type(first), "default_trials", 99)
    resumed, plan = prepare(Request(), None, "night", tmp_path)
    assert plan.space == first.space and list(plan.space.ranges) == list(first.space.ranges) and resumed.trials == 16


@pytest.mark.parametrize(
    ("space", "changes", "dropped"),
    [
        ("apn_lw_jrl", {"loss.triplets": "none"}, {"loss.margin", "loss.alpha"}),
        ("pronet", {"method.kind": "gnn"}, {"episodes.way"}),
        ("mlman", {"method.kind": "metanet"}, {"method.dropout"}),
        (
            "apn_wide",
            {"method.label_weight": 0},
            {"method.label_weight", "method.shot_discount", "method.label_dropout"},
        ),
    ],
)
def test_a_setting_that_others_have_switched_off_is_not_searched(space, changes, dropped):
    assert set(SPACES[space].ranges) - set(make_recipe(space, changes, SAMPLE).space.ranges) == dropped


def test_a_setting_that_some_trials_use_is_searched():
    ranges = {"loss.triplets": Choice(("none", "sample")), "loss.margin": Range(0.1, 1.0)}
    space = replace(SPACES["pronet"], ranges=ranges)
    assert space.ranges_for(space.defaults, given=()) == ranges
