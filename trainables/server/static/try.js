// The page of `serve`.

const form = document.querySelector("form"), box = form.querySelector("textarea"), {route} = form.dataset;
const status = document.querySelector("#status"), answers = document.querySelector("#answers");
const TAGS = {head: "e1", tail: "e2"};

/** Put the role's tags round the selected words, in place of any that their line has. */
function markSelection(role) {
  const {value, selectionStart: from, selectionEnd: to} = box, tag = TAGS[role], selected = value.slice(from, to);
  if (!selected.trim() || selected.trim().includes("\n")) return void (status.textContent = `Select the words of the ${role} first.`);
  const start = value.lastIndexOf("\n", from - 1) + 1, end = `${value}\n`.indexOf("\n", from + selected.trimEnd().length);
  const bare = text => text.replace(new RegExp(`</?${tag}>`, "g"), ""), words = selected.trim(), at = value.indexOf(words, from);
  box.setRangeText(`${bare(value.slice(start, at))}<${tag}>${bare(words)}</${tag}>${bare(value.slice(at + words.length, end))}`, start, end, "end");
  box.focus();
}

function pairAnswer(line, answer, model) {
  const marks = [], open = {};
  let text = "";
  for (const part of line.split(/(<\/?e[12]>)/)) {
    const role = Object.keys(TAGS).find(name => [`<${TAGS[name]}>`, `</${TAGS[name]}>`].includes(part));
    if (!role) text += part;
    else if (part[1] !== "/") open[role] = length(text);
    else marks.push({role, start: open[role], end: length(text)});
  }
  const unmarked = "Mark this sentence's two entities: select the words of each, and press its button above.";
  const relation = answer.relation === null || answer.relation === model.none_label ? "No relation found" : answer.relation;
  return el("div.stated", {}, withMarks([{text, start: 0}], marks), el("ul", {}, answer.error
    ? el("li.error", {}, marks.length < 2 ? unmarked : answer.error) : el("li", {}, el("b", {}, relation), " ", scoreOf(answer))));
}

const ask = latestOnly(rows => call(route, {rows}).catch(error => ({error: error.message})), (body, rows) => {
  const error = body.error ?? (route === "extract" && body.answers[0].error);
  if (error) return void (status.textContent = `Error: ${error}`);
  fill(answers, route === "extract" ? bySentence(rows[0], body.answers[0].triples)
    : body.answers.map((answer, number) => pairAnswer(rows[number], answer, body.model)));
  status.textContent = `${answers.firstChild ? "Answered" : "No facts were found"} by ${body.model.name}, version ${body.model.version}.`;
});

form.onsubmit = event => {
  event.preventDefault();
  fill(answers);
  status.textContent = "Reading…";
  ask(route === "extract" ? [box.value] : box.value.split("\n").filter(line => line.trim()));
};
for (const marker of form.querySelectorAll("[data-role]")) marker.onclick = () => markSelection(marker.dataset.role);
call("relations").then(({relations}) => fill(document.querySelector("#relations"),
  el("summary", {}, `It knows ${counted(relations.length, "relation")}`), el("p.relation", {}, relations.join(" · "))));
