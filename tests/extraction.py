"""Made-up texts with every entity and relation marked, and files of other formats that hold such sentences."""

import json
import random
import re

PEOPLE = [f"{first} {last}" for first in ("Ana", "Omar", "Lena", "Paul", "Mira") for last in ("Reis", "Holt", "Brown")]
NAMES = {
    "person": PEOPLE,
    "company": ["Acme", "Globex", "Initech", "Norden Bank", "Vega Motors"],
    "city": ["Porto", "Oslo", "Lima", "Cairo", "New York", "Delhi"],
}
# Each has its triples, by the numbers of its entities.
PATTERNS = {
    "{person} works for {company}.": [(0, "works_for", 1)],
    "{company} hired {person} last year.": [(1, "works_for", 0)],
    "{person} was born in {city} and works for {company}.": [(0, "born_in", 1), (0, "works_for", 2)],
    "{person} was born in {city} and still lives there.": [(0, "born_in", 1), (0, "lives_in", 1)],
    "{person} once visited {city}.": [],
    "{person} studied at the {city} College.": [(0, "studied_at", 2)],  # the school's name holds the city's
}
SENTENCE, FACTS = (
    "Lena Holt was born in Oslo and works for Globex.",
    {
        ("Lena Holt", "born_in", "Oslo"),
        ("Lena Holt", "works_for", "Globex"),
    },
)


def annotated(size, seed=0):
    """Rows as doccano exports them."""
    draw, rows = random.Random(seed), []
    for number in range(size):
        pattern, text, spans = list(PATTERNS)[number % len(PATTERNS)], "", []
        for place, part in enumerate(re.split("[{}]", pattern)):
            if place % 2:
                spans.append((len(text), len(text) + len(name := draw.choice(NAMES[part])), part))
            text += name if place % 2 else part
        spans += [(spans[1][0], len(text) - 1, "school")] if "College" in text else []
        entities = [
            {"id": n, "start_offset": a, "end_offset": b, "label": kind} for n, (a, b, kind) in enumerate(spans)
        ]
        links = [{"from_id": head, "to_id": tail, "type": relation} for head, relation, tail in PATTERNS[pattern]]
        rows.append({"text": text, "entities": entities, "relations": links})
    return rows


def stories(size, seed=0):
    """Rows in DyGIE's layout. A pronoun states one fact, and another is stated by two sentences together."""
    draw, rows = random.Random(seed), []
    for _ in range(size):
        (person, other), company = draw.sample(PEOPLE[::4], 2), draw.choice(NAMES["company"])
        home, seat = draw.sample(NAMES["city"], 2)
        parts = [
            [(person, "person"), "was born in", (home, "city"), "."],
            [("She", None), "works for", (company, "company"), "."],
            [(other, "person"), "and", (person.split()[0], "person"), "are partners ."],
            ["The office is in", (seat, "city"), "."],
        ]
        sentences, spans, size = [], [], 0
        for sentence in parts:
            sentences.append([])
            for part in sentence:
                words = (part if isinstance(part, str) else part[0]).split()
                spans += [] if isinstance(part, str) else [(size, size + len(words) - 1, part[1])]
                sentences[-1] += words
                size += len(words)
        links = [(0, 1, "born_in"), (0, 3, "works_for"), (4, 5, "partner"), (3, 6, "based_in")]
        ner = [[list(span) for span in spans[a:b] if span[2]] for a, b in ((0, 2), (2, 4), (4, 6), (6, 7))]
        relations = [[[*spans[head][:2], *spans[tail][:2], name]] for head, tail, name in links]
        clusters = [[spans[number][:2] for number in (0, 2, 5)]]
        rows.append({"sentences": sentences, "ner": ner, "relations": relations, "clusters": clusters})
    return rows


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def facts(rows):
    return {(row["head"], row["relation"], row["tail"]) for row in rows}


def write_pdf(path, lines):
    """One page, with the lines set as one paragraph."""
    content = "BT /F1 12 Tf 14 TL 72 720 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj\n{own}\nendobj\n" for number, own in enumerate(objects, start=1))
    path.write_text(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n")
    return path
