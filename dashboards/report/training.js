// Where a training job's iteration went, and its pipeline.
/* global element, card, table, shape, formatTime, jobsOf, jobNames, pipelineFigures, colourKey */
/* exported drawTraining */
"use strict";

/** @type {Record<string, string[]>} */
const iterationParts = {
  compute: ["compute", "#2f7ed8"],
  tp: ["exposed TP", "#1e9e6a"],
  dp: ["exposed DP", "#8b5cf6"],
  ep: ["exposed EP", "#e8710a"],
  pp: ["exposed PP", "#d6409f"],
  cp: ["exposed CP", "#0fa3b1"],
  late: ["waiting for late ranks", "#b8960c"],
  bubble: ["bubble", "#8a94a6"],
};

/**
 * @param {string} label
 * @param {Record<string, number | null>} split
 * @param {number} longest In seconds, so that runs share a scale.
 * @returns {HTMLElement}
 */
function splitBar(label, split, longest) {
  const whole = Object.values(split).map(Number).reduce((sum, part) => sum + part, 0);
  const bar = shape("svg", { width: "100%", height: 24, role: "img" });
  const words = [];
  let before = 0;
  for (const [key, [name, fill]] of Object.entries(iterationParts)) {
    const seconds = Number(split[key] || 0);
    const text = `${name} ${((100 * seconds) / whole).toFixed(1)}%`;
    if (seconds >= whole / 2000) words.push(text);
    const place = { x: `${(100 * before) / longest}%`, width: `${(100 * Math.max(0, seconds)) / longest}%`, height: 22, fill };
    bar.append(shape("rect", place, shape("title", {}, `${text}, ${formatTime(1e6 * seconds)}`)));
    before += seconds;
  }
  return element("figure", element("figcaption", `${label}: ${formatTime(Number((1e6 * whole).toPrecision(4)))}; ${words.join(", ")}`), bar);
}

/**
 * @param {HTMLElement} parent
 * @param {Run[]} runs
 * @param {string[][]} latencies A table, with no rows if there is no such job.
 */
function drawTraining(parent, runs, latencies = []) {
  for (const name of jobNames(runs)) {
    const jobs = runs.flatMap((run) =>
      jobsOf(run).flatMap((job, index) => {
        const chart = (run.series.pipelines || []).find((one) => one.job === index);
        return job.name === name && job.split_s ? [{ label: runs.length > 1 ? run.label : name, run, job, split: job.split_s, chart }] : [];
      })
    );
    if (jobs.length === 0) continue;
    parent.append(element("h2", `Job: ${name}`));
    const splits = jobs.filter(({ split }) => split.compute !== null);
    const longest = Math.max(...splits.map(({ split }) => Object.values(split).map(Number).reduce((sum, part) => sum + part, 0)));
    if (longest > 0) {
      const bars = splits.map(({ label, split }) => splitBar(label, split, longest));
      parent.append(card("Where the time went", "the mean over the ranks", colourKey(Object.values(iterationParts)), ...bars));
    }
    const pipelines = jobs.flatMap(({ label, run, job, chart }) =>
      chart ? [{ caption: `${label}${job.plan ? `, ${job.plan.schedule}` : ""}${chart.cut ? " (only its start is kept)" : ""}`, run, job, chart }] : []
    );
    const hint = "click a gap to see what it waited for; drag to zoom, and double-click to zoom out";
    if (pipelines.length > 0) parent.append(card("Pipeline", hint, pipelineFigures(pipelines)));
  }
  if (latencies.length > 0) parent.append(card("Latency of each collective", "from the last rank's arrival", table(latencies, 4)));
}
