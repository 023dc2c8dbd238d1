"""An entailment model as a teacher: it says whether a passage entails each fact that the student thinks possible."""

import math
from collections import defaultdict
from collections.abc import Iterator

import torch

from trainables.data.documents import Document, Fact
from trainables.data.sections import evidence_spans
from trainables.encoders.precision import fast_arithmetic, in_bulk
from trainables.models.extractor.wordings import HEAD, TAIL, name_sentence, with_ends
from trainables.recipes.extractor.teachers.base import Answer, Relations, Teacher
from trainables.support.errors import InputError, require

_MAX_CALLS = 24  # for one passage: its likeliest facts
_BATCH_SIZE, _MAX_LENGTH = 8, 256


class EntailmentTeacher(Teacher):
    """A call is one hypothesis. The model runs on this machine."""

    default_budget = 1000

    def __init__(self, name: str, relations: Relations) -> None:
        library = require("transformers", "An entailment teacher")
        try:
            config = library.AutoConfig.from_pretrained(name)
            labels = [number for number, label in config.id2label.items() if label.casefold().startswith("entail")]
            if not labels:
                raise InputError(f"{name} is no entailment model: none of its labels is called entailment.")
            self.tokenizer = library.AutoTokenizer.from_pretrained(name)
            self.model = library.AutoModelForSequenceClassification.from_pretrained(name, use_safetensors=True).eval()
        except (OSError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"The teacher {name} is no saved model, URL or entailment model: {cause}") from None
        self.name, self.identity, self.label = name, f"{name} {getattr(config, '_commit_hash', '')}", labels[0]
        self.templates = {}
        for relation, (label, _, _, example) in relations.items():
            if not (text := with_ends(example) or with_ends(label.description) or name_sentence(label.name)):
                raise InputError(
                    f"An entailment teacher needs an example of {relation}, such as '{HEAD} bought {TAIL}'."
                )
            self.templates[relation] = text

    def calls(self, passage: Document) -> int:
        return min(_MAX_CALLS, len(passage.facts))

    def answer(self, passage: Document) -> Answer:
        """The student's log-odds are added, since alone the teacher often takes a mere association for a fact."""
        names, found = [entity.name for entity in passage.entities], []
        for fact, odds in self.judged(passage):
            student = math.log(fact.score / max(1e-4, 1 - fact.score))
            if odds + student > 0:
                found.append((names[fact.head], fact.relation, names[fact.tail]))
        return Answer(found)

    def judged(self, passage: Document) -> Iterator[tuple[Fact, float]]:
        """Yield each possible fact with the log-odds that its evidence entails it."""
        by_premise = defaultdict(list)
        for fact in sorted(passage.facts, key=lambda fact: -fact.score)[:_MAX_CALLS]:
            best = max(fact.evidence, key=lambda triple: triple.score)
            premise = " ".join(passage.text[start:end] for start, end in evidence_spans(passage.sentences, best))
            head, tail = passage.words(best.head), passage.words(best.tail)
            by_premise[premise].append(
                (fact, f"{self.templates[fact.relation].replace(HEAD, head).replace(TAIL, tail)}.")
            )
        for premise, asked in by_premise.items():
            for first in range(0, len(asked), _BATCH_SIZE):
                facts, hypotheses = zip(*asked[first : first + _BATCH_SIZE], strict=True)
                yield from zip(facts, self._odds(premise, list(hypotheses)), strict=True)

    @torch.no_grad()
    def _odds(self, premise: str, hypotheses: list[str]) -> list[float]:
        options = {"padding": True, "truncation": True, "max_length": _MAX_LENGTH, "split_special_tokens": True}
        inputs = self.tokenizer([premise] * len(hypotheses), hypotheses, return_tensors="pt", **options)
        with in_bulk(), fast_arithmetic(self.model.device, "auto"):
            logits = self.model(**inputs).logits.float()
        return logits.softmax(dim=1)[:, self.label].logit(eps=1e-5).tolist()
