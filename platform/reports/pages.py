"""HTML pages: their templates, which escape all text, and the marks round entities."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from trainables import server
from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.sections import GAP, evidence_spans
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.evaluation.judging import Judged
from trainables.formats.triple_rows import Row, entities_of_mentions, merged, triple_rows

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_][_/:.])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")
_SHARED = Path(server.__file__).with_name("static")  # the components of the served pages
CONTEXT = 250  # characters shown on either side of a triple

Pieces = list[tuple[str, str]]  # (roles, text); the roles are words such as "head", with spaces between them


def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["setting"] = lambda value: f"{value:.4g}" if isinstance(value, float) else value
    environment.filters["count"] = "{:,}".format
    environment.filters["breakable"] = _breakable
    return environment.get_template(name)


def _breakable(name: str) -> Markup:
    """Lets a line end between the words of a name such as `org:top_members` or `placeOfBirth`."""
    return Markup("<wbr>").join(_BETWEEN_WORDS.split(name))


class Marked(NamedTuple):
    source: str
    pieces: Pieces
    relation: str
    score: float
    names: tuple[str, str] | None = None  # of a fact's entities

    @classmethod
    def of(cls, mistake: Judged) -> "Marked":
        document, triple = mistake.document, mistake.triple
        sentences, marked = evidence_spans(sentence_spans(document), triple), Pieces()
        for start, end in sentences:
            roles = (("head", triple.head[:2]), ("tail", triple.tail[:2]))
            marks = [(role, span) for role, span in roles if len(sentences) == 1 or start <= span[0] < end] or [*roles]
            first, last = min(span[0] for _, span in marks), max(span[1] for _, span in marks)
            shown = max(start, first - CONTEXT), min(max(last, end), last + CONTEXT)
            marked += [("", GAP)] * bool(marked) + [("", "… ")] * (shown[0] > start)
            marked += pieces(document.text, shown, marks) + [("", " …")] * (shown[1] < end)
        return cls(document.source, marked, triple.relation, triple.score, mistake.names)


def pieces(text: str, within: Span, marks: Iterable[tuple[str, Span]]) -> Pieces:
    """Cut a span of the text at the edges of the marks, which may overlap."""
    marks = list(marks)
    edges = sorted({*within, *(edge for _, span in marks for edge in span)})
    return [
        (" ".join(dict.fromkeys(role for role, span in marks if span[0] <= start < span[1])), text[start:end])
        for start, end in pairwise(edges)
    ]


def facts_page(documents: Iterable[Document], merge: bool, skipped: Sequence[str]) -> Iterator[str]:
    """Yield the page of `extract`, a document at a time. `skipped` may grow until the last one has come."""
    rows: list[Row] = []

    def listed(document: Document) -> dict[str, Any]:
        for triple, row in zip(document.triples, triple_rows(document), strict=True):
            spans = evidence_spans(sentence_spans(document), triple)
            around = {"start": spans[0][0], "text": document.text[spans[0][0] : spans[-1][1]]}
            rows.append({"source": document.source, **row, **around})
        return _for_page(document)

    scripts = _SHARED / "components.js", Path(__file__).with_name("templates") / "documents.js"
    script = "".join(file.read_text(encoding="utf-8") for file in scripts)
    return template("documents.html").generate(
        documents=map(listed, documents),
        rows=lambda: merged(rows) if merge else rows,
        skipped=skipped,
        style=Markup((_SHARED / "style.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _for_page(document: Document) -> dict[str, Any]:
    """Sentences with no triple run on as prose. One that has some, or their later end, stands alone above them."""
    blocks, done, spans = list[dict[str, Any]](), 0, sentence_spans(document)
    ending, roles = defaultdict[Span, list[Triple]](list), defaultdict[Mention, set[str]](set)
    for triple in document.triples:
        ending[(last := evidence_spans(spans, triple)[-1])].append(triple)
        for role, end in (("head", triple.head), ("tail", triple.tail)):
            roles[end].update([role] * (end.start >= last[0]))
    for span, mentions, _ in each_sentence(document):
        triples = ending[span]
        if not blocks or triples or blocks[-1]["triples"] or document.text.count("\n", done, span[0]) > 1:
            blocks.append({"pieces": [], "triples": [], "start": span[0]})
        marks = [(role, mention[:2]) for mention in mentions for role in ("entity", *sorted(roles[mention]))]
        blocks[-1]["pieces"] += [*pieces(document.text, span, marks), ("", " ")]
        blocks[-1]["triples"], done = triples, span[1]
    names = {mention: name for mention, (name, _) in entities_of_mentions(document).items()}
    others = [(one, [*dict.fromkeys(map(document.words, one.mentions))]) for one in document.entities]
    renamed = [(one, rest) for one, words in others if (rest := [name for name in words if name != one.name])]
    return {"document": document, "blocks": blocks, "names": names, "merged": renamed}
