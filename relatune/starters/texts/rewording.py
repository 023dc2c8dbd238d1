"""Rows that a user might write for a relation in a table: a name, a description, types and an example."""

import random
import re
from collections.abc import Mapping

from relatune.starters.texts.lexicon import Kind, Phrase, Relation
from trainables.data.corpus import Label
from trainables.formats.readers.relations import RelationSpec

_SHORT = {"person": ("PER", "Peop"), "organisation": ("ORG", "organization"), "location": ("LOC", "GPE")}
_OPAQUE = ("R1", "rel", "relation", "P12", "link", "label_3", "CID", "edge", "type_b")
_SAME_KIND = (("the first {}", "the second"), ("one {}", "another"), ("the {}", "the other {}"), ("a {}", "another {}"))
_OTHER_KINDS = (("the {}", "the {}"),) * 3 + (("a {}", "a {}"), ("{}", "{}"))


class Rewording:
    """One row for a relation. It may run from the relation's tail to its head, and is then `turned`."""

    def __init__(self, relation: Relation, kinds: Mapping[str, Kind], draw: random.Random) -> None:
        self.relation, self.kinds, self.draw = relation, kinds, draw
        self.verbs = [phrase for phrase in relation.phrases if phrase.is_verb]
        ends = draw.choice(relation.heads), draw.choice(relation.tails)
        self.is_alike = not ends[0] or kinds[ends[0]].type == kinds[ends[1]].type
        self.name, self.turned, self.is_directed = self._name()
        self.head, self.tail = ends[::-1] if self.turned else ends

    @property
    def spec(self) -> RelationSpec:
        draw = self.draw
        description = self._description() if not self.is_directed or draw.random() < 0.7 else ""
        has_types = self.head and (draw.random() < 0.8 or not self.is_directed)
        types = ((self._type(self.head), self._type(self.tail)),) if has_types else ()
        example = self._example() if draw.random() < 0.12 else ""
        return RelationSpec(Label(self.name, description), types, self.relation.mutual, example)

    def _name(self) -> tuple[str, bool, bool]:
        """Also return whether it is turned, and whether the name alone shows its direction."""
        draw = self.draw
        phrase = draw.choice([one for one in self.relation.phrases if not one.is_clause])
        chance, turned = draw.random(), phrase.turned
        if chance < 0.05:
            return draw.choice(_OPAQUE), turned, False
        if phrase.noun:
            return draw.choice([phrase.noun, phrase.noun.rpartition(" ")[0]]), turned, True
        if phrase.role and chance < 0.3:
            return phrase.role[0], draw.random() < 0.5, False
        if phrase.role and chance < 0.45:
            return f"has {phrase.role[0]}", not turned, True
        if phrase.passive and chance < 0.42:
            return draw.choice(["", "", "", "is ", "was "]) + phrase.passive, not turned, True
        name = phrase.inflected(draw.choice(["VBD" if self.relation.is_event else "VBZ"] * 3 + ["VBZ", "VBD", "VB"]))
        if phrase.is_be and draw.random() < 0.7:
            name = phrase.text.removeprefix("be ")
        return re.sub(r"\b(the|an?|its|\{\w+\}) ", "", name) if draw.random() < 0.85 else name, turned, True

    def _type(self, kind: str) -> str:
        about = self.kinds[kind]
        return self.draw.choice([*[about.names[0]] * 4, *about.names, about.type, *_SHORT.get(about.type, ())])

    def _verb(self, head_first: bool) -> tuple[str, bool]:
        """Give a tensed phrase, and whether the row's head is its subject. It is as asked if the relation has one."""
        forms = list[tuple[str, bool]]()
        tag, be = ("VBD", "was") if self.relation.is_event and self.draw.random() < 0.7 else ("VBZ", "is")
        for phrase in self.draw.sample(self.verbs, len(self.verbs)):
            forms.append((phrase.inflected(tag), phrase.turned == self.turned))
            if phrase.passive:
                forms.append((f"{be} {phrase.passive}", phrase.turned != self.turned))
        fitting = [form for form in forms if form[1] == head_first] or forms
        words = fitting[0][0]
        if len(fitting) > 1 and self.draw.random() < 0.25 and fitting[1][1] == fitting[0][1]:
            words += f" or {fitting[1][0]}"
        return re.sub(r"\{\w+\} ", "", words), fitting[0][1]

    def _description(self) -> str:
        """Where nothing else gives the direction, the head comes first in it, or the ends are named."""
        draw, must_lead = self.draw, self.is_alike and not self.is_directed
        verb, leads = self._verb(must_lead or draw.random() < 0.75)
        subject, other = (self._noun(kind) for kind in ((self.head, self.tail) if leads else (self.tail, self.head)))
        chance = draw.random()
        if chance < 0.15 or (must_lead and not leads):
            return f"{{head}} {verb} {{tail}}" if leads else f"{{tail}} {verb} {{head}}"
        if chance < 0.3 and leads:
            return verb
        if chance < 0.45 and not must_lead:
            words, _, last = verb.rpartition(" ")
            if last in ("in", "at") and words and not self.is_alike:
                return f"the {other} {'when' if 'time' in (self.head, self.tail) else 'where'} the {subject} {words}"
            return draw.choice([f"the {other} that the {subject} {verb}", f"the {subject} that {verb} the {other}"])
        roles = [one.role[0] for one in self.verbs if one.role and (one.turned == self.turned) == leads]
        if chance < 0.6 and roles and not any(role in verb for role in roles):
            return f"the {draw.choice(roles)} {verb} the {other}"
        first, second = draw.choice(_SAME_KIND if subject == other else _OTHER_KINDS)
        opening = draw.choice([""] * 12 + ["indicates that ", "used when ", "the text says that "])
        return f"{opening}{first.format(subject)} {verb} {second.format(other)}"

    def _noun(self, kind: str) -> str:
        names = self.kinds[kind].names if kind else ["entity", "thing", "person", "organisation", "party"]
        return names[0] if self.draw.random() < 0.7 else self.draw.choice(names)

    def _example(self) -> str:
        phrase: Phrase = self.draw.choice([one for one in self.relation.phrases if not one.noun])
        x, y = ("{head}", "{tail}") if phrase.turned == self.turned else ("{tail}", "{head}")
        text = (
            phrase.text if phrase.is_clause else f"X {phrase.inflected('VBD' if self.relation.is_event else 'VBZ')} Y"
        )
        return re.sub(r"\bY\b", y, re.sub(r"\bX\b", x, re.sub(r"\{\w+\}", "some", text)))
