// How facts and their evidence are shown on every page. Text only ever enters a page as text nodes.
// Offsets count Unicode characters, as Python does, so texts are cut as arrays of them.

const GAP = " […] ";
const PAGE = 50;

/** Make an element. `tag` may have classes, as in "p.faint". A property with a hyphen is set as an attribute. */
function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) element.setAttribute(key, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element[key] = value;
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

const length = text => [...text].length;
const counted = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
const button = (text, onclick, classes = "") => el(`button${classes}`, {type: "button", onclick}, text);
const field = (label, control) => el("label", {}, label, control);
const choice = (options, properties = {}) =>
  el("select", properties, options.map(option => new Option(...(Array.isArray(option) ? option : [option, option]))));
const scoreOf = ({score}) => el("span.score.faint", {title: "The model's score, from 0 to 1"}, score?.toFixed(2) ?? "added");
const shortName = source => source.replace(/^[^/]*\.files\/documents\//, ""); // without the folder of uploads
const sourceOf = ({source}) => el("bdi", {}, shortName(source));
const endsOf = row => ["head", "tail"].map(role => ({role, start: row[`${role}_start`], end: row[`${role}_end`]}));

/** Wrap an asynchronous function, so that the result of a call is dropped if a later call has begun. */
function latestOnly(load, show) {
  let latest = 0;
  return async (...values) => {
    const own = ++latest, result = await load(...values);
    if (own === latest) show(result, ...values);
  };
}

/** Cut a text that begins at the offset `first` at the edges of the marks, which may overlap. */
function marked(text, first, marks) {
  const characters = [...text], inside = edge => edge > 0 && edge < characters.length;
  const cuts = marks.flatMap(mark => [mark.start - first, mark.end - first]).filter(inside);
  const edges = [...new Set([0, characters.length, ...cuts])].sort((a, b) => a - b);
  return edges.slice(1).map((end, number) => {
    const start = edges[number], words = characters.slice(start, end).join("");
    const roles = marks.filter(mark => mark.start - first <= start && start < mark.end - first).map(mark => mark.role);
    return roles.length ? el(["mark", ...roles].join("."), {}, words) : words;
  });
}

/** Give each of a triple's one or two sentences with its offset. `text` holds them, and begins at the offset `start`. */
function sentencesOf(row, {text, start = 0}) {
  const ends = endsOf(row).sort((a, b) => a.start - b.start), characters = [...text];
  const parts = text.includes(row.sentence) ? [row.sentence] : row.sentence.split(GAP);
  return parts.map((part, number) => {
    const at = text.lastIndexOf(part, characters.slice(0, ends[Math.min(number, 1)].start - start).join("").length);
    return {text: part, start: at < 0 ? Infinity : start + length(text.slice(0, at))};
  });
}

const withMarks = (sentences, marks) =>
  el("p", {dir: "auto"}, sentences.map((one, number) => [number > 0 && GAP, marked(one.text, one.start, marks)]));

const evidence = row => withMarks(sentencesOf(row, row), endsOf(row));

/** Head, relation and tail. `link` may wrap each name. */
function claim(fact, link = name => name) {
  const end = role => el(`mark.${role}`, {}, link(el("bdi", {}, fact[`${role}_entity`] ?? fact[role]), fact[`${role}_id`]));
  return el("span.claim", {}, end("head"), " ", el("bdi.relation", {}, fact.relation), " ", end("tail"));
}

/** Show each sentence of a text once, above the triples that it states. */
function bySentence(text, triples) {
  const groups = Map.groupBy(triples, row => JSON.stringify(sentencesOf(row, {text})));
  return [...groups.values()].map(rows => el("div.stated", {},
    withMarks(sentencesOf(rows[0], {text}), rows.flatMap(endsOf)),
    el("ul", {}, rows.map(row => el("li", {}, claim(row), " ", scoreOf(row))))));
}

/** Buttons for the pages of a long list. */
function pager(offset, total, go) {
  const step = (text, to) => Object.assign(button(text, () => go(to)), {disabled: to < 0 || to >= total});
  const shown = `${offset + 1} to ${Math.min(total, offset + PAGE)} of ${total.toLocaleString("en")}`;
  return total > PAGE && el("p.row", {}, step("Previous", offset - PAGE), step("Next", offset + PAGE), el("small", {}, shown));
}

/**
 * A table of facts that can be searched, filtered and sorted. `load` gives {total, facts} for the filter's values.
 * `last` is the heading of a last column and the function that fills it. Call the result's `refresh` to load again.
 */
function factTable({load, relations, sorts, more = {}, last, link, onShown}) {
  const controls = {
    words: ["Name", el("input", {type: "search"})],
    relation: ["Relation", choice([["All", ""], ...relations])],
    source: ["Source", el("input", {type: "search"})],
    least: ["Lowest score", el("input", {type: "number", min: 0, max: 1, step: 0.05, placeholder: "0"})],
    ...more,
    sort: ["Sort by", choice([["Highest score", "score"], ["Lowest score", "doubt"], ["Relation", "relation"], ["Source", "source"], ...sorts])],
  };
  const status = el("p.faint", {role: "status"}), body = el("div");
  const values = () => Object.fromEntries(
    Object.entries(controls).map(([name, [, control]]) => [name, control.value]).filter(([, value]) => value));
  const rowOf = (fact, page) => el("tr", {role: "row"}, [
    claim(fact, link),
    fact.evidence.slice(0, 1).map(one => [evidence(one), el("small", {}, sourceOf(one),
      fact.witnesses > 1 && ` and ${(fact.witnesses - 1).toLocaleString("en")} more`)]),
    scoreOf(fact),
    ...(last ? [last[1](fact, page)] : []),
  ].map(cell => el("td", {role: "cell"}, cell)));
  let offset = 0;
  const show = latestOnly(from => load({...values(), offset: offset = from}), page => {
    const headings = ["Fact", "Evidence", "Score", ...(last ? [last[0]] : [])].map(text => el("th", {scope: "col"}, text));
    status.textContent = page.total ? counted(page.total, "fact") : "No fact matches.";
    fill(body, page.facts.length > 0 && el("table.facts", {role: "table"},
      el("thead", {}, el("tr", {}, headings)), el("tbody", {}, page.facts.map(fact => rowOf(fact, page)))),
    pager(offset, page.total, to => show(to).then(() => status.scrollIntoView({block: "center"}))));
    onShown?.(page);
  });
  const filters = el("div.fields", {oninput: () => show(0)}, Object.values(controls).map(pair => field(...pair)));
  show(0);
  return Object.assign(el("div.fact-table", {}, filters, status, body), {refresh: () => show(offset)});
}
