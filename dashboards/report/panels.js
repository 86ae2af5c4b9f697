// Runs' time series, side by side or laid over one another.
/* global element, card, button, drawChart, linkZoom, overlay, formatTime, colorOf, dashPatterns, jobNames, flowOf, explainJob, explainFlow */
/* exported drawTimeSeries, freshViewState */
"use strict";

/**
 * @typedef {object} ViewState What the reader has chosen, which outlasts the charts when they are drawn again.
 * @property {number[] | null} range The zoom, in microseconds.
 * @property {Map<string, Set<string>>} hidden The hidden lines of each chart.
 * @property {Map<string, number>} moments The time that each run's map shows, in microseconds.
 * @typedef {{runs: Traced[], jobs: string[], window: number[], state: ViewState}} Charting What all the charts of a page share.
 */

/** @type {() => ViewState} */
const freshViewState = () => ({ range: null, hidden: new Map(), moments: new Map() });

/** @type {(panel: Panel) => boolean} */
const hasFlows = ({ id }) => ["flow_rate", "flow_window", "flow_goodput"].includes(id);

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
 * @returns {Record<string, unknown>}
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
 * @param {ViewState} state
 * @param {string} chart
 * @returns {Set<string>}
 */
function hiddenLines({ hidden }, chart) {
  if (!hidden.has(chart)) hidden.set(chart, new Set());
  return /** @type {Set<string>} */ (hidden.get(chart));
}

/** @type {(heading: Panel) => ((run: Traced, line: string, at?: number) => void) | null} */
const explainerOf = (heading) => (heading.id === "goodput" ? explainJob : hasFlows(heading) ? explainFlow : null);

/**
 * @param {string} color As #rrggbb.
 * @param {number} share Of the way to white, or if it is negative to black.
 * @returns {string}
 */
function tinted(color, share) {
  const channels = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return `rgb(${channels.map((value) => Math.round(value + share * (share > 0 ? 255 - value : value))).join()})`;
}

/**
 * A job has one colour in every chart, so that no line is read as another job's. Its flows differ in dashes and tint.
 * @param {Series} series
 * @param {Panel} heading
 * @param {string[]} jobs
 * @returns {Stroke[] | undefined} Nothing where the lines are not of several jobs.
 */
function jobStrokes(series, heading, jobs) {
  const tints = [0, 0.3, -0.25, 0.15, 0.45, -0.12];
  const owners = linesIn(series, heading).map(({ name }) => jobs.indexOf(heading.id === "goodput" ? name : String(flowOf(series, name).job)));
  if (!explainerOf(heading) || jobs.length < 2 || owners.includes(-1)) return undefined;
  return owners.map((job, line) => {
    const place = owners.slice(0, line).filter((other) => other === job).length;
    return { color: tinted(colorOf(job), tints[Math.floor(place / dashPatterns.length) % tints.length]), dashes: dashPatterns[place % dashPatterns.length] };
  });
}

/**
 * One card with a chart for each run, on one vertical scale so that they compare by eye.
 * @param {HTMLElement} parent
 * @param {Panel} heading
 * @param {Charting} charting
 * @returns {Dygraph[]}
 */
function drawPanel(parent, heading, { runs, jobs, window, state }) {
  const linesOf = runs.map(({ series }) => linesIn(series, heading));
  const top = linesOf.flat().reduce((most, { values }) => Math.max(most, ...values.map(Number)), 0);
  const row = element("div.columns");
  const explainer = explainerOf(heading);
  parent.append(card(heading.title, heading.unit, row));
  return runs.flatMap((run, i) => {
    const { label, series } = run;
    const names = linesOf[i].map(({ name }) => name);
    const caption = runs.length > 1 ? label : "";
    if (names.length === 0 || series.time_us.length === 0) {
      row.append(element("figure", element("figcaption", caption), element("div.empty", whyEmpty[heading.id] || "Nothing to show.")));
      return [];
    }
    return drawChart(row, {
      caption,
      names,
      strokes: jobStrokes(series, heading, jobs),
      rows: series.time_us.map((time, sample) => [time, ...linesOf[i].map(({ values }) => values[sample])]),
      formatX: formatTime,
      options: { dateWindow: window, valueRange: runs.length > 1 || top === 0 ? [0, top * 1.08 || 1] : null, ...skipShading(series) },
      explain: explainer ? (line, at) => explainer(run, names[line], at) : undefined,
      hidden: hiddenLines(state, `${heading.id} ${label}`),
    });
  });
}

/**
 * @param {Series} series
 * @param {Panel} heading
 * @returns {Panel["lines"]} Those that are not all zeros. Jobs and flows keep their order, and of others the ones that move most come first.
 */
function rankedLines(series, heading) {
  /** @type {(line: Panel["lines"][0]) => number} */
  const swing = ({ values }) => {
    const known = values.filter((value) => value !== null).map(Number);
    return Math.max(...known) - Math.min(...known);
  };
  const lines = linesIn(series, heading).filter(({ values }) => values.some(Boolean));
  return explainerOf(heading) ? lines : lines.sort((a, b) => swing(b) - swing(a));
}

/**
 * Gives each run's first lines a pattern of dashes. A name that several runs have gets the same one in each.
 * @param {Panel["lines"][]} linesOf
 * @returns {(Panel["lines"][0] | undefined)[][]} For each run, the line of each pattern.
 */
function assignDashes(linesOf) {
  /** @type {Map<string, number>} */
  const patternOf = new Map();
  return linesOf.map((lines) => {
    const fresh = lines.filter(({ name }) => !patternOf.has(name));
    return dashPatterns.map((_, pattern) => {
      const line = lines.find(({ name }) => patternOf.get(name) === pattern) || fresh.shift();
      if (line) patternOf.set(line.name, pattern);
      return line;
    });
  });
}

/**
 * One chart for all the runs, with a colour for each, and dashes to tell a run's lines apart.
 * @param {HTMLElement} parent
 * @param {Panel} heading
 * @param {Charting} charting
 * @returns {Dygraph[]}
 */
function drawOverlaid(parent, heading, { runs, window, state }) {
  const linesOf = runs.map(({ series }) => rankedLines(series, heading));
  const chosen = assignDashes(linesOf);
  const columns = chosen.flatMap((lines, run) => lines.flatMap((line, pattern) => (line ? [{ name: line.name, run, pattern }] : [])));
  if (columns.length === 0) return [];
  // Null stands for a row of another run, and NaN for a break in the line.
  const curves = runs.map(({ series }, run) =>
    series.time_us.map((time, sample) => [time, ...chosen[run].map((line) => (line && line.values[sample] !== null ? line.values[sample] : NaN))])
  );
  const count = linesOf.flat().length;
  const explainer = explainerOf(heading);
  const graph = drawChart(parent.appendChild(card(heading.title, heading.unit)), {
    caption: columns.length < count ? `${columns.length} of ${count} lines; side by side shows all` : "",
    names: columns.map(({ name, run }) => `${runs[run].label}: ${name}`),
    strokes: columns.map(({ run, pattern }) => ({ color: runs[run].color, dashes: dashPatterns[pattern] })),
    rows: overlay(curves, dashPatterns.length).map((row) => [row[0], ...columns.map(({ run, pattern }) => row[1 + run * dashPatterns.length + pattern])]),
    formatX: formatTime,
    options: { dateWindow: window, connectSeparatedPoints: true, strokeWidth: 1.2, ...skipShading(runs[runs.length - 1].series) },
    explain: explainer ? (line, at) => explainer(runs[columns[line].run], columns[line].name, at) : undefined,
    hidden: hiddenLines(state, heading.id),
  });
  return [graph];
}

/**
 * @param {HTMLElement} parent
 * @param {Traced[]} runs
 * @param {ViewState} state
 * @param {boolean} [compact] Two cards to a row, with the runs laid over one another.
 * @returns {Dygraph[]}
 */
function drawTimeSeries(parent, runs, state, compact = false) {
  const hint = "Drag across any chart to zoom them all; shift-drag pans, and a double click zooms out. Click a name to hide its line. " +
    "Click a job's or a flow's line, or its question mark, for its explanation. ";
  const skips = runs.some(({ series }) => series.panels.some(({ id }) => id === "packet_share"));
  const shading = "Grey marks the spans that a hybrid run mostly skipped. No packets ran for them, so they show no rates, queues or pauses.";
  const cards = element(compact ? "div.columns" : "div");
  parent.append(element("p.faint", hint, button("button.unzoom", () => zoomOut(), "Zoom out")), skips ? element("p.faint", shading) : "", cards);
  const whole = [0, Math.max(1, ...runs.map(({ series }) => Math.max(...series.time_us)))];
  // A zoom that was chosen for other runs may lie past the end of these.
  const window = state.range && state.range[0] < whole[1] ? state.range : whole;
  // A run that is under way has no summary, and names its jobs only in this panel.
  const plotted = runs.flatMap(({ series }) => series.panels.filter(({ id }) => id === "goodput")).flatMap(({ lines }) => lines.map(({ name }) => name));
  const charting = { runs, jobs: [...new Set([...plotted, ...jobNames(runs)])], window, state };
  // Runs of different back ends have different panels.
  const headings = new Map(runs.flatMap(({ series }) => series.panels).map((panel) => [panel.id, panel]));
  const draw = compact && runs.length > 1 ? drawOverlaid : drawPanel;
  const graphs = [...headings.values()].flatMap((panel) => draw(cards, panel, charting));
  const zoomOut = linkZoom(graphs, whole, (range) => (state.range = range));
  return graphs;
}
