// A report's tables, and the types of the result format.
/* global element, table, card */
/* exported tableCards, jobsOf, jobNames */
"use strict";

/**
 * @typedef {{kind: string, time_s: number | null, text: string, where?: string, job?: string, places?: {where: string, time_s: number}[]}} Cause
 * @typedef {{name: string, job: string, src: number, dst: number, path: string[], causes: Cause[]}} FlowExplanation
 * @typedef {{index: number, name: string, causes: Cause[]}} LinkExplanation
 * @typedef {{id: string, title: string, unit: string, lines: {name: string, values: (number | null)[]}[]}} Panel
 * @typedef {object} Series
 * @property {number[]} time_us
 * @property {Panel[]} panels
 * @property {number[][]} completion
 * @property {number[][]} slowdown_by_size
 * @property {FabricMap | null} [fabric]
 * @property {PipelineChart[]} [pipelines]
 * @property {RequestChart[]} [requests]
 * @property {{flows: FlowExplanation[], links: LinkExplanation[]} | null} [explanations]
 * @property {number} [progress] Only a run that is under way has this.
 * @typedef {object} Job
 * @property {string} name
 * @property {number | null} time_s
 * @property {number | null} [bound_s]
 * @property {string | null} [bound_by]
 * @property {Cause[] | null} [causes]
 * @property {{goodput_gbps: number | null}} [flows]
 * @property {Record<string, number | null>} [split_s]
 * @property {number} [requests] Only an inference job has this and the next five.
 * @property {boolean} [overloaded]
 * @property {number | null} [slo_attainment]
 * @property {Record<string, number | null>} [ttft_ms]
 * @property {Record<string, number | null>} [tbt_ms]
 * @property {Record<string, number | null>} [e2e_ms]
 * @property {{schedule: string, pp: number}} [plan]
 * @typedef {{metric: string, min: number | null, max: number | null, value: number | null, passed: boolean}} Expectation
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} backend
 * @property {boolean} completed
 * @property {string} ending
 * @property {string | null} message
 * @property {number} sim_time_s
 * @property {Job[]} jobs
 * @property {{goodput_gbps: number | null}} flows
 * @property {Expectation[]} [expect]
 * @property {{kind: string, text: string, job?: string}[]} findings
 * @property {{sha256: string, counters?: Record<string, number>}} firmware
 * @typedef {{label: string, folder: string, color: string, series: Series, summary?: Summary}} Traced A run that may be under way.
 * @typedef {Traced & {summary: Summary, scenario: string}} Run
 * @typedef {{title: string, tables: Record<string, string[][]>, runs: Run[]}} Report
 */

/** @type {(run: Traced) => Job[]} */
const jobsOf = ({ summary }) => (summary && summary.jobs) || [];

/**
 * Runs of different scenarios have different jobs, so jobs are matched by name and never by position.
 * @param {Traced[]} runs
 * @returns {string[]}
 */
const jobNames = (runs) => [...new Set(runs.flatMap(jobsOf).map(({ name }) => name))];

/**
 * @param {Report} report
 * @returns {HTMLElement[]}
 */
function tableCards({ tables }) {
  /** @type {(heading: string, rows: string[][], textColumns: number) => HTMLElement[]} */
  const tableCard = (heading, rows, textColumns) => (rows.length > 0 ? [card(heading, "", table(rows, textColumns))] : []);
  // The verdict leads its row, so that a narrow screen shows it.
  const expectations = tables.expectations.map((row) => [...row.slice(-1), ...row.slice(0, -1)]);
  return [
    element("h2", "Figures"),
    element("div.fitted", ...tableCard("Result", tables.figures, 1), ...tableCard("Expectations", expectations, 3), ...tableCard("Settings", tables.differences, 1)),
    ...tableCard("The simulator against the testbed", tables.prediction, 1),
    ...tableCard("Collectives", tables.collectives, 2),
  ];
}
