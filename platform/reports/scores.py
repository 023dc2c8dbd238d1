"""What `score`, `teach` and `registry compare` print."""

from collections.abc import Iterable, Sequence
from typing import Any

from platform.cli.output import table_lines
from trainables.evaluation.changes import f1_changes, judgement, untested
from trainables.evaluation.judging import ACROSS, BY_ANAPHOR, WITHIN
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores, figures
from trainables.models.classifier.report import Loss, Report, report_lines
from trainables.support.errors import count, escaped

_KINDS = {WITHIN: "within a sentence", BY_ANAPHOR: "with a pronoun", ACROSS: "across sentences"}


def score_lines(result: Scores, known: Iterable[str]) -> list[str]:
    """Give the headline, a row for each relation, the untested `known` relations, and a row for each threshold."""
    scores = result.scores
    relations = [
        [name, f"{f.f1:.1f}", f"{f.low:.1f} to {f.high:.1f}", f"{f.precision:.1f}", f"{f.recall:.1f}"]
        + [f"{number:,}" for number in reversed(scores.by_relation[name])]
        for name, f in scores.summaries.items()
    ]
    thresholds = [
        [f"{t:.4g}", f"{c.precision:.1f}", f"{c.recall:.1f}", f"{c.f1:.1f}", "used" * (t == scores.threshold)]
        for t, c in result.by_threshold.items()
        if c.answered or t == scores.threshold  # with no answer there is no precision
    ]
    headings = ["Relation", "F1", "95% interval", "Precision", "Recall", "True", "Answered", "Right"]
    return [
        f"F1{' of facts' * bool(result.triples)}: {result.summary}",
        f"Macro F1: {scores.macro_f1:.1f}",
        *_fact_lines(result),
        _second_figure(result),
        *terms(result),
        "",
        *table_lines(headings, relations, numbers_from=1),
        *_untested_lines(untested(known, scores)),
        "",
        *table_lines(["Threshold", "Precision", "Recall", "F1", ""], thresholds, numbers_from=0),
    ]


def _fact_lines(result: Scores) -> list[str]:
    if not result.triples:
        return []
    kinds = result.details["recall_by_kind"].items()
    recalls = [f"{row['recall']:.1f} of {row['true']:,} {_KINDS[kind]}" for kind, row in kinds if row["true"]]
    if isinstance(result.test, LabelledTexts) and result.test.table:
        return [
            f"Recall: {'; '.join(recalls)}",
            "A true fact that the table lacks counts as wrong, so precision is a lower bound.",
        ]
    return [f"Recall: {'; '.join(recalls)}", f"F1 of triples within a sentence: {result.triples.summary}"]


def _second_figure(result: Scores) -> str:
    if entities := result.details.get("entities"):
        found = "F1 {f1:.1f}, precision {precision:.1f}, recall {recall:.1f}".format(**entities)
        return f"Entities: {'given' if result.details['given_entities'] else found}"
    counting = ", counting the pairs of no relation" if result.details["unrelated"] else ""
    return f"Accuracy: {result.accuracy:.1f}%{counting}"


def terms(result: Scores) -> list[str]:
    """Return what was scored, and whether none could be answered."""
    test = result.test
    lines = [f"Left out {count(test.across_sentences, 'relation')} across sentences."] * bool(test.across_sentences)
    if (unrelated := result.details.get("unrelated")) is None:
        return [escaped(f"Scored on {test.description}."), *lines, f"It kept triples from {result.threshold:.4g}."]
    lines = [escaped(f"Scored on {test.description}. Pairs with no relation: {unrelated:,}."), *lines]
    if result.threshold is not None:
        return [*lines, f"It answered none where its likeliest relation scored under {result.threshold:.4g}."]
    if not result.details["forced"]:
        return [*lines, "It has no fitted threshold, so it answered none where that was the likeliest answer."]
    why = "it cannot tell none" if unrelated else "neither it nor the file has a negative example"
    return [*lines, f"It was forced to answer a relation, because {why}."]


def comparison_json(name: str, versions: list[int], results: list[Scores], relations: Iterable[str]) -> dict[str, Any]:
    """Return the result of `registry compare --json`. A gain is the second version's F1 less the first one's.

    `relations` are those that either version knows.
    """
    first, second = (result.scores for result in results)
    gain, *interval = second.gain_over(first)
    by_relation = {
        one.relation: {"a": one.before, "b": one.now, "gain": one.gain, "true": one.examples}
        | {"interval": [one.low, one.high]}
        for one in f1_changes(first, second)
    }
    return {
        "name": name,
        **{
            key: {"version": version, **figures(result.summary), "threshold": result.threshold}
            for key, version, result in zip("ab", versions, results, strict=True)
        },
        "gain": gain,
        "interval": interval,
        "by_relation": by_relation,
        "untested": untested(relations, second),
        "measured_on": results[0].test.description,
    }


def comparison_lines(compared: dict[str, Any], results: list[Scores]) -> list[str]:
    """Word the result of `comparison_json`. The relation that loses most comes first."""
    first, second = names = [f"Version {compared[key]['version']}" for key in "ab"]
    low, high = compared["interval"]
    rows = [
        [
            relation,
            f"{row['a']:.1f}",
            f"{row['b']:.1f}",
            f"{row['gain']:+.1f}",
            _ends(*row["interval"]),
            f"{row['true']:,}",
        ]
        for relation, row in sorted(compared["by_relation"].items(), key=lambda item: item[1]["gain"])
    ]
    return [
        f"{second} minus {first.lower()}: {compared['gain']:+.1f} points of F1 "
        f"(95% interval {_ends(low, high)}, {judgement(low, high)})",
        *(f"{name}: F1 {result.summary}" for name, result in zip(names, results, strict=True)),
        escaped(f"Scored on {compared['measured_on']}."),
        "",
        *table_lines(["Relation", *names, "Gain", "95% interval", "True"], rows, numbers_from=1),
        *_untested_lines(compared["untested"]),
    ]


def _ends(low: float, high: float) -> str:
    return f"{low:+.1f} to {high:+.1f}"


def _untested_lines(relations: Sequence[str]) -> list[str]:
    return [escaped(f"Untested, with no example in the test set: {', '.join(relations)}")] if relations else []


def lesson_json(
    report: Report, threshold: float | None, losses: Sequence[Loss], tested: Scores | None
) -> dict[str, Any]:
    """Return the result of `teach --json`. Where every example has a relation and is given one, F1 is the accuracy."""
    accuracy = dict.fromkeys(("precision", "recall", "f1"), report.accuracy) | {"f1_interval": report.interval}
    answered = report.confusion.answered
    by_relation = {
        name: row
        | {"precision": 100 * row["right"] / max(1, answered[name]), "recall": 100 * row["right"] / row["examples"]}
        for name, row in report.by_relation.items()
    }
    return {
        "relations": report.examples.relations,
        "examples": len(report.examples.items),
        "none_label": report.examples.none_label,
        **(figures(report.scores.summary()) if report.scores else accuracy),
        "threshold": threshold,
        "accuracy": report.accuracy,
        "interval": report.interval,
        "measured_on": report.measured_on,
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


def lesson_lines(report: Report, losses: Sequence[Loss] | None, tested: Scores | None) -> list[str]:
    """`losses` is None for a model's first lesson. Users' text is kept from acting on the terminal."""
    lines = list(report_lines(report, losses))
    if tested:
        lines += ["", f"Test F1: {tested.summary}", *terms(tested)]
    return list(map(escaped, lines))
