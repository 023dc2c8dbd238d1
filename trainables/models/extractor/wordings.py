"""A relation's wordings: short sentences about X and Y, which the encoder reads as it reads any other."""

import re

from trainables.features.words import name_words
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.passages import Marked, Passage, words_of

HEAD, TAIL = "{head}", "{tail}"
_MAX_WORDS = 48  # of a description or an example
_MAX_CODE = 3  # capital letters
_PREPOSITIONS = frozenset("of by in at on to for from with into against under over as".split())  # noqa: SIM905
_VERBS = frozenset("is was are were has had have died".split())  # noqa: SIM905
_PARTICIPLES = frozenset(("based", "located", "born", "headquartered", "situated", "known", "related"))
_NOUN = re.compile(
    r"(er|or|ist|ent|ant|ee|ary|ion|ship|ity|man|ess|^ceo|^boss|^child|^spouse|^wife|^husband|^rival|quarters)$"
)
_ENDS = [  # the ways in which people write the two ends, the clearest first
    (re.compile(head), re.compile(tail))
    for head, tail in [
        (r"(?i)[{<\[]head[}>\]]", r"(?i)[{<\[]tail[}>\]]"),
        (r"\{?\bX\b\}?", r"\{?\bY\b\}?"),
        *(
            tuple(rf"(?i)\b(the )?{end}( entity)?\b" for end in ends)
            for ends in (("head", "tail"), ("subject", "object"), ("source", "target"))
        ),
        (r"\bA\b(?! \w+ A\b)", r"\bB\b"),
    ]
]


def with_ends(text: str) -> str | None:
    """Give the text with `{head}` and `{tail}` where it first names the two ends, or None unless it names both."""
    for head, tail in _ENDS:
        if head.search(text) and tail.search(text):
            return tail.sub(TAIL, head.sub(HEAD, text, count=1), count=1)
    return None


def wordings(spec: RelationSpec) -> list[Passage]:
    """Each has the head and then the tail as its mentions.

    The name stands between the two, and the description follows. A description that names both ends is a wording of
    its own, as the example is. So is any description between unlike types, since those give its direction.
    """
    name, description = " ".join(name_words(spec.label.name)), spec.label.description
    texts = [text for text in (with_ends(description), with_ends(spec.example)) if text]
    explained = f" : {description}" if description and not with_ends(description) else ""
    if name or explained or not texts:
        texts.append(f"{HEAD} {name} {TAIL}{explained}")
    head, tail = spec.types[0] if spec.types else (None, None)
    if name and explained and head and tail and head != tail:
        texts.append(f"{HEAD} relation {TAIL}{explained}")
    return [_passage(text, head, tail) for text in texts]


def _passage(text: str, head_type: str | None, tail_type: str | None) -> Passage:
    ends = {HEAD: [*name_words(head_type or "")[:3], "X"], TAIL: [*name_words(tail_type or "")[:3], "Y"]}
    words, marks = list[str](), dict[str, Marked]()
    for part in re.split(r"(\{head\}|\{tail\})", text):
        if part in ends and part not in marks:
            marks[part] = Marked(len(words), len(words) + len(ends[part]))
        words += ends.get(part) or words_of(part)[: max(2, _MAX_WORDS - len(words))]
    return Passage(words, [marks[HEAD], marks[TAIL]])


def is_bare_noun(name: str) -> bool:
    """Guess whether a name such as `supplier` has neither a verb nor a preposition to give a direction."""
    words = name_words(name)
    return bool(words) and _PREPOSITIONS.isdisjoint(words) and words[0] not in _VERBS and bool(_NOUN.search(words[-1]))


def name_sentence(name: str) -> str | None:
    """Give a name as a sentence about `{head}` and `{tail}`, unless it is a code."""
    words = name_words(name)
    if not words or (name.isupper() and len(name) <= _MAX_CODE):
        return None
    text, is_first_a_noun = " ".join(words), bool(_NOUN.search(words[0])) and words[0] not in _VERBS
    if is_bare_noun(name):
        return f"{HEAD} is the {text} of {TAIL}"
    if words[0] == "has" and _PREPOSITIONS.isdisjoint(words) and len(words) > 1 and not words[1].endswith("ed"):
        return f"{HEAD} has the {' '.join(words[1:])} {TAIL}"
    needs_be = words[-1] in ("by", "of") or words[0] in _PARTICIPLES or (is_first_a_noun and words[-1] in _PREPOSITIONS)
    is_verb = words[0] in _VERBS or (words[0].endswith("s") and not is_first_a_noun)
    return f"{HEAD} {'is ' * (needs_be and not is_verb)}{text} {TAIL}"
