// Adds and removes documents.

import {address, get, heading, post, refreshState, state, tell} from "./session.js";

const MAX_BYTES = 50 * 2 ** 20;

async function add(files) {
  const nameOf = file => file.webkitRelativePath || file.name, names = [];
  const visible = files.filter(file => !nameOf(file).split("/").some(part => /^(\.|~\$)/.test(part))), refused = [];
  for (const file of visible) {
    tell(`Sending file ${names.length + 1} of ${visible.length}…`);
    try {
      if (file.size > MAX_BYTES) throw new Error("It has over 50 MB, which only `relatune graph add` takes.");
      await call(`api/upload?${new URLSearchParams({name: nameOf(file)})}`, file);
      names.push(nameOf(file));
    } catch (error) {
      refused.push(`${nameOf(file)}: ${error.message}`);
    }
  }
  if (names.length) await post("add", {names});
  await refreshState();
  tell(refused.length ? `Not sent: ${refused.slice(0, 3).join(" ")}` : `Sent ${counted(names.length, "file")}.`, {isError: refused.length > 0});
}

function chooser(text, properties, classes) {
  const input = el("input", {type: "file", multiple: true, hidden: true, ...properties, onchange: () => add([...input.files]).then(() => input.value = "")});
  return [input, button(text, () => input.click(), classes)];
}

async function remove(source) {
  if (!confirm(`Remove ${shortName(source)}, and the facts that only it supports?`)) return;
  await post("remove", {source});
  await refreshState();
}

export async function documents() {
  const list = el("div"), box = el("input", {type: "search", oninput: () => show(0)});
  const show = latestOnly(offset => get("documents", {words: box.value, offset}), (page, offset) => fill(list,
    el("table", {}, el("tbody", {}, page.documents.map(({source, facts}) => el("tr", {},
      el("td.wide", {}, el("a", {href: address("correct", {source})}, sourceOf({source}))),
      el("td.score.faint", {}, counted(facts, "fact")),
      el("td.score", {}, el("button.plain", {onclick: () => remove(source), "aria-label": `Remove ${source}`}, "Remove")))))),
    pager(offset, page.total, show)));
  await show(0);

  const text = el("textarea", {rows: 5, required: true, dir: "auto"}), name = el("input", {required: true, placeholder: "notes"});
  const paste = event => (event.preventDefault(), add([new File([text.value], `${name.value.trim()}.txt`)]).then(() => event.target.reset()));
  const drop = event => (event.preventDefault(), add([...event.dataTransfer.files]));
  const reread = () => post("add", {names: []}).then(refreshState);
  return el("div.column", {},
    heading("Documents", ["They stay on the machine that runs this page. ", !state.table.length &&
      [el("a", {href: "#relations"}, "Say which relations you want"), " first, or the model looks for all of its own."]]),
    el("section.card.drop", {ondragover: event => event.preventDefault(), ondrop: drop},
      el("p", {}, "Drop files here: PDF, Word, HTML, Markdown, text, or tables with a column of texts."),
      el("p.row", {}, chooser("Choose files", {}, ".primary"), chooser("Choose a folder", {webkitdirectory: true})),
      el("small", {}, "A file replaces an earlier one of the same name.")),
    el("details.card", {}, el("summary", {}, "Paste a text"),
      el("form", {onsubmit: paste}, field("Text", text), el("div.fields", {}, field("Its name", name), el("button", {}, "Add text")))),
    state.out_of_date > 0 && el("p.card.row.spread", {}, `${counted(state.out_of_date, "document")} not yet read with the present model and relations.`, button("Read again", reread)),
    state.documents > 0 && el("section.card", {}, el("h2", {}, counted(state.documents, "document")), field("Find by name", box), list));
}
