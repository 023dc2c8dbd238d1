"""What `reproduce` keeps under `--home`: each finished run's result, and each config's pace."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

from platform.papers.runs import Run
from trainables.errors import InputError
from trainables.evaluation.episodic import Score
from trainables.launch.jobs import Pace, Result
from trainables.methods.base import Method, Weights
from trainables.training.checkpoints import Validation

FORMAT = 1


class Ledger:
    def __init__(self, home: Path) -> None:
        self.folder = home / "reproductions" / "runs"

    def pace(self, run: Run) -> Pace | None:
        """It is measured once, so that a capped run has the same steps when it is taken up again."""
        saved = self._read(f"{run.family}-pace")
        return Pace(**saved) if saved else None

    def result(self, run: Run) -> Result | None:
        if not (saved := self._read(run.key)):
            return None
        history, scores = (
            [Validation(**point) for point in saved["history"]],
            [Score(**score) for score in saved["scores"]],
        )
        return Result(saved["settings"], history, scores, saved["failure"])

    def method(self, run: Run) -> Method:
        """The best checkpoint of a finished run of seed 0."""
        method = run.config.build(run.plan.task.pretrained)
        method.restore(load_file(self.folder / f"{run.key}.safetensors"))
        return method.eval()

    def add_pace(self, run: Run, pace: Pace) -> None:
        self._write(f"{run.family}-pace", asdict(pace))

    def add_result(self, run: Run, result: Result, best: Weights) -> None:
        if best and run.seed == 0:  # for the figures
            save_file(best, self.folder / f"{run.key}.safetensors")
        self._write(run.key, asdict(result))

    def _read(self, name: str) -> dict[str, Any] | None:
        path = self.folder / f"{name}.json"
        if not path.exists():
            return None
        saved = json.loads(path.read_bytes())
        if (version := saved.pop("format")) != FORMAT:
            raise InputError(f"{path} has format {version}, and this release reads {FORMAT}. Upgrade Relatune.")
        return saved

    def _write(self, name: str, content: dict[str, Any]) -> None:
        partial = self.folder / f"{name}.new"
        partial.write_text(json.dumps({"format": FORMAT, **content}))
        partial.replace(partial.with_suffix(".json"))
