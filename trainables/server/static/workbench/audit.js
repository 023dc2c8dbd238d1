// Asks about facts that are drawn at random, and gives the precision that follows.

import {answerButtons, factQuestion, undoButton} from "./answers.js";
import {download} from "./explore.js";
import {get, heading, percent} from "./session.js";

const interval = ({low, high}) => `${Math.round(low)} to ${percent(high)}`;
let wanted = 90;

function figuresOf({figures, audited, needed}) {
  if (!figures) return el("p", {}, `${audited} of the ${needed} answers that a first figure needs. About 50 give a useful one.`);
  const relations = Object.entries(figures.by_relation);
  return [el("p.figure", {}, percent(figures.precision)),
    el("p", {}, `of the ${counted(figures.undecided, "undecided fact")} are right. The 95% interval is ${interval(figures)}, from ${counted(figures.audited, "answer")}.`),
    relations.length > 0 && el("table", {},
      el("thead", {}, el("tr", {}, ["Relation", "Right", "95% interval", "Answers"].map(text => el("th", {scope: "col"}, text)))),
      relations.map(([name, own]) => el("tr", {}, [name, percent(own.precision), interval(own), own.audited].map(cell => el("td", {}, cell)))))];
}

function offerOf({offer}) {
  if (!offer) return el("p", {}, `So far no threshold reaches ${wanted}%. Audit more facts, or let the model learn.`);
  return [el("p", {}, "Keep the facts that score ", el("b", {}, `${offer.threshold.toFixed(2)} or more`),
    `. That leaves ${counted(offer.undecided, "undecided fact")}, of which about ${percent(offer.precision)} are right (${interval(offer)}). `,
    !offer.is_sure && `It takes more answers to be sure of ${wanted}%.`), download(offer.threshold)];
}

export async function audit() {
  const area = el("div"), figures = el("section.card", {"aria-label": "Precision"}), offer = el("div");
  const goal = el("input", {type: "number", min: 1, max: 100, value: wanted, oninput: () => (wanted = +goal.value, show(false))});
  const choosing = el("section.card", {}, el("div.fields", {}, field("The precision that you need, in percent", goal)), offer);
  const show = latestOnly(() => get("audit", {wanted}), (shown, isNew = true) => {
    fill(figures, figuresOf(shown));
    fill(offer, offerOf(shown));
    choosing.hidden = !shown.figures;
    if (!isNew) return;
    const buttons = shown.fact && answerButtons(shown.fact, {since: shown.since, is_audit: true}, () => show());
    fill(area, shown.fact ? factQuestion(shown.fact, buttons, true) : el("p.card", {}, "No fact is undecided."), undoButton());
    area.querySelector("h2")?.focus();
  });
  await show();
  return el("div.column", {},
    heading("Audit", "How often is the graph right? These facts are drawn at random, so none can be skipped. A new model needs a new audit."),
    area, figures, choosing);
}
