"""Layouts that come as tokens: SpERT, DyGIE, CrossRE, GLiNER, GLiREL and DocRED. Their tokens are kept."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, chain
from typing import Any

from trainables.data.tokens import letters
from trainables.formats.readers.annotated.texts import AnnotatedText, Link, Marked, misnamed, stated_name
from trainables.formats.readers.entities import same_words
from trainables.formats.readers.values import as_tokens, whole_offset
from trainables.support.errors import InputError, count

TOKEN_KEYS = ("tokenized_text", "tokens", "sentence")


def read_spert(row: Mapping[str, Any]) -> AnnotatedText:
    """Read one sentence. Ends are excluded, and a relation gives its entities' places in their list."""
    listed = enumerate(row["entities"] or ())
    entities = {place: Marked(e["start"], e["end"], e.get("type"), stated_name(e)) for place, e in listed}
    links = [(link["head"], link["tail"], link["type"]) for link in row.get("relations") or ()]
    return AnnotatedText(_sentences([row["tokens"]]), entities, links)


def read_dygie(row: Mapping[str, Any]) -> AnnotatedText:
    """Read a document that has entities and relations for each sentence. Offsets run through all of it."""
    sentences = _sentences(row["sentences"])
    entities, relations = (row.get(key) or () for key in ("ner", "relations"))
    for (start, *_), before in (
        (e, b) for sentence_entities, b in zip(entities, _firsts(sentences), strict=False) for e in sentence_entities
    ):
        if 0 <= whole_offset(start) < before:
            raise InputError(
                f"an entity starts at token {start}, before its sentence does; offsets count through the whole document"
            )
    text = _ends_included(sentences, chain.from_iterable(entities), chain.from_iterable(relations))
    chains = [
        [Marked(whole_offset(first), whole_offset(last) + 1) for first, last, *_ in cluster]
        for cluster in row.get("clusters") or ()
    ]
    return text._replace(chains=chains, referring={member: member for members in chains for member in members})


def read_crossre(row: Mapping[str, Any]) -> AnnotatedText:
    tokens = next(row[key] for key in TOKEN_KEYS if isinstance(row.get(key), list))
    return _ends_included(_sentences([tokens]), row.get("ner") or (), row.get("relations") or ())


def _ends_included(sentences: list[list[str]], ner: Iterable[Any], relations: Iterable[Any]) -> AnnotatedText:
    """Entities are [first token, last token, type]. A relation's ends are entities even if `ner` lacks them."""
    tokens = list(chain.from_iterable(sentences))
    entities: dict[Marked, Marked] = {}
    by_span: dict[Any, Marked] = {}

    def entity(first: Any, last: Any, kind: Any = None, name: Any = None, *_: Any) -> Marked:
        marked = Marked(whole_offset(first), whole_offset(last) + 1, kind, name if isinstance(name, str) else None)
        if marked.name and (words := tokens[marked.start : marked.end])[1:]:
            held, shorter = " ".join(words), " ".join(words[:-1])
            if same_words(marked.name, shorter) and not same_words(marked.name, held):
                raise InputError(f"{misnamed(held, marked.name)}; in this layout an entity's end is its last token")
        by_span.setdefault(marked[:2], marked)
        return entities.setdefault(marked, marked)

    def end(first: Any, last: Any, kind: Any = None, name: Any = None) -> Marked:
        known = by_span.get((whole_offset(first), whole_offset(last) + 1))
        return entity(first, last, known.type if known else kind, name)

    listed = dict(enumerate(entity(*listed_entity) for listed_entity in ner))
    links: list[Link] = []
    for link in relations:
        if isinstance(link, dict):  # GLiREL
            ends = [[*e["position"], e.get("type"), e.get("mention")] for e in (link["head"], link["tail"])]
            head, tail = (end(first, last, kind, name) for first, last, kind, name in ends)
            links.append((head, tail, link["relation_text"]))
        elif len(link) == 3:  # GLiNER gives the entities' places in `ner`
            links.append((listed.get(whole_offset(link[0])), listed.get(whole_offset(link[1])), link[2]))
        else:
            links.append((end(link[0], link[1]), end(link[2], link[3]), link[4]))
    return AnnotatedText(sentences, entities, links)


def read_docred(row: Mapping[str, Any]) -> AnnotatedText:
    """Read a document whose relations join entities, each with several mentions. Ends are excluded."""
    sentences = _sentences(row["sents"])
    firsts = _firsts(sentences)
    vertices: dict[int, dict[int, list[Marked]]] = {}  # each entity's mentions, by sentence
    for place, mentions in enumerate(row["vertexSet"]):
        for mention in mentions:
            number, (start, end) = whole_offset(mention["sent_id"]), map(whole_offset, mention["pos"][:2])
            if not 0 <= number < len(sentences):
                raise InputError(f"an entity's sent_id is {number}, in a text of {count(len(sentences), 'sentence')}")
            if not 0 <= start < end <= len(sentences[number]):
                raise InputError(f"the entity span [{start}, {end}) lies outside sentence {number}")
            name = stated_name(mention)
            if name and letters(name).endswith(letters("".join(sentences[number][start:end]))):
                name = None  # the published files put an article or a list's number before some names
            marked = Marked(firsts[number] + start, firsts[number] + end, mention.get("type"), name)
            vertices.setdefault(place, {}).setdefault(number, []).append(marked)
    concepts = {place: list(chain.from_iterable(vertex.values())) for place, vertex in vertices.items()}
    entities = {marked: marked for mentions in concepts.values() for marked in mentions}
    links = _docred_relations(row.get("labels") or ())
    return AnnotatedText(sentences, entities, [], concepts=concepts, concept_links=links)


def _docred_relations(labels: Any) -> list[Link]:
    """Hugging Face's copy has a list for each key, where the original has an object for each relation."""
    if isinstance(labels, dict):
        return list(zip(labels["head"], labels["tail"], labels["relation_id"], strict=True))
    return [(label["h"], label["t"], label["r"]) for label in labels]


def _sentences(given: Any) -> list[list[str]]:
    sentences = [as_tokens(tokens) for tokens in given]
    if None in sentences:
        raise InputError("each sentence must be a list of tokens")
    return [tokens or [] for tokens in sentences]


def _firsts(sentences: list[list[str]]) -> list[int]:
    return list(accumulate(map(len, sentences), initial=0))
