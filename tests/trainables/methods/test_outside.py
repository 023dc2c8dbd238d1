from unittest import mock

import pytest

from tests.spaces import EXAMPLE, settings, small
from trainables import Classifier, InputError
from trainables.methods import METHODS


@mock.patch.dict(METHODS)
def test_each_model_runs_the_file_that_it_was_given_though_two_define_its_kind(command, tmp_path):
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text(f"{EXAMPLE}\nMatching.origin = {name!r}\n")
    (tmp_path / "empty.py").touch()
    assert (
        command("train", "--space", "first.py", "--out", "model", *settings(small("pronet", steps=2))).returncode == 0
    )
    models = [Classifier.load("model", f"{name}.py") for name in ("second", "first", "second")]
    assert [model.method.origin for model in models] == ["second", "first", "second"]
    with pytest.raises(InputError, match=r"empty\.py does not define"):
        Classifier.load("model", "empty.py")
