"""Markdown's prose, at the offsets that it has in the file."""

import re
from itertools import accumulate

from trainables.data.documents import Document
from trainables.data.sentences import sentence_spans

_FRONT_MATTER = re.compile(r"--- *\n.*?\n--- *\n", re.DOTALL)
_MARKUP = re.compile(
    r"^(?:[ \t]*(?:>|(?:#+|[-+*]|\d{1,9}[.)])(?=\s)))+|^[ \t]*[-=]+[ \t]*$"  # quotes, headings and lists
    r"|!?\[(?=[^\[\]]{0,500}\][(\[])|\]\((?:[^()]|\([^()]{0,100}\)){0,500}\)|\]\[[^\[\]]{0,100}\]"  # links
    r"|</?[a-zA-Z][^<>]{0,500}>|[*`|]|~~|(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])",
    re.MULTILINE,
)


def markdown_prose(text: str) -> Document:
    """Its text has spaces in place of the markup. No sentence runs from one block into the next, or holds code."""
    from markdown_it import MarkdownIt

    text = re.sub(r"\r\n?", lambda found: "\n".rjust(len(found[0])), text)
    prose, lines = _MARKUP.sub(lambda found: " " * len(found[0]), text), re.findall(".*\n?", text)
    starts, body = [0, *accumulate(map(len, lines))], found.end() if (found := _FRONT_MATTER.match(text)) else 0
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    blocks = dict.fromkeys((*token.map,) for token in parser.parse(text) if token.type == "inline" and token.map)
    sentences = [
        (starts[first] + start, starts[first] + end)
        for first, after in blocks
        if starts[first] >= body
        for start, end in sentence_spans(Document(prose[starts[first] : starts[after]]))
    ]
    return Document(prose, sentences=tuple(sentences) or ((0, 0),))
