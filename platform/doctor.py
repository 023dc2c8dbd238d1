"""`python -m platform.doctor`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from platform.cli import options
from platform.cli.output import show_result
from platform.cli.run import run


def doctor(
    cluster_file: Annotated[
        Path | None,
        Option(help="Look in it for values that are still to be set. Default: cluster.yaml, if it is here."),
    ] = None,
    storage: options.Storage = None,
    gpus_per_worker: options.GpusPerWorker = None,
    seed: options.UnusedSeed = None,
    home: options.Home = options.DEFAULT_HOME,
    as_json: options.Json = False,
) -> None:
    """Check this machine, or the cluster that RAY_ADDRESS names, before a search is started on it."""
    from platform.workflows.doctor import examine

    checks = list(examine(home.expanduser().resolve(), storage, gpus_per_worker, cluster_file))
    lines = [f"{'ok   ' if check.ok else 'FAULT'} {check.name}: {check.message}" for check in checks]
    show_result(as_json, {"checks": [check._asdict() for check in checks]}, lines)
    raise Exit(0 if all(check.ok for check in checks) else 1)


if __name__ == "__main__":
    run(doctor)
