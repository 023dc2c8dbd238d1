"""A lesson for a distilled model. Its head holds the teacher's answers, which its own examples cannot replace."""

from collections.abc import Sequence
from dataclasses import replace

from trainables.models.classifier.checks import check_examples
from trainables.models.classifier.encoded import Encoded
from trainables.models.classifier.examples import Examples
from trainables.models.classifier.head import Head, LessonState, fingerprint
from trainables.models.classifier.lesson import Lesson, StartingHead
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.models.classifier.regression import Regression


def taught_student(student: TorchClassifier, examples: Examples) -> TorchClassifier:
    """Fit a change to the head that it has, in place of a new head."""
    old = student.predictor
    if not (old.head and student.tuning and examples.counts.keys() & set(old.lesson.relations)):
        return student.with_examples(examples)
    check_examples(old.embedder.limits, student.featurizer, examples)
    encoded = Encoded.of(examples, old.embedder, student.featurizer, old.encoded)
    # The old head knows these sentences, so they cannot be held out to test the new one.
    known = student.tuning.sentences.union(fingerprint(example.pair) for example in student.examples.items)
    tuning = replace(student.tuning, sentences=known)
    start = _for_relations(old.head, old.lesson.relations, [r for r in examples.relations if r in examples.counts])
    head = Lesson(examples, encoded, old.embedder, student.calibration, start=start).fit(tuning)
    return replace(student, examples=examples, tuning=tuning).with_head(LessonState(encoded, head))


def _for_relations(head: Head, old: Sequence[str], new: Sequence[str]) -> StartingHead:
    """A new relation starts with the weights of "none", which is what its pairs have been so far."""
    none = len(old)
    columns = [*(old.index(relation) if relation in old else none for relation in new), none]
    return StartingHead(head.features, Regression(*(part[..., columns] for part in vars(head.regression).values())))
