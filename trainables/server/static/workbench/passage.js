// A whole passage as a question: its facts are checked, missed ones are marked, and then it is complete.

import {answerButtons, statusOf} from "./answers.js";
import {address, decide, entityLink, get, keyed, state, tell} from "./session.js";

const placeOf = (shown, fact) => [shown.passage[0], ...endsOf(fact).map(end => [end.start, end.end])];

/** `show` puts a passage on the page again after a decision, and `next` goes on from a complete one. */
export function passageQuestion(shown, show, next) {
  const {passage, facts, since, source} = shown, first = passage[1];
  const again = async () => show(await get("passage", {source, offset: first}));
  const current = facts.find(fact => !fact.status);
  const words = el("p.passage", {dir: "auto"});
  const mark = ends => fill(words, marked(shown.text, first, [...shown.mentions.map(([start, end]) => ({role: "entity", start, end})), ...ends]));
  mark(current ? endsOf(current) : []);
  const standing = facts.filter(fact => fact.status !== "rejected").map(fact => ({id: fact.id, place: placeOf(shown, fact)}));
  const complete = () => decide({action: "complete", passage, facts: standing, since}, "The passage is complete.", next, again);
  const neighbour = (text, offset) => offset !== null && el("a", {href: address("correct", {source, offset})}, text);
  return el("section.card", {"aria-label": "Question"},
    el("h2", {tabIndex: -1}, "Which facts does this passage state? ", shown.is_complete && el("b.accepted", {}, "complete")),
    el("small.row", {}, sourceOf(shown), neighbour("Earlier passage", shown.earlier), neighbour("Later passage", shown.later)),
    words,
    facts.length ? el("ul.bare.listed", {}, facts.map(fact => el(`li.is-${fact.status ?? "open"}`,
      {...(fact === current && {"aria-current": true}), onpointerenter: () => mark(endsOf(fact))},
      claim(fact, entityLink), " ", statusOf(fact),
      answerButtons(fact, {since}, again, {place: placeOf(shown, fact), hasKeys: fact === current, isShort: fact !== current}))))
      : el("p.faint", {}, "The model found no fact here."),
    missedFact(shown, words, mark, again),
    el("p", {}, keyed(current ? "The undecided ones are right, and nothing is missing" : "Nothing is missing", "C", complete, ".primary")));
}

/** The head and the tail are selected or tapped in the passage, or typed. */
function missedFact(shown, words, mark, again) {
  const first = shown.passage[1], picked = {};
  const inputs = {head: el("input.head", {required: true}), tail: el("input.tail", {required: true})};
  const relation = choice(state.known_relations);

  function pick(start, end) {
    const role = inputs.head.value && !inputs.tail.value ? "tail" : "head";
    if (role === "head") inputs.tail.value = "", delete picked.tail;
    picked[role] = {role, start, end};
    inputs[role].value = [...shown.text].slice(start - first, end - first).join("").trim();
    getSelection().removeAllRanges();
    mark(Object.values(picked));
  }

  function offsetOf(node, offset) {
    const range = new Range();
    range.setStart(words, 0);
    range.setEnd(node, offset);
    return first + length(range.toString());
  }

  function pickSelection() {
    const range = getSelection().rangeCount && getSelection().getRangeAt(0);
    if (!range || !range.toString().trim() || !words.contains(range.commonAncestorContainer)) return false;
    pick(offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset));
    return true;
  }

  words.onclick = ({target}) => {
    if (pickSelection() || !target.matches(".entity")) return;
    const at = offsetOf(target, 0);
    pick(...shown.mentions.find(([start, end]) => start <= at && at < end));
  };

  /** Give the spans that a field may mean. Typed words may stand in several places. */
  function spansOf(role) {
    if (picked[role]) return [[picked[role].start, picked[role].end]];
    const typed = inputs[role].value.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    const found = pattern => [...shown.text.matchAll(new RegExp(pattern, "giu"))];
    const whole = found(`(?<![\\p{L}\\p{N}])${typed}(?![\\p{L}\\p{N}])`);
    return (whole.length ? whole : found(typed)).map(match => {
      const start = first + length(shown.text.slice(0, match.index));
      return [start, start + length(match[0])];
    });
  }

  function add(event) {
    event.preventDefault();
    const pairs = spansOf("head").flatMap(head => spansOf("tail").map(tail => [head, tail])).filter(([a, b]) => `${a}` !== `${b}`);
    const [nearest] = pairs.sort((a, b) => Math.abs(a[0][0] - a[1][0]) - Math.abs(b[0][0] - b[1][0]));
    if (!nearest) return tell("The head and the tail must be different words of this passage.", {isError: true});
    const answer = {action: "add", relation: relation.value, place: [shown.passage[0], ...nearest], since: shown.since};
    decide(answer, `Added: ${inputs.head.value} ${relation.value} ${inputs.tail.value}`, again);
  }

  for (const [role, input] of Object.entries(inputs)) {
    input.oninput = () => delete picked[role];
    input.addEventListener("pointerdown", pickSelection); // a selection by touch ends with no click
  }
  return el("form", {onsubmit: add, "aria-label": "A missed fact"},
    el("p.faint", {}, "Is a fact missing? Select or tap its head and then its tail above, or type them."),
    el("div.fields", {}, field("Head", inputs.head), field("Relation", relation), field("Tail", inputs.tail), el("button", {}, "Add fact")));
}
