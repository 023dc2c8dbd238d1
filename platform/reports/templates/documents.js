// The table of facts on the page that `extract` writes. The page holds all of its rows.

const rows = JSON.parse(document.querySelector("#rows").textContent)
  .map(row => ({...row, witnesses: row.count, evidence: [row]}));
const has = (text, words = "") => text.toLowerCase().includes(words.trim().toLowerCase());
const ORDERS = {
  score: (a, b) => b.score - a.score,
  doubt: (a, b) => a.score - b.score,
  relation: (a, b) => a.relation.localeCompare(b.relation) || b.score - a.score,
  source: (a, b) => a.source.localeCompare(b.source, undefined, {numeric: true}),
  count: (a, b) => b.count - a.count || b.score - a.score,
};

fill(document.querySelector("#table"), factTable({
  relations: [...new Set(rows.map(row => row.relation))].sort(),
  sorts: rows[0]?.count ? [["Most evidence", "count"]] : [],
  load({words, relation, source, least = 0, sort, offset}) {
    const kept = rows.filter(row => (!relation || row.relation === relation) && row.score >= least && has(row.source, source)
      && [row.head_entity, row.tail_entity, row.head, row.tail].some(name => has(name, words)));
    return {total: kept.length, facts: kept.sort(ORDERS[sort]).slice(offset, offset + PAGE)};
  },
}));
