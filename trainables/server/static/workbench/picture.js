// Draws facts with vis-network. The table beside the picture holds the same, for a keyboard or a screen reader.

import {address} from "./session.js";

const COLOURS = ["#4c8dea", "#e9a23b", "#4fb286", "#c56fc9", "#e2705f", "#5bb7cf", "#9a9a4a", "#8d96a5"];
const MAX_LABEL = 28; // characters
const NODE_WIDTH = 42; // pixels of the picture's width for each node
const types = [];

function colourOf(type) {
  if (!types.includes(type)) types.push(type);
  return COLOURS[Math.min(types.indexOf(type), COLOURS.length - 1)];
}

/** Give the first facts, as far as they join no more than so many entities. */
function fitting(facts, most) {
  const ends = new Set();
  return facts.filter(fact => ends.add(fact.head_id).add(fact.tail_id).size <= most);
}

/** Stretch the layout over the whole area. Zooming out to fit it would make its labels too small to read. */
function spread(network, {clientWidth: width, clientHeight: height}) {
  network.setOptions({physics: false});
  const places = Object.entries(network.getPositions());
  const along = (axis, room) => {
    const values = places.map(([, place]) => place[axis]), low = Math.min(...values), high = Math.max(...values);
    return place => (place[axis] - (low + high) / 2) * Math.min(2.5, room / (high - low || 1));
  };
  const x = along("x", width - 150), y = along("y", height - 70);
  for (const [id, place] of places) network.moveNode(id, x(place), y(place));
  network.moveTo({position: {x: 0, y: 8}, scale: 1});
}

/** Give an element with a method `draw`. `centre` is an entity's id, and `onFact` gets the id of an edge that is clicked. */
export function picture(centre, onFact) {
  const area = el("div.picture", {role: "img"});
  let network, listed = [], width = 0;
  new ResizeObserver(() => area.clientWidth !== width && area.draw(listed)).observe(area); // as when it enters the page
  area.draw = all => {
    network?.destroy();
    network = null;
    area.hidden = !(listed = all).length;
    if (!(width = area.clientWidth)) return;
    const facts = fitting(all, width / NODE_WIDTH);
    const {color: ink, backgroundColor: paper, caretColor: faint} = getComputedStyle(area), nodes = new Map(), parallel = new Map();
    const edges = facts.map(fact => {
      const [from, to] = ["head", "tail"].map(role => {
        const entity = fact[`${role}_id`], id = fact[`${role}_is_value`] && entity !== centre ? `${fact.id} ${role}` : entity;
        const name = [...fact[role]], label = name.slice(0, MAX_LABEL).join("") + (name.length > MAX_LABEL ? "…" : "");
        const size = entity === centre ? 20 : Math.min(18, (nodes.get(id)?.size ?? 7) + 2);
        nodes.set(id, {id, entity, label, size, color: colourOf(fact[`${role}_type`])});
        return id;
      });
      const pair = `${[from, to].sort()}`, earlier = parallel.get(pair) ?? 0;
      parallel.set(pair, earlier + 1);
      const smooth = earlier > 0 && {enabled: true, type: (earlier % 2 === 1) === from < to ? "curvedCW" : "curvedCCW", roundness: 0.18 * Math.ceil(earlier / 2)};
      return {id: fact.id, from, to, smooth, label: fact.relation, width: fact.status === "accepted" ? 2.5 : 1, dashes: fact.status === "rejected"};
    });
    area.ariaLabel = `A picture of the first ${counted(facts.length, "fact")} in the table below`;
    const font = {face: "system-ui", color: ink, strokeColor: paper, strokeWidth: 4};
    network = new vis.Network(area, {nodes: [...nodes.values()], edges}, {
      nodes: {shape: "dot", borderWidth: 0, font: {...font, size: 14}},
      edges: {smooth: false, color: {color: faint, opacity: 0.6}, arrows: {to: {enabled: true, scaleFactor: 0.5}}, font: {...font, color: faint, size: 11, align: "middle"}},
      layout: {randomSeed: 1},
      physics: {barnesHut: {springLength: 130, centralGravity: 0.5, gravitationalConstant: -3500}, stabilization: {iterations: 300, fit: false}},
      interaction: {zoomView: false, dragView: false, selectConnectedEdges: false},
    });
    network.once("stabilizationIterationsDone", () => spread(network, area));
    network.on("click", ({nodes: [node], edges: [edge]}) => {
      if (node) location.hash = address("explore", {entity: nodes.get(node).entity});
      else if (edge) onFact(edge);
      else network.setOptions({interaction: {zoomView: true, dragView: true}}); // until then, the page scrolls over it
    });
  };
  return area;
}
