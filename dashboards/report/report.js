// The report of one run, or of several side by side. It reads only the result format.
/* uses figures.js explain.js answer.js panels.js fabric.js points.js pipeline.js training.js serving.js */
/* global element, table, card, pageData, pathBeside, startPage, drawChart, overlay, logAxis, colorOf, formatTime, formatBytes */
/* global answerCards, tableCards, freshViewState, drawTimeSeries, drawFabrics, drawTraining, drawServing */
"use strict";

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
  const counters = Object.entries(summary.firmware.counters || {}).map(([name, total]) => [name, total.toLocaleString("en")]);
  return card(
    label,
    summary.firmware.sha256 ? `sha256 ${summary.firmware.sha256.slice(0, 12)}` : "no firmware ran",
    ...(counters.length > 0 ? [table([["Counter", "Total"], ...counters], 1)] : []),
    element("details", element("summary", "Every setting"), element("pre", scenario))
  );
}

/** @param {Report} report */
function drawReport(report) {
  const runs = report.runs.map((run, index) => ({ ...run, folder: pathBeside(run.folder), color: colorOf(index) }));
  const main = startPage(report.title, `pcclab report for ${runs.map(({ label }) => label).join(", ")}`);
  const state = freshViewState();
  main.append(...answerCards(runs), ...tableCards(report));
  drawServing(main, runs);
  drawTraining(main, runs, report.tables.latencies);
  drawFabrics(main, runs, state);
  main.append(element("h2", "Over time"));
  const graphs = [...drawTimeSeries(main, runs, state), ...drawCompletion(main, runs)];
  main.append(element("h2", "Firmware and settings"), element("div.columns", ...runs.map(details)));
  // A chart that was drawn before its neighbours came has shrunk since.
  for (const graph of graphs) graph.resize();
}

drawReport(pageData());
