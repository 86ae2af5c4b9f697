// The topology at one moment, tier above tier. Each half of a link shows what its nearer end sends.
/* global element, card, button, swatch, shade, shadeLegend, formatTime, formatSeconds, explainLink, linkEnds, frameStart */
/* exported drawFabrics */
"use strict";

/**
 * @typedef {{time_us: number, load: number[], paused: number[]}} Frame Two percentages for each link.
 * @typedef {{hosts: number, ids: number[], tiers: number[], links: number[][], frames: Frame[]}} FabricMap
 * @typedef {{x: number, y: number}} Spot
 * @typedef {{index: number, from: Spot, to: Spot}} HalfLink
 */

const pauseColor = "#f0304f";

/**
 * Spreads each tier over the width, in the order of the nodes below, so that few links cross.
 * @param {FabricMap} map
 * @param {number} width
 * @param {number} height
 * @returns {Spot[]}
 */
function placeNodes({ tiers, links }, width, height) {
  const margin = 14;
  const levels = [...new Set(tiers)].sort((a, b) => a - b);
  const spots = tiers.map(() => ({ x: 0, y: 0 }));
  const below = tiers.map(() => /** @type {number[]} */ ([]));
  for (const [a, b] of links) if (tiers[a] !== tiers[b]) below[tiers[a] > tiers[b] ? a : b].push(tiers[a] > tiers[b] ? b : a);
  levels.forEach((tier, level) => {
    const centres = below.map((nodes) => Math.round(nodes.reduce((sum, node) => sum + spots[node].x, 0) / (nodes.length || 1)));
    const row = [...tiers.keys()].filter((node) => tiers[node] === tier).sort((a, b) => centres[a] - centres[b] || a - b);
    row.forEach((node, place) => {
      spots[node].x = ((place + 0.5) / row.length) * width;
      spots[node].y = height - margin - (level / Math.max(1, levels.length - 1)) * (height - 2 * margin);
    });
  });
  return spots;
}

/**
 * Parallel links bend apart, and those within a tier bend down.
 * @param {FabricMap} map
 * @param {Spot[]} spots
 * @returns {HalfLink[]}
 */
function halveLinks({ links }, spots) {
  const seen = new Map();
  return links.flatMap(([a, b], link) => {
    const pair = `${Math.min(a, b)} ${Math.max(a, b)}`;
    const copy = seen.get(pair) || 0;
    seen.set(pair, copy + 1);
    const sag = spots[a].y === spots[b].y ? 10 + Math.abs(spots[a].x - spots[b].x) / 16 : 0;
    const to = { x: (spots[a].x + spots[b].x) / 2 + 8 * Math.ceil(copy / 2) * (-1) ** copy, y: (spots[a].y + spots[b].y) / 2 + sag };
    return [a, b].map((node, way) => ({ index: 2 * link + way, from: spots[node], to }));
  });
}

/**
 * @param {Spot} spot
 * @param {HalfLink} half
 * @returns {number}
 */
function distanceTo({ x, y }, { from, to }) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = Math.max(0, Math.min(1, ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(x - from.x - along * dx, y - from.y - along * dy);
}

/** @type {(frame: Frame, index: number) => number} Pauses count for more than any load. */
const heatOf = (frame, index) => 101 * (frame.paused[index] || 0) + frame.load[index];

/** @type {(frame: Frame, index: number) => string} */
const describeLoad = ({ load, paused }, index) => `${load[index]}% load${paused[index] ? `, paused ${paused[index]}% of the time` : ""}`;

/**
 * @param {FabricMap} map
 * @param {Frame} frame
 * @param {number} index
 * @returns {string}
 */
const describeLink = (map, frame, index) => `${linkEnds(map, index)}: ${describeLoad(frame, index)}`;

/**
 * Names the hottest links. Where many tie it counts them, since any few would be an arbitrary choice.
 * @param {FabricMap} map
 * @param {Frame} frame
 * @param {(index: number) => void} explain
 * @returns {(Node | string)[]}
 */
function describeHottest(map, frame, explain) {
  const mostNamed = 4;
  const top = frame.load.reduce((most, _, index) => Math.max(most, heatOf(frame, index)), 0);
  const tied = [...frame.load.keys()].filter((index) => heatOf(frame, index) === top);
  if (top === 0) return ["Every link is idle."];
  if (tied.length <= mostNamed) return ["Hottest: ", ...tied.map((index) => button("button.link", () => explain(index), describeLink(map, frame, index)))];
  /** @type {(index: number) => string} */
  const kindOf = (index) => {
    const [from, to] = [index % 2, 1 - (index % 2)].map((end) => map.links[Math.floor(index / 2)][end] < map.hosts);
    return from ? "out of hosts" : to ? "into hosts" : "between switches";
  };
  const kinds = [...new Set(tied.map(kindOf))].map((kind) => `${tied.filter((index) => kindOf(index) === kind).length} ${kind}`);
  return [`${tied.length} links tie for hottest, at ${describeLoad(frame, tied[0])}: ${kinds.join(", ")}.`];
}

/**
 * @param {Traced} run
 * @param {(index: number) => void} explain
 * @returns {HTMLElement[]} The links that cost the jobs most time.
 */
function costliestLinks({ series }, explain) {
  const mostShown = 4;
  const links = (series.explanations ? series.explanations.links : [])
    .map((link) => ({ ...link, cost: link.causes.reduce((sum, { time_s: time }) => sum + Number(time), 0) }))
    .sort((a, b) => b.cost - a.cost);
  const items = links.map(({ index, name, cost }) => element("li", button("button.link", () => explain(index), name), ` ${formatSeconds(cost)}`));
  const rest = items.splice(mostShown);
  const more = rest.length > 0 ? [element("details.more", element("summary", `${rest.length} more`), element("ul", ...rest))] : [];
  return items.length > 0 ? [element("h4", "Links that cost the jobs time, over the whole run"), element("ul.costly", ...items), ...more] : [];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {FabricMap} map
 * @param {Frame} frame
 * @returns {HalfLink[]} The hottest last.
 */
function paintFabric(canvas, map, frame) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(document.body);
  const spots = placeNodes(map, width, height);
  const halves = halveLinks(map, spots).sort((a, b) => heatOf(frame, a.index) - heatOf(frame, b.index));
  const stroke = Math.max(0.5, Math.min(2.5, (4 * width) / halves.length));
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const { index, from, to } of halves) {
    const paused = frame.paused[index] || 0;
    pen.strokeStyle = paused > 0 ? pauseColor : frame.load[index] > 0 ? shade(frame.load[index] / 100) : style.getPropertyValue("--rule");
    pen.lineWidth = stroke * (1 + paused / 100);
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
    pen.stroke();
  }
  const crowds = new Map();
  for (const tier of map.tiers) crowds.set(tier, (crowds.get(tier) || 0) + 1);
  Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  spots.forEach(({ x, y }, node) => {
    const size = Math.min(node < map.hosts ? 20 : 34, (0.85 * width) / crowds.get(map.tiers[node]));
    pen.fillStyle = style.getPropertyValue(node < map.hosts ? "--faint" : "--ink");
    pen.fillRect(x - size / 2, y - 7, size, 14);
    pen.fillStyle = style.getPropertyValue("--card");
    if (size >= 2 + 6 * String(map.ids[node]).length) pen.fillText(String(map.ids[node]), x, y + 1);
  });
  return halves;
}

/**
 * It starts at the moment that the reader chose before, or else at the hottest, or for a run under way the latest.
 * @param {HTMLElement} parent
 * @param {Traced} run
 * @param {FabricMap} map
 * @param {ViewState} state
 */
function drawFabric(parent, run, map, { moments }) {
  const { frames } = map;
  const heats = frames.map((frame) => frame.load.reduce((sum, _, index) => sum + heatOf(frame, index), 0));
  const chosen = frames.findIndex(({ time_us: time }) => time >= Number(moments.get(run.label)));
  const slider = Object.assign(document.createElement("input"), { type: "range", autocomplete: "off", max: String(frames.length - 1) });
  slider.value = String(chosen >= 0 ? chosen : run.summary ? heats.indexOf(Math.max(...heats)) : frames.length - 1);
  slider.setAttribute("aria-label", "Moment");
  const canvas = document.createElement("canvas");
  canvas.style.height = `${60 + 70 * Math.min(5, new Set(map.tiers).size)}px`;
  const moment = element("b");
  const reading = element("p.faint.reading");
  const legend = element("div.legend", shadeLegend("idle", "full"), element("span", swatch(pauseColor), "paused"));
  /** @type {(index: number) => void} */
  const explain = (index) => explainLink(run, index, slider.valueAsNumber);
  parent.append(card(run.label, "", element("div.fabric", element("div.controls", slider, moment), canvas, legend, reading), ...costliestLinks(run, explain)));

  /** @type {HalfLink[]} */
  let halves = [];
  /** @type {(event: MouseEvent) => number} */
  const nearest = ({ offsetX: x, offsetY: y }) => halves.reduce((best, half) => (distanceTo({ x, y }, half) <= distanceTo({ x, y }, best) ? half : best)).index;
  const readHottest = () => reading.replaceChildren(...describeHottest(map, frames[slider.valueAsNumber], explain));
  const paint = () => {
    const at = slider.valueAsNumber;
    moment.textContent = `${formatTime(frameStart(map, at))} to ${formatTime(frames[at].time_us)}`;
    halves = paintFabric(canvas, map, frames[at]);
    readHottest();
  };
  slider.addEventListener("input", () => {
    moments.set(run.label, frames[slider.valueAsNumber].time_us);
    paint();
  });
  canvas.addEventListener("mouseleave", readHottest);
  canvas.addEventListener("mousemove", (event) => halves.length > 0 && reading.replaceChildren(describeLink(map, frames[slider.valueAsNumber], nearest(event))));
  canvas.addEventListener("click", (event) => halves.length > 0 && explain(nearest(event)));
  // This also paints it the first time, once its neighbours have taken their room.
  new ResizeObserver(paint).observe(canvas);
}

/**
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 * @param {ViewState} state
 */
function drawFabrics(parent, runs, state) {
  const row = element("div.columns");
  for (const run of runs) if (run.series.fabric) drawFabric(row, run, run.series.fabric, state);
  const hint = "Move the slider to choose a moment. Point at a link to read it, and click it for its explanation. Each half of a link shows what its nearer end sends.";
  if (row.childElementCount > 0) parent.append(element("h2", "The fabric"), element("p.faint", hint), row);
}
