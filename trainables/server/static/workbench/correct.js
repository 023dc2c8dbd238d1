// The queue of questions, and the decisions that were made last.

import {answerButtons, factQuestion, passageAddress, undoButton} from "./answers.js";
import {passageQuestion} from "./passage.js";
import {get, heading, keyed, post, state, undo} from "./session.js";

const skipped = [];
const ENOUGH = 100; // decisions, after which learning is suggested

export async function correct(wanted) {
  const area = el("div"), history = el("details.card");

  function show(shown) {
    const {fact, passage, since} = shown, skip = () => (skipped.push(passage ?? fact.id), next());
    const before = async () => show(await get("fact", {id: fact.id}).then(trimmed, () => post("question", {skipped})));
    const question = passage ? passageQuestion(shown, show, next)
      : fact ? factQuestion(fact, answerButtons(fact, {since}, next, {before}))
      : el("p.card", {}, state.documents ? "There is nothing left to ask." : "Add some documents first.");
    fill(area, question, el("div.row", {}, undoButton(), (passage || fact) && keyed("Skip", "S", skip),
      fact?.evidence.length > 0 && keyed("Whole passage", "P", () => location.hash = passageAddress(fact.evidence[0])),
      state.decisions >= ENOUGH && el("a", {href: "#learn"}, "Let the model learn from your decisions")));
    area.querySelector("h2")?.focus({preventScroll: Boolean(passage)});
    if (history.open) listDecisions();
  }

  const trimmed = ({fact, since}) => ({since, fact: {...fact, evidence: fact.evidence.slice(0, 3)}});
  const next = async () => show(await post("question", {skipped}));

  async function listDecisions() {
    const {decisions} = await get("decisions");
    fill(history, history.firstChild, el("table", {}, decisions.map(one => el("tr", {},
      el("td", {}, el("b", {}, one.action), " ", el("bdi", {}, one.about), " ", el("small", {}, one.author)),
      el("td.score", {}, one.undone ? "undone" : button("Undo", () => undo(one.number), ".plain"))))));
  }

  fill(history, el("summary", {}, "Latest decisions")).ontoggle = () => history.open && listDecisions();
  await (wanted.source ? get("passage", wanted).then(show) : next());
  return el("div.column", {}, heading("Correct", "The most useful question comes first. Each answer is saved at once."), area, history);
}
