// Runs' time series, side by side or laid over one another.
/* global element, card, drawChart, linkZoom, overlay, formatTime, colorOf */
/* exported drawTimeSeries */
"use strict";

/** @type {Record<string, string>} */
const whyEmpty = {
  queues: "No queue formed.",
  pauses: "No port was paused.",
  core_load: "Ideal cores take no time.",
  counters: "The firmware counted nothing.",
};

/** @type {(series: Series, heading: Panel) => Panel["lines"]} */
const linesIn = (series, heading) => series.panels.filter(({ id }) => id === heading.id).flatMap(({ lines }) => lines);

/**
 * dygraphs' options that shade the intervals in which a run on the hybrid back end skipped most of its bytes.
 * @param {Series} series
 * @returns {object}
 */
function skipShading(series) {
  const shares = series.panels.filter(({ id }) => id === "packet_share").flatMap(({ lines }) => lines[0].values);
  /** @type {(canvas: CanvasRenderingContext2D, area: {y: number, h: number}, graph: Dygraph) => void} */
  const underlayCallback = (canvas, area, graph) => {
    canvas.beginPath();
    shares.forEach((share, sample) => {
      if (share === null || share >= 50) return;
      const left = graph.toDomXCoord(series.time_us[sample - 1] || 0);
      canvas.rect(left, area.y, graph.toDomXCoord(series.time_us[sample]) - left, area.h);
    });
    canvas.fillStyle = "rgba(128, 128, 128, 0.18)";
    canvas.fill();
  };
  return shares.length === 0 ? {} : { underlayCallback };
}

/**
 * One card with a chart for each run, on one vertical scale so that they compare by eye.
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 * @param {Panel} heading
 * @param {number[]} whole
 * @returns {Dygraph[]}
 */
function drawPanel(parent, runs, heading, whole) {
  const linesOf = runs.map(({ series }) => linesIn(series, heading));
  const top = linesOf.flat().reduce((most, { values }) => Math.max(most, ...values.map(Number)), 0);
  const row = element("div.columns");
  parent.append(card(heading.title, heading.unit, row));
  return runs.flatMap(({ label, series }, i) => {
    const lines = linesOf[i];
    const caption = runs.length > 1 ? label : "";
    if (lines.length === 0 || series.time_us.length === 0) {
      row.append(element("figure", element("figcaption", caption), element("div.empty", whyEmpty[heading.id] || "Nothing to show.")));
      return [];
    }
    const rows = series.time_us.map((time, sample) => [time, ...lines.map(({ values }) => values[sample])]);
    const options = { dateWindow: whole, valueRange: runs.length > 1 || top === 0 ? [0, top * 1.08 || 1] : null, ...skipShading(series) };
    return [drawChart(row, { caption, names: lines.map(({ name }) => name), rows, formatX: formatTime, options })];
  });
}

/**
 * @param {Panel["lines"]} lines
 * @param {number} count
 * @returns {Panel["lines"]} Those that move most, in their own order, and none that is all zeros.
 */
function liveliest(lines, count) {
  /** @type {(line: Panel["lines"][0]) => number} */
  const swing = ({ values }) => {
    const known = values.filter((value) => value !== null).map(Number);
    return Math.max(...known) - Math.min(...known);
  };
  const chosen = lines.filter(({ values }) => values.some(Boolean)).sort((a, b) => swing(b) - swing(a)).slice(0, count);
  return lines.filter((line) => chosen.includes(line));
}

/**
 * One chart for all the runs, with a colour for each, and dashes to tell a run's lines apart.
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 * @param {Panel} heading
 * @param {number[]} whole
 * @returns {Dygraph[]}
 */
function drawOverlaid(parent, runs, heading, whole) {
  const dashes = [null, [7, 3], [2, 3]];
  const linesOf = runs.map(({ series }) => liveliest(linesIn(series, heading), dashes.length));
  const width = Math.max(...linesOf.map((lines) => lines.length));
  if (width === 0) return [];
  const frame = parent.appendChild(card(heading.title, heading.unit));
  const columns = linesOf.flatMap((lines, run) => lines.map(({ name }, line) => ({ name: `${runs[run].label}: ${name}`, run, line })));
  const curves = runs.map(({ series }, run) =>
    series.time_us.map((time, sample) => [time, ...dashes.slice(0, width).map((_, line) => (linesOf[run][line] ? linesOf[run][line].values[sample] : null))])
  );
  const rows = overlay(curves, width).map((row) => [row[0], ...columns.map(({ run, line }) => row[1 + run * width + line])]);
  const options = { dateWindow: whole, connectSeparatedPoints: true, strokeWidth: 1.2, ...skipShading(runs[runs.length - 1].series) };
  const strokes = columns.map(({ run, line }) => ({ color: colorOf(run), dashes: dashes[line] }));
  return [drawChart(frame, { caption: "", names: columns.map(({ name }) => name), strokes, rows, formatX: formatTime, options })];
}

/**
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 * @param {boolean} [compact] Two cards to a row, with the runs laid over one another.
 * @returns {Dygraph[]}
 */
function drawTimeSeries(parent, runs, compact = false) {
  const reset = element("button", "Zoom out");
  const hint = "Drag across any chart to zoom them all; shift-drag pans, and a double click zooms out. Click a name to hide its line. ";
  const skips = runs.some(({ series }) => series.panels.some(({ id }) => id === "packet_share"));
  const shading = "Grey marks the spans that a hybrid run mostly skipped. No packets ran for them, so they show no rates, queues or pauses.";
  const cards = element(compact ? "div.columns" : "div");
  parent.append(element("h2", "Over time"), element("p.faint", hint, reset), skips ? element("p.faint", shading) : "", cards);
  const whole = [0, Math.max(1, ...runs.map(({ series }) => Math.max(...series.time_us)))];
  // Runs of different back ends have different panels.
  const headings = new Map(runs.flatMap(({ series }) => series.panels).map((panel) => [panel.id, panel]));
  const draw = compact && runs.length > 1 ? drawOverlaid : drawPanel;
  const graphs = [...headings.values()].flatMap((panel) => draw(cards, runs, panel, whole));
  reset.addEventListener("click", linkZoom(graphs, whole));
  return graphs;
}
