"""Finds where a text has any of many names, and the abbreviations that it defines for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from trainables.data.corpus import Span
from trainables.data.names import NAME_WORD, defines, parse_name
from trainables.data.tokens import tidy

Key = tuple[str, ...]
_SHORT_ACRONYM = 4  # letters. US and NO are also words, so their letter case must match
_MAX_GAP = 3  # characters between two words of a name
_BRACKETED = re.compile(r"\s*[(\[]\s*([^\s()\[\],;]{2,12})\s*[)\],;]")
_MAX_LONG_FORM = 8  # words


def name_key(name: str) -> Key:
    """Names have the same key if they differ only in letter case, punctuation, an article or a plural's s."""
    words = [word.casefold() for word in NAME_WORD.findall(tidy(name))]
    return _singular(words[words[:1] == ["the"] and len(words) > 1 :])


def _singular(words: list[str]) -> Key:
    return (*words[:-1], *(word.removesuffix("s") if len(word) > 4 else word for word in words[-1:]))


class NameSearch:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict[Key, str]()  # the first spelling of each
        for name in names:
            self.names.setdefault(name_key(name), name)
        self.names.pop((), None)
        # Acme is Acme Inc., unless the table has an Acme too.
        self.keys = {
            _singular([*parse_name(name).core]): key
            for key, name in self.names.items()
            if parse_name(name).core != parse_name(name).words
        }
        self.keys |= {key: key for key in self.names}
        self.beginnings = {key[:size] for key in self.keys for size in range(1, len(key))}

    def find(self, text: str) -> dict[Key, list[Span]]:
        """Give the places of each name and of its abbreviation. Those of two names may overlap."""
        found = defaultdict(list)
        for key, span in self._places(text):
            found[key].append(span)
        aliases = {alias: key for key, spans in found.items() for span in spans for alias in _aliases(text, span)}
        if aliases := {alias: key for alias, key in aliases.items() if name_key(alias) not in found}:
            keys = {name_key(alias): key for alias, key in aliases.items()}
            for alias_key, span in NameSearch(aliases)._places(text):
                found[keys[alias_key]].append(span)
        return {key: sorted(set(spans)) for key, spans in found.items()}

    def _places(self, text: str) -> Iterator[tuple[Key, Span]]:
        found = list(NAME_WORD.finditer(text))
        words = [tidy(word[0]).casefold() for word in found]
        for first in range(len(words)):
            for last in range(first, len(words)):
                if (key := self.keys.get(_singular(so_far := words[first : last + 1]))) is not None:
                    name, start, end = self.names[key], found[first].start(), found[last].end()
                    closing = name[len(name.rstrip(".)]!")) :]
                    if not (name.isupper() and len(name) <= _SHORT_ACRONYM) or text[start:end].rstrip("s").isupper():
                        yield (
                            key,
                            (start, end + len(closing) * (text.startswith(closing, end) and key == _singular(so_far))),
                        )
                gap = text[found[last].end() : found[last + 1].start()] if last + 1 < len(words) else ""
                if tuple(so_far) not in self.beginnings or len(" ".join(gap.split())) > _MAX_GAP or gap.count("\n") > 1:
                    break


def _aliases(text: str, span: Span) -> Iterator[str]:
    """Yield the short form in `name (SHORT)`, or the long one in `long form (NAME)`."""
    start, end = span
    if (
        (short := _BRACKETED.match(text, end))
        and defines(text[start:end], "(", short[1])
        and len(short[1]) < end - start
    ):
        yield short[1]
    if text[max(0, start - 1) : start] == "(" and text[end : end + 1] == ")":
        before = text[max(0, start - 200) : start - 1].split()[-min(_MAX_LONG_FORM, end - start + 2) :]
        forms = (" ".join(before[-size:]) for size in range(1, len(before) + 1))
        yield from [form for form in forms if len(form) > end - start and defines(form, "(", text[start:end])][:1]
