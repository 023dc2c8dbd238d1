// Edits the table of relations, and tries it on a passage.

import {heading, post, refreshState, state, tell} from "./session.js";

const COLUMNS = {
  relation: ["Relation", "works_for"],
  description: ["What it means", "the person is employed by the company"],
  head_type: ["Head's types", "person"],
  tail_type: ["Tail's types", "company"],
  example: ["A wording (optional)", "{head} works for {tail}"],
};
const draft = {rows: null, text: ""}; // kept while other views are shown

/** The server has a row for each pair of types. Those are one row here, unless that would allow more pairs. */
function joined(table) {
  return [...Map.groupBy(table, row => row.relation).values()].flatMap(rows => {
    const [heads, tails] = ["head_type", "tail_type"].map(column => [...new Set(rows.map(row => row[column]))]);
    const isWhole = heads.length * tails.length === rows.length && (rows.length === 1 || ![...heads, ...tails].includes(null));
    return isWhole ? [{...rows[0], head_type: heads.join(", "), tail_type: tails.join(", ")}] : rows.map(row => ({...row}));
  });
}

export function relations() {
  const rows = draft.rows ?? (state.table.length ? joined(state.table) : [{}]), list = el("div"), types = el("datalist", {id: "types"});
  const filled = () => rows.filter(row => Object.values(row).some(Boolean));
  const editor = (row, number) => el("fieldset", {"aria-label": `Row ${number + 1}`, oninput: () => draft.rows = rows}, el("div.fields", {},
    Object.entries(COLUMNS).map(([column, [label, placeholder]]) => {
      const input = el("input", {name: column, value: row[column] ?? "", placeholder: number ? "" : placeholder, oninput: () => row[column] = input.value});
      if (column.endsWith("_type")) input.setAttribute("list", "types");
      return field(label, input);
    }),
    el("div.row.spread", {},
      el("label", {}, el("input", {type: "checkbox", checked: Boolean(row.symmetric), onchange: event => row.symmetric = event.target.checked ? "yes" : ""}), "Both ways"),
      button("Remove", () => (rows.splice(number, 1), draft.rows = rows, show()), ".plain"))));
  const show = () => fill(list, rows.map(editor));
  show();

  const result = el("div", {"aria-live": "polite"}), text = el("textarea", {rows: 4, dir: "auto", required: true, value: draft.text, oninput: () => draft.text = text.value});
  const attempt = latestOnly(passage => post("try", {rows: filled(), text: passage}).catch(error => ({error})), (found, passage) => {
    if (found.error) return fill(result, el("p.error", {}, found.error.message));
    fill(types, found.types.map(type => new Option(type)));
    fill(result, found.warnings.map(warning => el("p.error", {}, warning)),
      found.triples.length ? bySentence(passage, found.triples) : el("p", {}, "No fact was found. Try another wording, or broader types."));
  });

  async function save({target}) {
    target.disabled = true;
    await post("relations", {rows: filled()}).finally(() => target.disabled = false);
    draft.rows = null;
    await refreshState();
    tell("Saved.", {action: !state.documents && button("Add documents", () => location.hash = "#documents", ".plain")});
  }

  return el("div", {},
    heading("Relations", "A fact reads as head, relation, tail. To describe an entity type of your own, give it a row with its name and what it means."),
    el("section.card", {}, list, types, el("p.row.spread", {},
      button("Add a row", () => (rows.push({}), show(), list.lastChild.querySelector("input").focus())),
      button(state.documents ? "Save, and read the documents again" : "Save", save, ".primary"))),
    el("form.card", {onsubmit: event => (event.preventDefault(), fill(result, el("p.faint", {}, "Reading…")), attempt(text.value))},
      el("h2", {}, "Try them"), field("A passage. Nothing is saved.", text), el("p", {}, el("button", {}, "Find facts")), result));
}
