// The report of one run, or of several side by side. It reads only the result format.
/* global element, table, card, pageData, drawChart, linkZoom, overlay, logAxis, formatTime, formatBytes */
"use strict";

/**
 * @typedef {{id: string, title: string, unit: string, lines: {name: string, values: (number | null)[]}[]}} Panel
 * @typedef {{time_us: number[], panels: Panel[], completion: number[][], slowdown_by_size: number[][]}} Series
 * @typedef {object} Summary
 * @property {boolean} completed
 * @property {string} ending
 * @property {string | null} message
 * @property {{kind: string, text: string}[]} findings
 * @property {{sha256: string, counters: Record<string, number>}} firmware
 * @typedef {{label: string, summary: Summary, series: Series, scenario: string}} Run
 * @typedef {{title: string, tables: Record<string, string[][]>, runs: Run[]}} Report
 */

/** @type {Record<string, string>} */
const whyEmpty = {
  queues: "No queue formed.",
  pauses: "No port was paused.",
  core_load: "Ideal cores take no time.",
  counters: "The firmware counted nothing.",
};

/** @type {Record<string, string>} */
const endings = {
  "firmware-fault": "The firmware faulted",
  stalled: "The run stalled",
  interrupted: "The run was interrupted; this is what was recorded until then.",
};

/**
 * @param {Run[]} runs
 * @returns {HTMLElement[]} What a reader must know before trusting the figures.
 */
function notices(runs) {
  return runs.flatMap(({ label, summary }) => {
    const who = runs.length > 1 ? `${label}: ` : "";
    const idle = summary.findings.filter(({ kind }) => kind === "idle").map(({ text }) => element("div.notice", who + text));
    if (summary.completed) return idle;
    return [element("div.notice.bad", who + endings[summary.ending] + (summary.message ? `: ${summary.message}` : "")), ...idle];
  });
}

/**
 * @param {Run[]} runs
 * @returns {HTMLElement}
 */
function findings(runs) {
  const parts = runs.flatMap(({ label, summary }) => {
    const items = summary.findings.filter(({ kind }) => kind !== "idle").map(({ text }) => element("li", text));
    const list = items.length > 0 ? element("ul", ...items) : element("p.faint", "Nothing stands out.");
    return runs.length > 1 ? [element("p.faint", label), list] : [list];
  });
  return card("What shaped the run", "", ...parts);
}

/**
 * One card with a chart for each run, on one vertical scale so that they compare by eye.
 * @param {HTMLElement} parent
 * @param {Run[]} runs
 * @param {Panel} heading
 * @param {number[]} whole
 * @returns {Dygraph[]}
 */
function drawPanel(parent, runs, heading, whole) {
  const linesOf = runs.map(({ series }) => series.panels.filter(({ id }) => id === heading.id).flatMap(({ lines }) => lines));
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
    const options = { dateWindow: whole, valueRange: runs.length > 1 || top === 0 ? [0, top * 1.08 || 1] : null };
    return [drawChart(row, { caption, names: lines.map(({ name }) => name), rows, formatX: formatTime, options })];
  });
}

/**
 * @param {HTMLElement} parent
 * @param {Run[]} runs
 * @returns {Dygraph[]}
 */
function drawTimeSeries(parent, runs) {
  const reset = element("button", "Zoom out");
  const hint = "Drag across any chart to zoom them all; shift-drag pans, and a double click zooms out. Click a name to hide its line. ";
  parent.append(element("h2", "Over time"), element("p.faint", hint, reset));
  const whole = [0, Math.max(1, ...runs.map(({ series }) => Math.max(...series.time_us)))];
  const graphs = runs[0].series.panels.flatMap((panel) => drawPanel(parent, runs, panel, whole));
  reset.addEventListener("click", linkZoom(graphs, whole));
  return graphs;
}

/**
 * @param {HTMLElement} parent
 * @param {Run[]} runs
 * @returns {Dygraph[]}
 */
function drawCompletion(parent, runs) {
  const finished = overlay(runs.map(({ series }) => series.completion), 1);
  const slowdown = overlay(runs.map(({ series }) => series.slowdown_by_size), 2).filter(([size]) => Number(size) > 0);
  parent.append(element("h2", "Completion times"));
  if (finished.length === 0) {
    parent.append(element("p.faint", "No flow of a fixed size finished."));
    return [];
  }
  const cards = [card("Flows finished within a time", "%"), card("Slowdown by flow size", "times the unloaded completion time")];
  parent.append(element("div.columns", ...cards));
  const points = { connectSeparatedPoints: true, drawPoints: true, xRangePad: 12 };
  const graphs = [
    drawChart(cards[0], {
      caption: "",
      names: runs.map(({ label }) => label),
      rows: finished,
      formatX: formatTime,
      options: { ...points, stepPlot: true, valueRange: [0, 104], dateWindow: [0, Number(finished[finished.length - 1][0])] },
    }),
  ];
  if (slowdown.length > 0) {
    const names = runs.flatMap(({ label }) => [`${label}, median`, `${label}, p99`]);
    graphs.push(drawChart(cards[1], { caption: "", names, rows: slowdown, formatX: formatBytes, options: logAxis(slowdown, formatBytes) }));
  }
  return graphs;
}

/**
 * @param {Run} run
 * @returns {HTMLElement}
 */
function details({ label, summary, scenario }) {
  const counters = Object.entries(summary.firmware.counters).map(([name, total]) => [name, total.toLocaleString("en")]);
  return card(
    label,
    `sha256 ${summary.firmware.sha256.slice(0, 12)}`,
    ...(counters.length > 0 ? [table([["Counter", "Total"], ...counters], 1)] : []),
    element("details", element("summary", "Every setting"), element("pre", scenario))
  );
}

/** @param {Report} report */
function drawReport({ title, tables, runs }) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  /** @type {(heading: string, rows: string[][], textColumns: number) => HTMLElement[]} */
  const tableCard = (heading, rows, textColumns) => (rows.length > 0 ? [card(heading, "", table(rows, textColumns))] : []);
  document.title = `${title} - pcclab`;
  main.append(
    element("h1", title),
    element("p.faint", `pcclab report for ${runs.map(({ label }) => label).join(", ")}`),
    ...notices(runs),
    element("div.columns", ...tableCard("Result", tables.figures, 1), findings(runs)),
    ...tableCard("Collectives", tables.collectives, 2),
    element("div.columns", ...tableCard("Expectations", tables.expectations, 2), ...tableCard("Settings", tables.differences, 1))
  );
  const graphs = [...drawTimeSeries(main, runs), ...drawCompletion(main, runs)];
  main.append(element("h2", "Firmware and settings"), element("div.columns", ...runs.map(details)));
  // A chart that was drawn before its neighbours came has shrunk since.
  for (const graph of graphs) graph.resize();
}

drawReport(pageData());
