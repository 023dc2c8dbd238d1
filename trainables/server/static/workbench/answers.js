// The buttons with which a person answers about one fact, and the dialog that shows it in its document.

import {address, decide, entityLink, get, keyed, state, undo} from "./session.js";

const SAID = {accept: "Accepted", reject: "Rejected", turn: "Turned round", relabel: "Relabelled"};
const MAX_KEYED_RELATIONS = 9;

export const statusOf = fact => fact.status && el(`b.${fact.status}`, {}, fact.status);

/** `about` has `since`, and anything else that is to be sent with the answer. */
export function answerButtons(fact, about, after, {before, place, hasKeys = true, isShort = false} = {}) {
  const answer = (action, relation = "") => decide(
    {action, relation, facts: [{id: fact.id, place}], ...about},
    `${SAID[action]}: ${fact.head} ${fact.relation} ${fact.tail}`, after, before);
  const key = letter => hasKeys && letter, relations = state.known_relations;
  const others = relations.map((name, number) => ({name, key: relations.length <= MAX_KEYED_RELATIONS && key(`${number + 1}`)}))
    .filter(({name}) => name !== fact.relation);
  const relabel = others.length && !isShort && others[0].key
    ? el("div.row.chips", {role: "group", "aria-label": "Relabel"}, el("small", {}, "It is really"),
      others.map(one => keyed(one.name, one.key, () => answer("relabel", one.name))))
    : null;
  // Arrow keys change a closed list at once in some browsers, so choosing does not yet decide.
  const list = choice([["Other relation…", ""], ...others.map(one => one.name)], {"aria-label": "Another relation"});
  const confirm = Object.assign(button("Relabel", () => answer("relabel", list.value)), {hidden: true});
  list.onchange = () => confirm.hidden = !list.value;
  return [el("div.row.answers", {},
    keyed("Right", key("A"), () => answer("accept"), ".right"),
    keyed("Wrong", key("R"), () => answer("reject"), ".wrong"),
    keyed("Turn round", key("T"), () => answer("turn")),
    !relabel && others.length > 0 && [list, confirm]), relabel];
}

export const undoButton = () => keyed("Undo", "U", () => undo());

export const passageAddress = row => address("correct", {source: row.source, offset: Math.min(row.head_start, row.tail_start)});

/** A fact as a question, with its best evidence. */
export function factQuestion(fact, buttons, isBlind = false) {
  return el("section.card.question", {"aria-label": "Question"},
    el("h2", {tabIndex: -1}, el("small", {}, "Does the text say this? "), el("br"), claim(fact, entityLink), " ", statusOf(fact)),
    fact.evidence.map((one, number) => el("div.stated", {}, evidence(one),
      button(el("small", {}, sourceOf(one)), () => openFact(fact.id, null, number), ".plain"))),
    !isBlind && fact.score && el("p.faint", {}, `Score ${fact.score.toFixed(2)}, in ${counted(fact.witnesses, "document")}`),
    buttons);
}

/** Show a fact with one piece of its evidence, marked in its document. With `after`, it can be decided there. */
export async function openFact(id, after, witness = 0) {
  const {fact, document: shown, since} = await get("fact", {id, witness});
  document.querySelector("dialog.fact")?.close();
  const dialog = el("dialog.fact", {"aria-label": "Evidence", onclose: () => dialog.remove()});
  const sources = fact.evidence.map((one, number) => [`${shortName(one.source)}: ${one.sentence.slice(0, 50)}…`, number]);
  const list = choice(sources, {onchange: () => openFact(id, after, +list.value)});
  list.value = witness;
  const done = () => (dialog.close(), after());
  fill(dialog,
    el("div.row.spread", {}, el("h2", {}, claim(fact, entityLink), " ", scoreOf(fact), " ", statusOf(fact)), el("button", {autofocus: true, onclick: () => dialog.close()}, "Close")),
    sources.length > 1 ? field(counted(sources.length, "piece of evidence", "pieces of evidence"), list) : el("small", {}, shown && sourceOf(shown)),
    shown ? el("div.document", {dir: "auto", tabIndex: 0, role: "region", "aria-label": "Document"},
      shown.start > 0 && "… ", marked(shown.text, shown.start, endsOf(shown)), shown.is_cut && " …")
      : el("p", {}, "A person added this fact, and no document of the graph states it."),
    after && answerButtons(fact, {since}, done),
    shown && el("p", {}, el("a", {href: passageAddress(shown)}, "Check this whole passage, or add a missed fact")),
    el("div.notice", {role: "status"}));
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector(".document mark")?.scrollIntoView({block: "center"});
}
