"""`relatune.load`"""

from pathlib import Path
from typing import Any

from trainables.errors import InputError


def load(
    model: str | Path = "starter",
    *,
    relations: Any = None,
    home: str | Path | None = None,
    method_file: str | Path | None = None,
    device: str = "cpu",
) -> Any:
    """The `Classifier` or `Extractor` in a saved folder, or at a registry URI such as `models:/mine@champion`.

    `starter` is the classifier's starter, and `extractor-starter` the extractor's. With `relations`, an extractor looks
    for those alone: a file, its rows, or a mapping from name to description. `home` holds the registry, as `--home`
    does. A model of your own method needs its `method_file`, which is then run.
    """
    from platform.cli.options import home_of
    from platform.cli.run import keep_mlflow_offline
    from platform.tracking.models import is_starter, load_model
    from platform.workflows.extract import with_relations

    keep_mlflow_offline()
    if not isinstance(model, str | Path):
        raise InputError("Name the model by its folder, by a registry URI, or as starter.")
    name, home = str(model), home_of(home)
    method_file = Path(method_file) if method_file else None
    loaded = load_model(name, home, method_file, "classifier" if is_starter(name) else "any", only_answers=True)
    return (loaded if relations is None else with_relations(loaded, relations)).to(device)
