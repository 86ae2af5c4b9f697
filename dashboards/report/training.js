// A training job's pipeline, stage by stage, and where its iteration went.
/* global element, card, table, shape, formatTime */
/* exported drawTraining */
"use strict";

/**
 * @typedef {[number, number, string, number, number, boolean]} Pass Start, end, kind, micro-batch, chunk, and whether it overlaps another.
 * @typedef {{job: number, cut: boolean, stages: {name: string, passes: Pass[]}[]}} PipelineChart
 * @typedef {{name: string, split_s?: Record<string, number | null>, plan?: {schedule: string}}} TrainingJob
 * @typedef {Run & {summary: {jobs?: TrainingJob[]}, series: {pipelines?: PipelineChart[]}}} TrainingRun
 */

/** @type {Record<string, string[]>} Each one's name and colour. */
const passKinds = {
  F: ["forward", "#2f7ed8"],
  BW: ["backward", "#1e9e6a"],
  B: ["input gradient", "#0fa3b1"],
  W: ["weight gradient", "#8b5cf6"],
  prologue: ["prologue", "#8a94a6"],
  update: ["update", "#b8960c"],
};

/** @type {Record<string, string[]>} */
const iterationParts = {
  compute: ["compute", "#2f7ed8"],
  tp: ["exposed TP", "#1e9e6a"],
  dp: ["exposed DP", "#8b5cf6"],
  ep: ["exposed EP", "#e8710a"],
  pp: ["exposed PP", "#d6409f"],
  late: ["waiting for late ranks", "#b8960c"],
  bubble: ["bubble", "#8a94a6"],
};

/**
 * @param {string[][]} entries Names and colours.
 * @returns {HTMLElement}
 */
function colourKey(entries) {
  const swatch = (/** @type {string} */ fill) => shape("svg", { width: 14, height: 10 }, shape("rect", { width: 10, height: 10, fill }));
  return element("p.faint", ...entries.flatMap(([name, fill]) => [swatch(fill), `${name}\u2003`]));
}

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
    const seconds = Number(split[key]);
    const text = `${name} ${((100 * seconds) / whole).toFixed(1)}%`;
    if (seconds >= whole / 2000) words.push(text);
    const place = { x: `${(100 * before) / longest}%`, width: `${(100 * Math.max(0, seconds)) / longest}%`, height: 22, fill };
    bar.append(shape("rect", place, shape("title", {}, `${text}, ${formatTime(1e6 * seconds)}`)));
    before += seconds;
  }
  return element("figure", element("figcaption", `${label}: ${formatTime(Number((1e6 * whole).toPrecision(4)))}; ${words.join(", ")}`), bar);
}

/**
 * @param {PipelineChart} chart
 * @param {number[]} span The microseconds to show.
 * @returns {SVGElement}
 */
function stageRows({ stages }, [from, until]) {
  const row = stages.length > 16 ? 12 : 24;
  const percent = (/** @type {number} */ time) => (100 * (time - from)) / (until - from);
  const picture = shape("svg", { width: "100%", height: row * stages.length + 18, "font-size": 11, role: "img" });
  stages.forEach(({ name, passes }, stage) => {
    const overlapped = new Set(passes.filter((pass) => pass[5]).map(([start]) => start));
    for (const [start, end, kind, microbatch, chunk, overlaps] of passes) {
      if (end < from || start > until || !(kind in passKinds)) continue;
      const height = overlapped.has(start) ? row / 2 - 1 : row - 2;
      const y = stage * row + (overlapped.has(start) && !overlaps ? height : 0);
      const width = percent(end) - percent(start);
      const numbered = kind !== "prologue" && kind !== "update";
      const what = numbered ? `${passKinds[kind][0]} of micro-batch ${microbatch}, chunk ${chunk}` : kind;
      const edge = width > 0.3 ? "var(--card)" : "none";
      const place = { x: `${percent(start)}%`, width: `${width}%`, y, height, fill: passKinds[kind][1], stroke: edge };
      picture.append(shape("rect", { ...place, opacity: chunk % 2 === 0 ? 1 : 0.65 }, shape("title", {}, `${name}: ${what}, ${formatTime(end - start)}`)));
      if (!numbered || width < 1.2 || row < 24) continue;
      const middle = { x: `${percent(start) + width / 2}%`, y: y + height / 2 + 4, "text-anchor": "middle", "pointer-events": "none" };
      picture.append(shape("text", { ...middle, fill: "#fff" }, String(microbatch)));
    }
  });
  ["start", "middle", "middle", "middle", "end"].forEach((anchor, quarter) => {
    const place = { x: `${25 * quarter}%`, y: row * stages.length + 13, "text-anchor": anchor, fill: "var(--faint)" };
    picture.append(shape("text", place, formatTime(Number((from + ((until - from) * quarter) / 4).toPrecision(4)))));
  });
  return picture;
}

/**
 * One job's chart in each run, on one time axis.
 * @param {{caption: string, chart: PipelineChart}[]} charts
 * @returns {HTMLElement}
 */
function pipelineFigures(charts) {
  const passes = charts.flatMap(({ chart }) => chart.stages.flatMap((stage) => stage.passes));
  const whole = [0, passes.reduce((last, pass) => Math.max(last, pass[1]), 1)];
  const holder = element("div");
  let span = whole;
  const draw = (/** @type {number[]} */ shown) => {
    span = shown;
    holder.textContent = "";
    holder.append(...charts.map(({ caption, chart }) => element("figure", element("figcaption", caption), stageRows(chart, span))));
  };
  const timeAt = (/** @type {MouseEvent} */ event) => span[0] + ((span[1] - span[0]) * (event.clientX - holder.getBoundingClientRect().left)) / holder.clientWidth;
  let pressed = 0;
  holder.style.userSelect = "none";
  holder.addEventListener("mousedown", (event) => (pressed = timeAt(event)));
  holder.addEventListener("mouseup", (event) => {
    const ends = [pressed, timeAt(event)].sort((a, b) => a - b);
    if (ends[1] - ends[0] > (span[1] - span[0]) / 200) draw(ends);
  });
  holder.addEventListener("dblclick", () => draw(whole));
  draw(whole);
  const kinds = new Set(passes.map((pass) => pass[2]));
  return element("div", colourKey(Object.keys(passKinds).filter((kind) => kinds.has(kind)).map((kind) => passKinds[kind])), holder);
}

/**
 * @param {HTMLElement} parent
 * @param {TrainingRun[]} runs
 * @param {string[][]} latencies A table, with no rows if there is no such job.
 */
function drawTraining(parent, runs, latencies = []) {
  (runs[0].summary.jobs || []).forEach(({ name, split_s: first }, index) => {
    if (!first) return;
    parent.append(element("h2", `Job: ${name}`));
    const jobs = runs.map(({ label, summary, series }) => ({
      label: runs.length > 1 ? label : name,
      job: (summary.jobs || [])[index] || { name },
      chart: (series.pipelines || []).find(({ job }) => job === index),
    }));
    const splits = jobs.flatMap(({ label, job }) => (job.split_s && job.split_s.compute !== null ? [{ label, split: job.split_s }] : []));
    const longest = Math.max(...splits.map(({ split }) => Object.values(split).map(Number).reduce((sum, part) => sum + part, 0)));
    if (longest > 0) {
      const bars = splits.map(({ label, split }) => splitBar(label, split, longest));
      parent.append(card("Where the time went", "the mean over the ranks", colourKey(Object.values(iterationParts)), ...bars));
    }
    const charts = jobs.flatMap(({ label, job, chart }) =>
      chart ? [{ caption: `${label}, ${job.plan ? job.plan.schedule : ""}${chart.cut ? " (only its start is kept)" : ""}`, chart }] : []
    );
    const hint = "a row for each stage, the first on top; drag to zoom, and double-click to zoom out";
    if (charts.length > 0) parent.append(card("Pipeline", hint, pipelineFigures(charts)));
  });
  if (latencies.length > 0) parent.append(card("Latency of each collective", "from the last rank's arrival", table(latencies, 4)));
}
