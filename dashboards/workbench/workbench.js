// The workbench: a form, the list of results, and the chosen runs laid over one another, redrawn while any runs.
/* uses figures.js explain.js answer.js panels.js fabric.js points.js pipeline.js training.js serving.js session.js sliders.js results.js form.js */
/* global element, card, choice, codeBlock, startPage, colorOf, answerCards, tableCards, freshViewState, drawTimeSeries, drawFabrics */
/* global drawTraining, ask, remember, recall, resultRow, remarkNotices, buildForm */
"use strict";

/**
 * @typedef {{label: string, folder: string, series: Series & {progress: number}}} LiveRun
 * @typedef {{report: Report | null, live: LiveRun[], commands: Record<string, string>, remarks: Record<string, Remarks>}} BenchView
 */

const mostShown = 8;
const redrawMilliseconds = 400;

const bench = {
  /** @type {string[]} The names of the runs that are ticked, in the order of their colours. */
  shown: recall("shown") || [],
  isOverlaid: recall("overlaid") !== false,
  state: freshViewState(),
  /** @type {Dygraph[]} */
  graphs: [],
  /** What the list, the answer and the charts were last drawn from. */
  drawn: { list: "", answer: "", charts: "" },
  /** Drawing the charts again would end a drag across them. */
  isPressed: false,
  turn: 0,
  timer: 0,
  list: element("div.runs"),
  trouble: element("div"),
  deleted: element("div"),
  answer: element("div"),
  heading: element("div"),
  charts: element("div"),
  figures: element("div"),
};

/**
 * @template {{label: string}} R
 * @param {R[]} runs
 * @returns {(R & {color: string})[]} In the order in which they were ticked.
 */
const coloured = (runs) => bench.shown.flatMap((name, index) => runs.filter(({ label }) => label === name).map((run) => ({ ...run, color: colorOf(index) })));

/**
 * Draws all that does not change while a run goes on.
 * @param {Listed[]} ticked
 * @param {BenchView} view
 */
function drawAnswer(ticked, { report, commands, remarks }) {
  const runs = coloured(report ? report.runs : []);
  const said = ticked.flatMap(({ name, error, kind, outcome }) => [
    ...(kind === "failed" || outcome === "damaged" ? [element("div.notice.bad", `${name}: ${error}`)] : []),
    ...remarkNotices(`${name}: `, remarks[name] || {}),
  ]);
  bench.answer.replaceChildren(...(runs.length > 0 ? answerCards(runs, said) : said));
  if (ticked.length === 0) bench.answer.append(element("p.empty", "Press Run, or tick earlier runs to lay them over one another."));
  bench.figures.replaceChildren(...(report ? tableCards(report) : []));
  if (!report) return;
  drawTraining(bench.figures, runs, report.tables.latencies);
  const cards = runs.map(({ label }) => {
    const { command } = remarks[label];
    const origin = element("div.command", element("span.faint", "It was started with this, which reads the scenario and firmware as they are now:"), codeBlock(String(command)));
    return card(label, "", element("div.repeat", codeBlock(commands[label])), ...(command ? [origin] : []));
  });
  bench.figures.append(element("h2", "To repeat a run"), element("p.faint", "A result keeps its own settings and compiled firmware, so later edits do not change it."), ...cards);
}

/** @param {BenchView} view */
function drawCharts({ report, live }) {
  const runs = coloured([...(report ? report.runs : []), ...live]).filter(({ series }) => series.time_us.length > 0);
  // Emptying it would scroll the page.
  bench.charts.style.minHeight = `${bench.charts.offsetHeight}px`;
  for (const graph of bench.graphs) graph.destroy();
  bench.charts.replaceChildren();
  bench.heading.hidden = runs.length === 0;
  bench.graphs = runs.length > 0 ? drawTimeSeries(bench.charts, runs, bench.state, bench.isOverlaid) : [];
  drawFabrics(bench.charts, runs, bench.state);
  for (const graph of bench.graphs) graph.resize();
  bench.charts.style.minHeight = "";
  for (const bar of Array.from(bench.list.querySelectorAll("progress"))) {
    for (const { label, series } of live) if (label === bar.dataset.run) bar.value = series.progress;
  }
}

/** @param {Listed[]} results */
function drawList(results) {
  const gone = bench.shown.filter((name) => results.every((result) => result.name !== name));
  if (gone.length > 0) bench.deleted.replaceChildren(element("div.notice", `No longer among the results: ${gone.join(", ")}.`));
  bench.shown = bench.shown.filter((name) => !gone.includes(name));
  remember("shown", bench.shown);
  const list = JSON.stringify([results, bench.shown]);
  if (list === bench.drawn.list) return;
  bench.drawn.list = list;
  const rows = results.map((result) => {
    const { name } = result;
    const color = bench.shown.includes(name) ? colorOf(bench.shown.indexOf(name)) : null;
    return resultRow(result, color, { tick: (isTicked) => showRun(name, isTicked), cancel: () => ask("cancel", { name }).then(refresh, refresh) });
  });
  bench.list.replaceChildren(rows.length > 0 ? element("table", ...rows) : element("p.faint", "None yet."));
}

/** @type {(ticked: Listed[]) => string} */
const chartsKey = (ticked) => JSON.stringify([ticked, bench.isOverlaid]);

/**
 * Draws the parts that have changed, so that the others keep what the reader has opened or selected.
 * @param {Listed[]} ticked
 * @param {BenchView} view
 */
function drawTicked(ticked, view) {
  if (JSON.stringify(ticked) !== bench.drawn.answer) drawAnswer(ticked, view);
  if (!bench.isPressed || chartsKey(ticked) !== bench.drawn.charts) drawCharts(view);
  Object.assign(bench.drawn, { answer: JSON.stringify(ticked), charts: chartsKey(ticked) });
}

/** @type {(results: Listed[]) => boolean} */
const anyRuns = (results) => results.some(({ kind }) => kind === "running");

/**
 * @param {string} trouble Empty if there was none.
 * @param {boolean} isBusy
 */
function finishRefresh(trouble, isBusy) {
  bench.trouble.replaceChildren(...(trouble ? [element("div.notice.bad", trouble)] : []));
  if (isBusy) bench.timer = setTimeout(refresh, redrawMilliseconds);
}

/** Asks what is new, and again soon if anything runs. An answer that a later question has overtaken is dropped. */
async function refresh() {
  const turn = ++bench.turn;
  clearTimeout(bench.timer);
  try {
    /** @type {Listed[]} */
    const results = await ask("results");
    if (turn !== bench.turn) return;
    drawList(results);
    const ticked = bench.shown.flatMap((name) => results.filter((result) => result.name === name));
    const names = ticked.filter(({ outcome }) => outcome !== "damaged").map(({ name }) => name);
    const view = anyRuns(ticked) || chartsKey(ticked) !== bench.drawn.charts ? await ask("view", { names }) : null;
    if (turn !== bench.turn) return;
    if (view) drawTicked(ticked, view);
    finishRefresh("", anyRuns(results));
  } catch (error) {
    if (turn === bench.turn) finishRefresh(/** @type {Error} */ (error).message, false);
  }
}

/**
 * @param {string} name
 * @param {boolean} isShown
 */
function showRun(name, isShown = true) {
  bench.shown = [...bench.shown.filter((other) => other !== name), ...(isShown ? [name] : [])].slice(-mostShown);
  bench.deleted.replaceChildren();
  refresh();
}

async function openWorkbench() {
  const main = startPage("Workbench", "Move a firmware's parameters, run, and lay the runs over one another.");
  const layout = choice("Runs", ["laid over one another", "side by side"], bench.isOverlaid ? 0 : 1, (index) => {
    bench.isOverlaid = index === 0;
    remember("overlaid", bench.isOverlaid);
    refresh();
  });
  bench.heading.append(element("h2", "Over time"), element("div.controls", layout));
  bench.heading.hidden = true;
  const view = element("div.view", bench.answer, bench.heading, bench.charts, bench.figures);
  const form = buildForm(await ask("catalog"), showRun);
  main.append(element("div.bench", form, element("div", card("Results", "tick runs to compare them", bench.list), bench.trouble, bench.deleted, view)));
  bench.charts.addEventListener("pointerdown", () => (bench.isPressed = true));
  for (const release of ["pointerup", "pointercancel"]) window.addEventListener(release, () => (bench.isPressed = false));
  // Sweeps may have finished in a terminal meanwhile.
  window.addEventListener("focus", refresh);
  refresh();
}

openWorkbench();
