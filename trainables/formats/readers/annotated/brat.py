"""brat's standoff format: each text is a `.txt` file, with its annotations in the `.ann` file of the same name."""

import re
from itertools import permutations
from pathlib import Path

from trainables.data.pairs import check_entities
from trainables.formats.readers.annotated.texts import MAX_ANNOTATIONS, NOT_ANNOTATED, AnnotatedText, Link, Marked
from trainables.formats.readers.source import MAX_NAME
from trainables.support.errors import InputError, count, quote

_ENTITY = re.compile(r"(T\S*)\s+(\S+) +(\d{1,9}) +((?:\d{1,9} *; *\d{1,9} +)*)(\d{1,9})(?:\s(.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+) +(\S+):(\S+) +(\S+):(\S+)(?:\s.*)?")
_EVENT = re.compile(r"(E\S*)\s+\S+:(\S+)(?:\s.*)?")
_EQUIVALENCE = re.compile(r"\*\s+(\S+)\s+(.+)")
_IDENTITY = re.compile(r"equiv|co-?ref|alias|same|synonym|identi|abbrev|acronym", re.IGNORECASE)
_REMARK = re.compile(r"(?:[AMN]\d+|#\S*)\s.*")  # attributes, links to a database, and notes


def annotation_files(path: Path | None) -> list[Path]:
    """Give the `.ann` files that a path stands for: those below a folder, or that of one text. Else there are none."""
    if path is None:
        return []
    if path.is_dir():
        return visible_files(path, "*.ann")
    return [file] if path.suffix in (".ann", ".txt") and (file := path.with_suffix(".ann")).is_file() else []


def visible_files(folder: Path, pattern: str) -> list[Path]:
    found = (file for file in folder.rglob(pattern) if file.is_file())
    return sorted(file for file in found if not any(part[0] == "." for part in file.relative_to(folder).parts))


def read_brat(file: Path) -> AnnotatedText:
    """An entity in pieces is the span over all of them. An equivalence holds both ways between its members.

    Under a label such as `Equiv` or `Alias`, its members are also one entity.
    """
    entities: dict[str, Marked] = {}
    links: list[Link] = []
    triggers: dict[str, str] = {}
    equivalences: list[tuple[str, list[str]]] = []
    wrapped = ""  # the id of the entity on the line before, whose name may go on
    for number, line in enumerate(re.split(r"\r\n?|\n", _read(file).removeprefix("\ufeff")), start=1):
        if wrapped and (name := _continued(entities[wrapped], line.strip())):
            entities[wrapped] = entities[wrapped]._replace(name=name)
            continue
        wrapped = ""
        if found := _ENTITY.fullmatch(line := line.strip()):
            key, kind, start, between, end, name = found.groups()
            if key in entities:
                raise InputError(f"line {number} uses the id {quote(key)} again")
            edges = [int(edge) for edge in (start, *re.findall(r"\d+", between), end)]
            pieces = tuple(zip(edges[::2], edges[1::2], strict=True)) if between else ()
            entities[key], wrapped = Marked(min(edges), max(edges), kind, name, pieces), key
        elif found := _RELATION.fullmatch(line):
            relation, first_role, head, second_role, tail = found.groups()
            swapped = (first_role.lower(), second_role.lower()) == ("arg2", "arg1")
            links.append((tail, head, relation) if swapped else (head, tail, relation))
        elif found := _EQUIVALENCE.fullmatch(line):
            check_entities(len(members := found[2].split()))
            links += [(head, tail, found[1]) for head, tail in permutations(members, 2)]
            equivalences.append((found[1], members))
        elif found := _EVENT.fullmatch(line):
            triggers[found[1]] = found[2]
        elif line and not _REMARK.fullmatch(line):
            raise InputError(f"line {number} is not a brat annotation: {quote(line)}")
    links = [(triggers.get(head, head), triggers.get(tail, tail), relation) for head, tail, relation in links]
    warnings = [f"it has {count(len(triggers), 'event')}, whose arguments are not read as relations"]
    text = _read(file.with_suffix(".txt"))
    # brat counts a byte order mark as a character. One that an editor added later was not counted.
    if not any(text[entity.start : entity.end] == entity.name for entity in entities.values()):
        text = text.removeprefix("\ufeff")
    left_out = "" if entities or links else NOT_ANNOTATED  # brat makes an empty file for each text that is opened
    chains = [members for label, members in equivalences if _IDENTITY.search(label) and len(members) > 1]
    return AnnotatedText(
        text,
        entities,
        links,
        chains=[[triggers.get(member, member) for member in members] for members in chains],
        told_apart=False,
        symmetric=[label for label, _ in equivalences],
        warnings=warnings if triggers else (),
        left_out=left_out,
    )


def _continued(entity: Marked, line: str) -> str | None:
    """Return the entity's name with this line added, if its span has room. Some tools keep a line break in a name."""
    if not entity.name or "\t" in line or len(entity.name) + len(line) >= min(entity.end - entity.start, MAX_NAME):
        return None
    return None if _ENTITY.fullmatch(line) or _RELATION.fullmatch(line) else f"{entity.name} {line}".rstrip()


def _read(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_ANNOTATIONS:
            raise InputError(f"{file.name} is larger than the limit of {MAX_ANNOTATIONS // 10**6} MB")
        return file.read_bytes().decode()
    except FileNotFoundError:
        raise InputError(f"its text, {file.name}, is not beside it") from None
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text; save it as UTF-8") from None
