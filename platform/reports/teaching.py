"""What `teach` prints and records."""

from collections.abc import Iterator, Sequence
from typing import Any

from platform.reports.scores import terms
from platform.reports.terminal import escaped
from trainables.classifier import Classifier
from trainables.errors import some
from trainables.evaluation.f1 import F1, RelationScores
from trainables.evaluation.pair_scores import Scored, figures
from trainables.formats.readers.problems import count
from trainables.inference.report import Loss, Report

_SHOWN = 5  # of each list; `--json` has them whole
_SENTENCE_WIDTH = 200


def measured_on(model: Classifier, report: Report) -> str:
    """What a report's figures were measured on, in words."""
    shots = [model.examples.counts.get(relation, 0) for relation in model.relations]
    shot = f"{min(shots)}-shot" if min(shots) == max(shots) else f"{min(shots)}- to {max(shots)}-shot"
    none = ", with --allow-none" if model.examples.none_label else ""
    return f"{len(shots)}-way {shot}{none}, {report.method} on {count(len(report.verdicts), 'example')} of your own"


def headline(model: Classifier, report: Report) -> str:
    """F1 if there are negative examples, and otherwise accuracy, with its interval and what it was measured on."""
    if report.scores:
        return f"F1: {report.scores.summary()} ({measured_on(model, report)})"
    if report.interval is None:
        if model.tuning and model.tuning.sentences:
            return "Accuracy is unknown: it was fine-tuned on every example that could be tested. Use --test FILE."
        return "Accuracy is unknown: no relation has a second example to test with."
    low, high = report.interval
    return f"Accuracy: {report.accuracy:.1f}% (95% interval {low:.1f} to {high:.1f}; {measured_on(model, report)})"


def f1_scores(model: Classifier, report: Report, tested: Scored | None) -> list[F1]:
    """On the test set, if there is one, and then on the examples, if some are negatives."""
    own = [report.scores.summary(measured_on(model, report))] if report.scores else []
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
        "measured_on": measured_on(model, report),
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


def as_lines(model: Classifier, report: Report, losses: Sequence[Loss] | None, tested: Scored | None) -> list[str]:
    """`losses` is None for a model's first lesson. Users' text is kept from acting on the terminal."""
    lines = list(_lines(model, report, losses))
    if tested:
        lines += ["", f"Test F1: {tested.summary}", *terms(tested)]
    return list(map(escaped, lines))


def _lines(model: Classifier, report: Report, losses: Sequence[Loss] | None) -> Iterator[str]:
    none_label = model.examples.none_label
    negatives = f", {model.examples.counts[none_label]:,} of them {none_label}" if none_label else ""
    examples = count(len(model.examples.items), "example")
    yield f"Taught {count(len(model.relations), 'relation')} from {examples}{negatives}."
    yield headline(model, report)
    if not report.verdicts:
        return
    if report.scores:
        yield f"Macro F1 of the relations: {report.scores.macro_f1:.1f}"
        yield f"Accuracy: {report.accuracy:.1f}%, counting the pairs of no relation"
        yield f"Threshold: {report.scores.threshold:.4g}"
    else:
        yield f"Macro F1: {report.macro_f1:.1f}"
    if report.untested:
        wanting = "sentences that it was not fine-tuned on" if model.tuning else "a second example"
        yield f"Not tested, for want of {wanting}: {some(report.untested)}"
    if report.rejected is not None:
        tested = sum(answer.example.relation != model.examples.none_label for answer in report.verdicts)
        yield f'--allow-none answers "none" for {report.rejected:,} of the {tested:,} examples that have a relation.'
        if 2 * report.rejected > tested and not model.examples.none_label:
            yield "To fit its threshold to your text, add examples of no relation and name them with --none-label."
    yield from _section("Weakest relations", _weakest(report))
    yield from _section("Most confused", [f"{a} and {b}: {count(times, 'time')}" for a, b, times in report.confused])
    yield from _section(
        "May be mislabelled",
        [
            f"{e.source}: {e.relation}, but looks like {predicted} ({score:.2f}): {_shortened(e.text)}"
            for e, predicted, score, _ in report.suspects
        ],
    )
    if losses:
        worse = [
            f"{name}: {now} of {size} right, down from {before}, mostly to {taker}"
            for name, size, before, now, taker in losses
        ]
        yield from _section("Got worse", worse, most=len(worse))
    elif losses is not None and not model.tuning:  # its earlier examples can no longer be held out
        yield from ("", "No earlier relation got worse.")


def _weakest(report: Report) -> list[str]:
    if report.scores:
        summaries = sorted(report.scores.summaries.items(), key=lambda item: item[1].f1)
        return [f"{name}: F1 {score}" for name, score in summaries if score.f1 < 100]
    rows = sorted(report.by_relation.items(), key=lambda item: item[1]["f1"])
    return [f"{name}: F1 {f['f1']:.0f}, {f['right']} of {f['examples']} right" for name, f in rows if f["f1"] < 100]


def _section(title: str, rows: list[str], most: int = _SHOWN) -> Iterator[str]:
    if rows:
        yield ""
        yield f"{title}:" if len(rows) <= most else f"{title} ({most} of {len(rows)}; --json lists them all):"
        yield from (f"  {row}" for row in rows[:most])


def _shortened(text: str) -> str:
    return text if len(text) <= _SENTENCE_WIDTH else f"{text[: _SENTENCE_WIDTH - 3]}..."
