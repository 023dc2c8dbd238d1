// Renames, merges and splits an entity.

import {decide, entityLink, get} from "./session.js";

/** `wrap` makes the link or the button of each. */
export const entityChips = (entities, wrap) => el("ul.chips", {}, entities.map(one => el("li", {},
  wrap([el("bdi", {}, one.name), " ", el("small", {}, [one.type, one.facts].filter(part => part !== null).join(" · "))], one))));

export function editEntity(entity) {
  const change = (action, values, message) =>
    decide({action, entity: entity.id, since: entity.since, ...values}, message, () => dispatchEvent(new Event("changed")));
  const merge = other => change("merge", {entity: other.id, other: entity.id}, `Merged ${other.name} into ${entity.name}.`);
  const form = (label, control, verb, act) =>
    el("form.fields", {onsubmit: event => (event.preventDefault(), act(control.value))}, field(label, control), el("button", {}, verb));
  const typed = value => el("input", {value: value ?? "", required: true});

  const found = el("div"), box = el("input", {type: "search", oninput: () => search()});
  const search = latestOnly(() => get("entities", {words: box.value}), ({entities}) => fill(found, box.value &&
    entityChips(entities.filter(one => one.id !== entity.id).slice(0, 12), (content, one) => button(["Merge ", content], () => merge(one)))));
  const suggested = [...entity.namesakes, ...entity.suggestions].slice(0, 5).map(other => el("p.row", {},
    el("span", {}, "Is ", entityLink(el("bdi", {}, other.name), other.id), ` (${other.type ?? "no type"}) the same?`),
    button("Merge", () => merge(other)),
    button("Keep apart", () => change("separate", {other: other.id}, `${other.name} stays apart.`))));

  return el("section.card", {"aria-label": "Correct this entity"}, suggested, el("details", {}, el("summary", {}, "Rename, merge or split"),
    el("div.halves", {},
      form("Name", typed(entity.name), "Rename", other => change("rename", {other}, `Renamed to ${other}.`)),
      form("Type", typed(entity.type), "Change type", other => change("retype", {other}, `Its type is ${other}.`)),
      entity.names.length > 1 && form("A name that means another entity", choice(entity.names), "Split off",
        other => change("split", {other}, `Split off ${other}.`)),
      entity.sources.length > 1 && form("A document that means another entity", choice(entity.sources), "Split off",
        source => change("split", {source}, `Split off its mentions in ${source}.`))),
    field("Find an entity that is the same as this one", box), found));
}
