// What every view shares: the graph's state, messages, and decisions with their undoing.

export const state = {};
export const get = (route, values = {}) => call(`api/${route}?${new URLSearchParams(values)}`);
export const post = (route, body = {}) => call(`api/${route}`, body);
export const address = (view, values = {}) => `#${view}?${new URLSearchParams(values)}`;
export const entityLink = (content, id) => el("a", {href: address("explore", {entity: id})}, content);
export const heading = (title, lead) => [el("h1", {dir: "auto"}, title), lead && el("p.lead", {}, lead)];
export const percent = value => `${Math.round(value)}%`;
export const isBusy = () => state.jobs.some(job => ["waiting", "running"].includes(job.state));

export const refreshState = latestOnly(() => get("state"), found => {
  Object.assign(state, found);
  dispatchEvent(new Event("state"));
});

let fading;

/** An error stays until it is closed. An open dialog hides the rest of the page, so the message goes into that. */
export function tell(message, {isError = false, action} = {}) {
  const notice = document.querySelector("#notice"), clear = () => fill(notice);
  (document.querySelector("dialog[open] .notice") ?? notice).replaceChildren(
    el(isError ? "p.error" : "p", {}, el("span", {}, message), action, isError && button("Close", event => event.target.parentNode.remove(), ".plain")));
  clearTimeout(fading);
  if (!isError) fading = setTimeout(clear, 8000);
}

const made = [];
let isSaving = false;

/** Only one change is under way at a time, so a double click makes one decision. */
async function saving(work) {
  if (isSaving) return;
  isSaving = true;
  try {
    await work();
  } finally {
    isSaving = false;
    refreshState();
  }
}

/** Save a decision, and then call `after`. Undoing it calls `before`. After a conflict, `before` shows what now holds. */
export const decide = (answer, message, after, before = after) => saving(async () => {
  let decision;
  try {
    ({decision} = await post("decide", answer));
  } catch (error) {
    if (error.status === 409) await before();
    throw error;
  }
  if (decision) made.push({decision, before, place: location.hash});
  await after();
  tell(decision ? message : "That was decided already.", {action: decision && button("Undo", () => undo(), ".plain")});
});

/** Take back the decision of that number, or else this tab's last one. */
export const undo = number => saving(async () => {
  const own = number ? made.find(one => one.decision === number) : made.at(-1);
  if (!number && !own) return tell("There is nothing to undo in this tab.");
  await post("undo", {decision: number ?? own.decision});
  if (own) made.splice(made.indexOf(own), 1);
  if (own?.place === location.hash) await own.before();
  else dispatchEvent(new Event("changed"));
  tell("Undone.");
});

/** A button that a key presses too, while it is on the page. */
export const keyed = (text, key, onclick, classes = "") => key
  ? el(`button${classes}`, {type: "button", onclick, "aria-keyshortcuts": key}, text, el("kbd", {"aria-hidden": true}, key))
  : button(text, onclick, classes);

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches?.("input, textarea, select")) return;
  const buttons = (document.querySelector("dialog[open]") ?? document).querySelectorAll("[aria-keyshortcuts]");
  const pressed = [...buttons].find(one => one.ariaKeyShortcuts === event.key.toUpperCase());
  if (!pressed) return;
  event.preventDefault();
  pressed.click();
});
