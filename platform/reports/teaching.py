"""What `teach` prints."""

from collections.abc import Iterator, Sequence
from typing import Any

from trainables.classifier import Classifier
from trainables.errors import some
from trainables.formats.readers.problems import count
from trainables.inference.report import Loss, Report

_SHOWN = 5  # of each list; `--json` has them whole
_SENTENCE_WIDTH = 200


def measured_on(model: Classifier, report: Report) -> str:
    """What a report's accuracy was measured on, in words."""
    shots = [model.examples.counts[relation] for relation in model.relations]
    shot = f"{min(shots)}-shot" if min(shots) == max(shots) else f"{min(shots)}- to {max(shots)}-shot"
    none = ", with --allow-none" if model.examples.none_label else ""
    return f"{len(shots)}-way {shot}{none}, leave-one-out on {count(len(report.verdicts), 'example')} of your own"


def headline(model: Classifier, report: Report) -> str:
    """The accuracy, with its interval and what it was measured on."""
    if report.interval is None:
        return "Accuracy is unknown: no relation has a second example to test with."
    low, high = report.interval
    return f"Accuracy: {report.accuracy:.1f}% (95% interval {low:.1f} to {high:.1f}; {measured_on(model, report)})"


def as_json(model: Classifier, report: Report, losses: Sequence[Loss]) -> dict[str, Any]:
    """The result of `teach --json`."""
    return {
        "relations": model.relations,
        "examples": len(model.examples.items),
        "none_label": model.examples.none_label,
        "accuracy": report.accuracy,
        "interval": report.interval,
        "measured_on": measured_on(model, report),
        "macro_f1": report.macro_f1,
        "by_relation": report.by_relation,
        "untested": report.untested,
        "rejected": report.rejected,
        "confused": [{"relations": pair, "count": times} for *pair, times in report.confused],
        "suspects": [
            {"source": e.source, "text": e.text, "relation": e.relation, "predicted": predicted, "score": score}
            for e, predicted, score, _ in report.suspects
        ],
        "worse": [loss._asdict() for loss in losses],
    }


def as_lines(model: Classifier, report: Report, losses: Sequence[Loss] | None) -> list[str]:
    """`losses` is None for a model's first lesson. Users' text is kept from acting on the terminal."""
    lines = _lines(model, report, losses)
    return ["".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines]


def _lines(model: Classifier, report: Report, losses: Sequence[Loss] | None) -> Iterator[str]:
    yield f"Taught {count(len(model.relations), 'relation')} from {count(len(model.examples.items), 'example')}."
    yield headline(model, report)
    if not report.verdicts:
        return
    yield f"Macro F1: {report.macro_f1:.1f}"
    if report.untested:
        yield f"Not tested, for want of a second example: {some(report.untested)}"
    if report.rejected is not None:
        tested = sum(answer.example.relation != model.examples.none_label for answer in report.verdicts)
        yield f'--allow-none answers "none" for {report.rejected:,} of the {tested:,} examples that have a relation.'
        if 2 * report.rejected > tested and not model.examples.none_label:
            yield "To fit its threshold to your text, add examples of no relation and name them with --none-label."
    weakest = sorted(report.by_relation.items(), key=lambda item: item[1]["f1"])
    yield from _section(
        "Weakest relations",
        [f"{name}: F1 {f['f1']:.0f}, {f['right']} of {f['examples']} right" for name, f in weakest if f["f1"] < 100],
    )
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
    elif losses is not None:
        yield from ("", "No earlier relation got worse.")


def _section(title: str, rows: list[str], most: int = _SHOWN) -> Iterator[str]:
    if rows:
        yield ""
        yield f"{title}:" if len(rows) <= most else f"{title} ({most} of {len(rows)}; --json lists them all):"
        yield from (f"  {row}" for row in rows[:most])


def _shortened(text: str) -> str:
    return text if len(text) <= _SENTENCE_WIDTH else f"{text[: _SENTENCE_WIDTH - 3]}..."
