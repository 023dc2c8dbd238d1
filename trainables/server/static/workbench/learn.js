// Starts learning, and says how it went.

import {get, heading, isBusy, post, refreshState, state} from "./session.js";

export async function learn() {
  const {learning} = state, changes = learning?.changes && await get("changes");
  const start = (text, back, classes) =>
    Object.assign(button(text, () => post("learn", {back}).then(refreshState).then(() => dispatchEvent(new Event("changed"))), classes), {disabled: isBusy()});
  const listed = (title, kind) => el("section", {}, el("h2", {}, title, " ", el("small", {}, learning.changes[kind].toLocaleString("en"))),
    el("ul.bare", {}, changes[kind].map(fact => el("li", {}, claim(fact), " ", scoreOf(fact)))));
  return el("div.column", {},
    heading("Learn", "A new model is trained on your decisions, which takes a few minutes. You can go on working. Before it takes over, it is tested against the present one on decisions that it was not trained on."),
    el("section.card", {},
      el("p.figure", {}, state.decisions.toLocaleString("en")),
      el("p", {}, "decisions so far. About 150 are a good start, with whole passages among them."),
      el("p.row", {}, start("Learn from them", false, ".primary"), state.may_go_back && start("Go back to the model before", true)),
      el("small", {}, "The present model: ", el("bdi", {}, state.model ?? "starter"))),
    learning && el("section.card", {}, el("h2", {}, "Last time"), el("p", {}, learning.summary),
      changes && el("div.halves", {}, listed("New facts", "new"), listed("Facts that went", "gone"))));
}
