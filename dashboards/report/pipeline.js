// A training job's pipeline, stage by stage, and what each gap in it waited for.
/* global element, button, shape, swatch, formatTime, formatSeconds, showExplanation, explainCommand, jobCauses */
/* exported pipelineFigures, colourKey */
"use strict";

/**
 * @typedef {[number, number, string, number, number, boolean]} Pass Start, end, kind, micro-batch, chunk, and whether it overlaps another.
 * @typedef {{job: number, cut: boolean, stages: {name: string, passes: Pass[]}[]}} PipelineChart
 * @typedef {{caption: string, run: Run, job: Job, chart: PipelineChart}} Pipeline
 * @typedef {{stage: number, start: number, end: number}} Gap A time in which a stage ran no pass.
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

/**
 * @param {string[][]} entries Names and colours.
 * @returns {HTMLElement}
 */
const colourKey = (entries) => element("div.legend.blocks", ...entries.map(([name, fill]) => element("span", swatch(fill), name)));

/** @type {(pass: Pass) => boolean} */
const isNumbered = ([, , kind]) => kind !== "prologue" && kind !== "update";

/** @type {(pass: Pass) => string} */
const passName = (pass) => (isNumbered(pass) ? `${passKinds[pass[2]][0]} pass of micro-batch ${pass[3]}${pass[4] > 0 ? `, chunk ${pass[4]}` : ""}` : pass[2]);

/** @type {(stage: {passes: Pass[]}) => Pass[]} */
const drawnPasses = ({ passes }) => passes.filter(([, , kind]) => kind in passKinds);

/**
 * @param {PipelineChart} chart
 * @returns {Gap[]} A stage's first gap starts with the first pass of any stage.
 */
function gapsOf({ stages }) {
  const first = stages.flatMap(drawnPasses).reduce((least, [start]) => Math.min(least, start), Infinity);
  return stages.flatMap((one, stage) => {
    let busyUntil = first;
    return drawnPasses(one).sort((a, b) => a[0] - b[0]).flatMap(([start, end]) => {
      const gaps = start > busyUntil ? [{ stage, start: busyUntil, end: start }] : [];
      busyUntil = Math.max(busyUntil, end);
      return gaps;
    });
  });
}

/**
 * Under every schedule a micro-batch runs one pass at a time, forward and then back, and nothing waits for a weight gradient.
 * So a pass takes its input from the last pass of its micro-batch before it.
 * @param {PipelineChart} chart
 * @param {Pass} pass
 * @returns {{stage: number, pass: Pass} | null} Null for the pass with which a micro-batch enters the pipeline.
 */
function sourceOf({ stages }, pass) {
  /** @type {(one: Pass) => boolean} */
  const isInChain = ([, , kind]) => ["F", "B", "BW"].includes(kind);
  const [last] = stages
    .flatMap(({ passes }, stage) => passes.filter((one) => isInChain(one) && one[3] === pass[3] && one[0] < pass[0]).map((one) => ({ stage, pass: one })))
    .sort((a, b) => b.pass[0] - a.pass[0]);
  // A backward pass that comes before a forward one is of the iteration before.
  return last && isInChain(pass) && (pass[2] !== "F" || last.pass[2] === "F") ? last : null;
}

/**
 * @param {Pipeline} pipeline
 * @param {Gap} gap
 * @returns {HTMLElement[]}
 */
function gapReasons({ chart, job }, { stage, start, end }) {
  const { stages } = chart;
  /** @type {(microseconds: number) => string} */
  const brief = (microseconds) => formatSeconds(microseconds / 1e6);
  const next = drawnPasses(stages[stage]).filter((pass) => pass[0] === end);
  // Two passes that overlap start together, when both have their input.
  const [wait] = next
    .flatMap((pass) => {
      const source = sourceOf(chart, pass);
      return source && source.stage !== stage ? [{ pass, source }] : [];
    })
    .sort((a, b) => b.source.pass[1] - a.source.pass[1]);
  const lead = element("p", `It ran no pass for ${brief(end - start)}, from ${formatTime(start)} until its ${passName(wait ? wait.pass : next[0])}.`);
  const isPastCut = chart.cut && stages.some(({ passes }) => passes.every((pass) => pass[1] < end));
  if (isPastCut || (job.plan && job.plan.pp > stages.length))
    return [lead, element("p", "The chart has only a part of the pipeline, so it cannot show what this stage waited for.")];
  if (!wait) return [lead, element("p", "That takes no input from another stage's pass, so this is no pipeline bubble. The stage waited for a collective or for other ranks.")];

  const { pass, stage: sender } = wait.source;
  const bubble = Math.min(end, Math.max(start, pass[1])) - start;
  /** @type {(name: string, time: number, text: string) => HTMLElement} */
  const part = (name, time, text) => element("li", element("div.cause", element("b", name), element("span", brief(time))), element("p", text));
  const parts = element(
    "ol.causes.gap",
    part("bubble", bubble, bubble > 0 ? "This passed before that pass ended." : "That pass had ended before the gap began."),
    part("transfer", end - start - bubble, `This passed after it ended, until its ${wait.pass[2] === "F" ? "activations" : "gradients"} had arrived.`)
  );
  return [lead, element("p", `It waited for the ${passName(pass)} on ${stages[sender].name}, which ended at ${formatTime(pass[1])}.`), parts];
}

/**
 * @param {Pipeline} pipeline
 * @param {Gap} gap
 */
function explainGap(pipeline, gap) {
  const { run, job, chart } = pipeline;
  const command = explainCommand(run, { job: job.name, at: (gap.start + gap.end) / 2 });
  showExplanation(run, `Gap on ${chart.stages[gap.stage].name}`, ...gapReasons(pipeline, gap), element("h4", "The whole job"), ...jobCauses(run, job.name), command);
}

/**
 * @param {Pipeline} pipeline
 * @param {number[]} span The microseconds to show.
 * @returns {HTMLElement}
 */
function stageRows(pipeline, [from, until]) {
  const { stages } = pipeline.chart;
  const row = stages.length > 16 ? 12 : 24;
  const percent = (/** @type {number} */ time) => (100 * (time - from)) / (until - from);
  const picture = shape("svg", { width: "100%", height: row * stages.length + 18, "font-size": 11, role: "img" });
  for (const gap of gapsOf(pipeline.chart)) {
    const width = percent(gap.end) - percent(gap.start);
    if (gap.end < from || gap.start > until || width < 0.05) continue;
    const place = { class: "gap", x: `${percent(gap.start)}%`, width: `${width}%`, y: gap.stage * row, height: row - 2 };
    const note = shape("title", {}, `${stages[gap.stage].name}: a gap of ${formatTime(gap.end - gap.start)}`);
    const mark = picture.appendChild(shape("rect", place, note));
    mark.addEventListener("click", () => {
      explainGap(pipeline, gap);
      mark.classList.add("explained");
    });
  }
  stages.forEach((one, stage) => {
    const overlapped = new Set(one.passes.filter((pass) => pass[5]).map(([start]) => start));
    for (const pass of drawnPasses(one)) {
      const [start, end, kind, microbatch, chunk, overlaps] = pass;
      if (end < from || start > until) continue;
      const height = overlapped.has(start) ? row / 2 - 1 : row - 2;
      const y = stage * row + (overlapped.has(start) && !overlaps ? height : 0);
      const width = percent(end) - percent(start);
      const edge = width > 0.3 ? "var(--card)" : "none";
      const place = { x: `${percent(start)}%`, width: `${width}%`, y, height, fill: passKinds[kind][1], stroke: edge };
      picture.append(shape("rect", { ...place, opacity: chunk % 2 === 0 ? 1 : 0.65 }, shape("title", {}, `${one.name}: ${passName(pass)}, ${formatTime(end - start)}`)));
      if (!isNumbered(pass) || width * innerWidth < 1200 || row < 24) continue;
      const middle = { x: `${percent(start) + width / 2}%`, y: y + height / 2 + 4, "text-anchor": "middle", "pointer-events": "none" };
      picture.append(shape("text", { ...middle, fill: "#fff" }, String(microbatch)));
    }
  });
  ["start", "middle", "middle", "middle", "end"].forEach((anchor, quarter) => {
    if (innerWidth < 600 && quarter % 2 === 1) return;
    const place = { x: `${25 * quarter}%`, y: row * stages.length + 13, "text-anchor": anchor, fill: "var(--faint)" };
    picture.append(shape("text", place, formatTime(Number((from + ((until - from) * quarter) / 4).toPrecision(4)))));
  });
  const labels = element("div.stages", ...stages.map(({ name }) => element("div", name)));
  labels.style.lineHeight = `${row}px`;
  return element("div.pipeline", labels, picture);
}

/**
 * One job's chart in each run, on one time axis.
 * @param {Pipeline[]} pipelines
 * @returns {HTMLElement}
 */
function pipelineFigures(pipelines) {
  const passes = pipelines.flatMap(({ chart }) => chart.stages.flatMap((stage) => stage.passes));
  const whole = [0, passes.reduce((last, pass) => Math.max(last, pass[1]), 1)];
  const holder = element("div");
  let span = whole;
  /** @type {(pipeline: Pipeline) => HTMLElement} */
  const figure = (pipeline) => {
    const [longest] = gapsOf(pipeline.chart).sort((a, b) => b.end - b.start - (a.end - a.start));
    const shortcut = longest ? [button("button.link", () => explainGap(pipeline, longest), "Explain the longest gap")] : [];
    return element("figure", element("figcaption", pipeline.caption, ...shortcut), stageRows(pipeline, span));
  };
  const draw = (/** @type {number[]} */ shown) => {
    span = shown;
    holder.replaceChildren(...pipelines.map(figure));
  };
  /** @type {(event: MouseEvent) => number} */
  const timeAt = ({ clientX }) => {
    const { left, width } = /** @type {Element} */ (holder.querySelector("svg")).getBoundingClientRect();
    return span[0] + (span[1] - span[0]) * Math.max(0, (clientX - left) / width);
  };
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
