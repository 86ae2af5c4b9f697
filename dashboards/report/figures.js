// A report's tables and findings, and the types of the result format.
/* global element, table, card */
/* exported resultCards */
"use strict";

/**
 * @typedef {{id: string, title: string, unit: string, lines: {name: string, values: (number | null)[]}[]}} Panel
 * @typedef {{time_us: number[], panels: Panel[], fabric?: FabricMap | null, completion: number[][], slowdown_by_size: number[][]}} Series
 * @typedef {{label: string, series: Series}} Traced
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
 * @param {Report} report
 * @returns {HTMLElement[]}
 */
function resultCards({ tables, runs }) {
  /** @type {(heading: string, rows: string[][], textColumns: number) => HTMLElement[]} */
  const tableCard = (heading, rows, textColumns) => (rows.length > 0 ? [card(heading, "", table(rows, textColumns))] : []);
  return [
    ...notices(runs),
    element("div.columns", ...tableCard("Result", tables.figures, 1), findings(runs)),
    ...tableCard("The simulator against the testbed", tables.prediction, 1),
    ...tableCard("Collectives", tables.collectives, 2),
    element("div.columns", ...tableCard("Expectations", tables.expectations, 2), ...tableCard("Settings", tables.differences, 1)),
  ];
}
