"""The commands that make a search's winner again."""

import json
from pathlib import Path

from platform.search.definition import Search


def commands(search: Search, trials: int, config_file: Path) -> dict[str, list[str]]:
    """Where and on how many workers a search ran changes nothing that is learned, so those options are left out.

    The data and the vectors are always named, since `RELATUNE_DATA` and `RELATUNE_VECTORS` may differ next time.
    """
    request = search.request
    data, has_start = request.data or "sample", any(key.endswith(".start") for key in search.definition)
    sources = _options(
        space=request.space,
        data=data,
        vectors=None if has_start else request.vectors or ("random" if data == "sample" else "glove"),
        facts=request.facts,
        relations=request.relations,
        split=request.split,
        columns=request.columns,
        val=request.val,
        test=request.test,
        none_label=request.none_label,
    )
    sources += ["--no-all-pairs"] * (request.all_pairs is False) + ["--skip-bad-rows"] * bool(request.skip_bad_rows)
    searched = _options(trials=trials, concurrent=request.concurrent, model_name=request.model_name)
    searched += [word for start in request.starts or () for word in ("--from", start)]
    for key, value in (request.changes or {}).items():
        searched += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return {
        "Train the winner again": ["relatune", "train", *sources, *_options(config=config_file, out="retrained")],
        "Repeat the search": ["relatune", "tune", *sources, *searched, *_options(promote=request.promote)],
    }


def _options(**values: object) -> list[str]:
    given = {f"--{name.replace('_', '-')}": str(value) for name, value in values.items() if value is not None}
    return [word for pair in given.items() for word in pair]
