// The topology at one moment, tier above tier. Each half of a link shows what its nearer end sends.
/* global element, card, shade, formatTime */
/* exported drawFabrics, shadeLegend */
"use strict";

/**
 * @typedef {{time_us: number, load: number[], paused: number[]}} Frame Two percentages for each link.
 * @typedef {{hosts: number, ids: number[], tiers: number[], links: number[][], frames: Frame[]}} FabricMap
 * @typedef {{x: number, y: number}} Spot
 * @typedef {{index: number, from: Spot, to: Spot}} HalfLink
 */

const pauseColor = "#f0304f";

/**
 * @param {string} low
 * @param {string} high
 * @returns {HTMLElement}
 */
function shadeLegend(low, high) {
  const ramp = element("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(shade).join()})`;
  return element("span", low, ramp, high);
}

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

/**
 * @param {FabricMap} map
 * @param {Frame} frame
 * @param {number} index
 * @returns {string}
 */
function describeLink({ hosts, ids, links }, frame, index) {
  const ends = links[Math.floor(index / 2)].map((node) => `${node < hosts ? "host" : "switch"} ${ids[node]}`);
  const paused = frame.paused[index] ? `, paused ${frame.paused[index]}% of the time` : "";
  return `${ends[index % 2]} → ${ends[1 - (index % 2)]}: ${frame.load[index]}% load${paused}`;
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
 * @param {HTMLElement} parent
 * @param {string} label
 * @param {FabricMap} map
 * @param {boolean} isLive Show the latest moment, and not the hottest.
 */
function drawFabric(parent, label, map, isLive) {
  const { frames } = map;
  const heats = frames.map((frame) => frame.load.reduce((sum, _, index) => sum + heatOf(frame, index), 0));
  const slider = Object.assign(document.createElement("input"), { type: "range", max: String(frames.length - 1) });
  slider.value = String(isLive ? frames.length - 1 : heats.indexOf(Math.max(...heats)));
  slider.setAttribute("aria-label", "Moment");
  const canvas = document.createElement("canvas");
  canvas.style.height = `${60 + 70 * Math.min(5, new Set(map.tiers).size)}px`;
  const moment = element("b");
  const reading = element("p.faint.reading");
  const swatch = element("i");
  swatch.style.background = pauseColor;
  const legend = element("div.legend.short", shadeLegend("idle", "full"), element("span", swatch, "paused"));
  parent.append(card(label, "", element("div.fabric", element("div.controls", slider, moment), canvas, legend, reading)));

  /** @type {HalfLink[]} */
  let halves = [];
  /** @type {(shown: HalfLink[]) => void} */
  const read = (shown) => {
    reading.textContent = shown.map(({ index }) => describeLink(map, frames[slider.valueAsNumber], index)).join("\n");
  };
  const readHottest = () => read(halves.slice(-2).reverse());
  const paint = () => {
    const at = slider.valueAsNumber;
    moment.textContent = `${formatTime(at > 0 ? frames[at - 1].time_us : 0)} to ${formatTime(frames[at].time_us)}`;
    halves = paintFabric(canvas, map, frames[at]);
    readHottest();
  };
  slider.addEventListener("input", paint);
  canvas.addEventListener("mouseleave", readHottest);
  canvas.addEventListener("mousemove", ({ offsetX: x, offsetY: y }) =>
    read([halves.reduce((nearest, half) => (distanceTo({ x, y }, half) <= distanceTo({ x, y }, nearest) ? half : nearest), halves[0])].filter(Boolean))
  );
  // This also paints it the first time, once its neighbours have taken their room.
  new ResizeObserver(paint).observe(canvas);
}

/**
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 */
function drawFabrics(parent, runs) {
  const row = element("div.columns");
  for (const { label, series } of runs) if (series.fabric) drawFabric(row, label, series.fabric, "progress" in series);
  const hint = "Move the slider to choose a moment, and point at a link to read it. Each half of a link shows what its nearer end sends.";
  if (row.childElementCount > 0) parent.append(element("h2", "The fabric"), element("p.faint", hint), row);
}
