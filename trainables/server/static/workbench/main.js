// Shows the view that the address names, and the progress of the server's work.

import {audit} from "./audit.js";
import {correct} from "./correct.js";
import {documents} from "./documents.js";
import {explore} from "./explore.js";
import {learn} from "./learn.js";
import {relations} from "./relations.js";
import {isBusy, post, refreshState, state, tell} from "./session.js";

const VIEWS = {relations, documents, explore, correct, learn, audit};
const POLL = {busy: 1000, idle: 10_000}; // milliseconds
const find = query => document.querySelector(query), titleOf = name => name[0].toUpperCase() + name.slice(1);
let current, polling, ended;

const show = latestOnly(async () => {
  const [, named, query] = location.hash.match(/^#?(\w*)\??(.*)/);
  current = Object.hasOwn(VIEWS, named) ? named : state.documents ? "explore" : state.table.length ? "documents" : "relations";
  if (current !== named) history.replaceState(null, "", `#${current}`);
  try {
    return await VIEWS[current](Object.fromEntries(new URLSearchParams(query)));
  } catch (error) {
    return el("p.card.error", {role: "alert"}, error.message);
  }
}, (view, isMove) => {
  document.title = `${titleOf(current)} · ${state.name} · Relatune`;
  fill(find("nav"), Object.keys(VIEWS).map(name => el("a", {
    href: `#${name}`, onclick: () => location.hash === `#${name}` && show(true), ...(name === current && {"aria-current": "page"}),
  }, titleOf(name))));
  fill(find("main"), view);
  if (isMove) find("main").focus(), scrollTo(0, 0);
});

function showProgress() {
  const job = state.jobs.find(one => one.state === "running") ?? state.jobs.find(one => one.state === "waiting");
  const area = find("#job");
  if (area.hidden = !job) return;
  if (!area.firstChild) fill(area, el("p.row", {}, el("b", {role: "status"}), el("progress", {"aria-label": "Progress"}),
    button("Stop", () => post("stop").then(refreshState))), el("small"));
  const [done, total] = job.files ? [job.files_done, job.files] : [state.documents - state.out_of_date, state.documents];
  if (area.querySelector("b").textContent !== job.title) area.querySelector("b").textContent = job.title;
  if (done > 0 && done < total) area.querySelector("progress").value = done / total;
  else area.querySelector("progress").removeAttribute("value");
  const said = job.lines.findLast(line => /^(Compiling|Training|fold \d)/.test(line));
  area.lastChild.textContent = done > 0 && done < total ? `${done} of ${total}` : said ?? "";
}

function report({title, state: outcome, lines, result}) {
  const from = lines.findIndex(line => line.startsWith("Error: ")), warnings = lines.filter(line => line.startsWith("Warning: "));
  if (outcome === "failed") tell(from < 0 ? `${title} failed. ${lines.at(-1) ?? ""}` : lines.slice(from).join(" ").slice(7), {isError: true});
  else if (outcome === "stopped") tell("Stopped.");
  else if (result.summary) tell(result.summary.split(". ")[0], {action: button("See how", () => location.hash = "#learn", ".plain")});
  else tell(`Done. The graph has ${counted(result.facts, "fact")}. ${warnings.slice(-3).join(" ")}`, {isError: warnings.length > 0});
  if (["documents", "learn"].includes(current)) show();
  else find(".fact-table")?.refresh();
}

addEventListener("state", () => {
  find("#name").textContent = state.name;
  find("#counts").textContent = [[state.documents, "document"], [state.facts, "fact"], [state.decisions, "decision"]].map(pair => counted(...pair)).join(" · ");
  showProgress();
  const over = state.jobs.filter(job => !["waiting", "running"].includes(job.state));
  if (ended) over.filter(job => !ended.has(job.number)).forEach(report);
  ended = new Set(over.map(job => job.number));
  clearTimeout(polling);
  polling = setTimeout(refreshState, POLL[isBusy() ? "busy" : "idle"]);
});
addEventListener("unhandledrejection", ({reason}) => tell(reason.message, {isError: true}));
addEventListener("hashchange", () => (find("dialog.fact")?.close(), show(true)));
addEventListener("changed", () => show());

await refreshState();
await show();
