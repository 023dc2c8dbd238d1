// Search, the facts of the graph or of one entity, and downloads.

import {openFact, statusOf} from "./answers.js";
import {editEntity, entityChips} from "./entity.js";
import {picture} from "./picture.js";
import {entityLink, get, heading, percent, state} from "./session.js";

const GRAPH_FORMATS = [["GraphML", "graphml"], ["GEXF", "gexf"], ["Turtle (RDF)", "ttl"], ["Cypher", "cypher"], ["Neo4j's import files", "neo4j"]];
const TABLE_FORMATS = [["CSV", "csv"], ["Excel", "xlsx"], ["TSV", "tsv"], ["JSON Lines", "jsonl"], ["Parquet", "parquet"]];

export async function explore(wanted) {
  const entity = wanted.entity && await get("entity", {id: wanted.entity});
  const open = id => openFact(id, () => table.refresh()), drawing = picture(entity?.id, open);
  const table = factTable({
    load: filter => get("facts", {...filter, ...(entity && {entity: entity.id})}),
    relations: state.known_relations,
    more: {decision: ["Decision", choice([["Not rejected", ""], ["Undecided", "undecided"], ["Accepted", "accepted"], ["Rejected", "rejected"]])]},
    sorts: [["Most documents", "witnesses"], ["Latest decision", "decision"]],
    last: ["Decision", fact => [statusOf(fact), " ", el("button.plain", {onclick: () => open(fact.id), "aria-label": `Open ${fact.head} ${fact.relation} ${fact.tail}`}, "Open")]],
    link: entityLink,
    onShown: ({facts}) => drawing.draw(facts),
  });
  const found = el("div", {"aria-live": "polite"}), box = el("input", {type: "search", placeholder: "A name, or a part of one", oninput: () => search()});
  const search = latestOnly(() => get("entities", {words: box.value}), ({entities}) => fill(found,
    box.value && !entities.length ? el("p.faint", {}, "No entity has such a name.")
      : (box.value || !entity) && entityChips(entities.slice(0, box.value ? 24 : 8), (content, one) => entityLink(content, one.id))));
  await search();
  const audited = state.audit ? `About ${percent(state.audit.precision)} of the undecided facts are right.`
    : ["Nobody has measured how many are right yet. ", el("a", {href: "#audit"}, "Audit them"), "."];
  return el("div", {}, entity ? heading(entity.name, about(entity)) : heading("Explore", [`${counted(state.facts, "fact")} about ${counted(state.entities, "entity", "entities")}. `, audited]),
    el("search", {}, field("Find an entity", box), found), drawing, entity && editEntity(entity),
    el("section.card", {}, el("h2", {}, "Facts"), table), !entity && download());
}

function about(entity) {
  const others = entity.other_names.length > 0 && `Also called ${entity.other_names.slice(0, 20).join(" · ")}`;
  const sizes = [entity.type, counted(entity.fact_count, "fact"), counted(entity.documents, "document")].filter(Boolean);
  return [sizes.join(" · "), others && [el("br"), el("bdi", {}, others)]];
}

export function download(threshold = 0) {
  const isTable = () => TABLE_FORMATS.some(([, name]) => name === format.value);
  const format = choice([...TABLE_FORMATS, ...GRAPH_FORMATS], {onchange: () => table.disabled = !isTable()});
  const table = choice(["edges", "nodes", "evidence", "suggestions", "decisions"]), accepted = el("input", {type: "checkbox"});
  const least = el("input", {type: "number", min: 0, max: 1, step: "any", value: threshold}), start = el("button.primary", {}, "Download");

  async function save(event) {
    event.preventDefault();
    const options = {format: format.value, table: isTable() ? table.value : "", threshold: least.value || 0, accepted: accepted.checked};
    start.disabled = true;
    const content = await request(`api/export?${new URLSearchParams(options)}`).then(response => response.blob()).finally(() => start.disabled = false);
    const name = [state.name.replace(/\.\w+$/, ""), options.table].filter(Boolean).join("-"), href = URL.createObjectURL(content);
    el("a", {href, download: `${name}.${options.format === "neo4j" ? "zip" : options.format}`}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  return el("form.card", {onsubmit: save}, el("h2", {}, "Download"), el("div.fields", {},
    field("Format", format), field("Rows", table), field("Lowest score", least), el("label", {}, accepted, "Only accepted facts"), start));
}
