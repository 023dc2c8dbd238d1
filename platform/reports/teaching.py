"""What `teach` prints and records."""

from collections.abc import Sequence
from typing import Any

from platform.reports.scores import terms
from trainables.classifier import Classifier
from trainables.evaluation.f1 import F1, RelationScores
from trainables.evaluation.pair_scores import Scored, figures
from trainables.formats.readers.problems import escaped
from trainables.inference.report import Loss, Report
from trainables.inference.report_text import measured_on, report_lines


def f1_scores(report: Report, tested: Scored | None) -> list[F1]:
    """On the test set, if there is one, and then on the examples, if some are negatives."""
    own = [report.scores.summary(measured_on(report))] if report.scores else []
    return [tested.summary, *own] if tested else own


def f1_metrics(own: RelationScores | None, tested: Scored | None) -> dict[str, float]:
    """Of held-out examples, and of the test set."""
    metrics: dict[str, float] = {}
    for prefix, scores in (("test_", tested and tested.scores), ("", own)):
        if scores:
            score = scores.summary()
            metrics |= {f"{prefix}f1": score.f1, f"{prefix}f1_low": score.low, f"{prefix}f1_high": score.high}
            metrics |= {f"{prefix}precision": score.precision, f"{prefix}recall": score.recall}
    return metrics


def run_metrics(model: Classifier, report: Report, tested: Scored | None) -> dict[str, float]:
    """The figures of a lesson's MLflow run."""
    metrics = f1_metrics(report.scores, tested)
    if overall := report.confusion.accuracy():
        metrics |= {"accuracy": overall.accuracy, "accuracy_low": overall.low, "accuracy_high": overall.high}
        metrics["macro_f1"] = report.macro_f1 or 0.0
    return metrics | ({} if model.threshold is None else {"threshold": model.threshold})


def as_json(model: Classifier, report: Report, losses: Sequence[Loss], tested: Scored | None) -> dict[str, Any]:
    """The result of `teach --json`. Where every example has a relation and is given one, F1 is the accuracy."""
    accuracy = dict.fromkeys(("precision", "recall", "f1"), report.accuracy) | {"f1_interval": report.interval}
    answered = report.confusion.answered
    by_relation = {
        name: row
        | {"precision": 100 * row["right"] / max(1, answered[name]), "recall": 100 * row["right"] / row["examples"]}
        for name, row in report.by_relation.items()
    }
    return {
        "relations": model.relations,
        "examples": len(model.examples.items),
        "none_label": model.examples.none_label,
        **(figures(report.scores.summary()) if report.scores else accuracy),
        "threshold": model.threshold,
        "accuracy": report.accuracy,
        "interval": report.interval,
        "measured_on": measured_on(report),
        "macro_f1": report.macro_f1,
        "by_relation": by_relation,
        "untested": report.untested,
        "rejected": report.rejected,
        "confused": [{"relations": pair, "count": times} for *pair, times in report.confused],
        "suspects": [
            {"source": e.source, "text": e.text, "relation": e.relation, "predicted": predicted, "score": score}
            for e, predicted, score, _ in report.suspects
        ],
        "worse": [loss._asdict() for loss in losses],
        **({"test": tested.as_json()} if tested else {}),
    }


def as_lines(report: Report, losses: Sequence[Loss] | None, tested: Scored | None) -> list[str]:
    """`losses` is None for a model's first lesson. Users' text is kept from acting on the terminal."""
    lines = list(report_lines(report, losses))
    if tested:
        lines += ["", f"Test F1: {tested.summary}", *terms(tested)]
    return list(map(escaped, lines))
