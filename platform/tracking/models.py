"""What `--model` names."""

import re
from pathlib import Path

from trainables.classifier import Classifier


def load_model(model: str, home: Path, method_file: Path | None = None) -> Classifier:
    """A saved folder, or the folder inside an MLflow model. The model's own code is never run."""
    if not re.match(r"(models|runs):/", model):
        return Classifier.load(model, method_file)
    from platform.tracking.store import Store

    return Store.open(home, create=False).load(model, method_file)
