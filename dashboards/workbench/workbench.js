// The workbench: a form, the list of results, and the chosen runs laid over one another, redrawn while any runs.
/* uses figures.js panels.js fabric.js sliders.js form.js */
/* global element, card, link, codeBlock, startPage, colorOf, resultCards, drawTimeSeries, drawFabrics, ask, buildForm */
"use strict";

/**
 * @typedef {{name: string, kind: string, written?: number, error?: string}} Listed
 * @typedef {{label: string, series: Series & {progress: number}}} LiveRun
 * @typedef {{report: Report | null, live: LiveRun[], commands: Record<string, string>}} BenchView
 */

const mostShown = 8;
const redrawMilliseconds = 400;

const bench = {
  /** @type {string[]} The names of the runs that are shown, in the order of their colours. */
  shown: [],
  /** @type {Dygraph[]} */
  graphs: [],
  /** What the list was last drawn from. */
  listed: "",
  /** The runs that were last drawn, if all had finished. */
  settled: "",
  isBusy: false,
  turn: 0,
  timer: 0,
  list: element("div.runs"),
  trouble: element("div"),
  view: element("div.view"),
};

/**
 * @param {Listed} result
 * @returns {HTMLElement}
 */
function resultRow({ name, kind, written, error }) {
  const isRun = kind === "run" || kind === "running";
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: bench.shown.includes(name) });
  box.style.visibility = isRun ? "" : "hidden";
  if (box.checked) box.style.accentColor = colorOf(bench.shown.indexOf(name));
  box.addEventListener("change", () => showRun(name, box.checked));
  const actions = element("td");
  if (kind === "running") {
    const cancel = element("button", "Cancel");
    cancel.addEventListener("click", () => ask("cancel", { name }).then(refresh));
    const bar = element("progress");
    bar.dataset.run = name;
    actions.append(bar, cancel);
  } else if (kind === "failed") {
    actions.append(element("details", element("summary.failed", "why"), codeBlock(String(error))));
  } else {
    actions.append(Object.assign(link("report", `results/${name}/report.html`), { target: "_blank" }));
  }
  const when = written ? new Date(1000 * written).toLocaleString() : "";
  return element("tr", element("td.text", element("label", box, " ", name)), element("td.text.faint", kind), element("td.faint", when), actions);
}

/** @param {BenchView} view */
function drawView({ report, live, commands }) {
  const all = [...(report ? report.runs : []), ...live];
  const runs = bench.shown.flatMap((name) => all.filter(({ label }) => label === name));
  // Emptying it would scroll the page.
  bench.view.style.minHeight = `${bench.view.offsetHeight}px`;
  for (const graph of bench.graphs) graph.destroy();
  bench.view.replaceChildren();
  const traced = runs.filter(({ series }) => series.time_us.length > 0);
  bench.graphs = traced.length > 0 ? drawTimeSeries(bench.view, traced, true) : [];
  drawFabrics(bench.view, traced);
  if (report) bench.view.append(element("h2", "Figures"), ...resultCards(report));
  const lines = runs.map(({ label }) => card(label, "", codeBlock(commands[label])));
  if (lines.length > 0) bench.view.append(element("h2", "To repeat a run"), ...lines);
  if (bench.shown.length === 0) bench.view.append(element("p.empty", "Press Run, or tick earlier runs to lay them over one another."));
  for (const graph of bench.graphs) graph.resize();
  bench.view.style.minHeight = "";
  bench.settled = report && report.runs.length === bench.shown.length ? JSON.stringify(bench.shown) : "";
  for (const bar of Array.from(bench.list.querySelectorAll("progress"))) {
    for (const { label, series } of live) if (label === bar.dataset.run) bar.value = series.progress;
  }
}

/**
 * @param {Listed[]} results
 * @returns {boolean} The view must be drawn again. One that has not changed keeps its zoom.
 */
function takeResults(results) {
  const running = results.filter(({ kind }) => kind === "running").map(({ name }) => name);
  bench.shown = bench.shown.filter((name) => results.some((result) => result.name === name && result.kind !== "failed"));
  const list = JSON.stringify([results, bench.shown]);
  if (list !== bench.listed) bench.list.replaceChildren(results.length > 0 ? element("table", ...results.map(resultRow)) : element("p.faint", "None yet."));
  bench.listed = list;
  bench.isBusy = running.length > 0;
  return bench.settled !== JSON.stringify(bench.shown);
}

/** @param {string} trouble Empty if there was none. */
function finishRefresh(trouble) {
  bench.trouble.replaceChildren(...(trouble ? [element("div.notice.bad", trouble)] : []));
  if (bench.isBusy && !trouble) bench.timer = setTimeout(refresh, redrawMilliseconds);
}

/** Asks what is new, and again soon if anything runs. An answer that a later question has overtaken is dropped. */
async function refresh() {
  const turn = ++bench.turn;
  clearTimeout(bench.timer);
  try {
    const results = await ask("results");
    if (turn !== bench.turn) return;
    const view = takeResults(results) ? await ask("view", { names: bench.shown }) : null;
    if (turn !== bench.turn) return;
    if (view) drawView(view);
    finishRefresh("");
  } catch (error) {
    finishRefresh(/** @type {Error} */ (error).message);
  }
}

/**
 * @param {string} name
 * @param {boolean} isShown
 */
function showRun(name, isShown = true) {
  bench.shown = [...bench.shown.filter((other) => other !== name), ...(isShown ? [name] : [])].slice(-mostShown);
  refresh();
}

async function openWorkbench() {
  const main = startPage("Workbench", "Move a firmware's parameters, run, and lay the runs over one another.");
  const form = buildForm(await ask("catalog"), showRun);
  main.append(element("div.bench", form, element("div", card("Results", "", bench.list), bench.trouble, bench.view)));
  // Sweeps may have finished in a terminal meanwhile.
  window.addEventListener("focus", refresh);
  refresh();
}

openWorkbench();
