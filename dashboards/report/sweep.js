// The page of a sweep: one figure at a time, as curves, a heat map and the spread over seeds; and every run.
/* uses points.js fabric.js */
/* global element, table, card, choice, link, startPage, pageData, colorOf, shade, shadeLegend */
/* global drawPoints, formatFigure, meanOf, reportOf */
"use strict";

/**
 * @typedef {{key: string, values: (string | number | boolean)[]}} SweepAxis
 * @typedef {{places: number[], figures: (number | null)[], outcome: string, error: string | null, result: string | null}} SweepRun
 * @typedef {{title: string, axes: SweepAxis[], metrics: string[], runs: SweepRun[]}} Sweep
 * @typedef {object} SweepView Indexes into the sweep's lists.
 * @property {number} metric
 * @property {number} across The axis along x.
 * @property {number} lines The axis with a line, or a row of the heat map, for each value; -1 for none.
 * @property {number[]} fixed For each other axis but the seed, the value that is shown.
 */

/** @type {(sweep: Sweep, run: SweepRun) => string} */
const describeRun = ({ axes }, { places }) => axes.map(({ key, values }, axis) => `${key}=${values[places[axis]]}`).join(", ");

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @returns {SweepRun[][][]} By line and x, the runs that have the figure: one for each seed.
 */
function cellsOf({ axes, runs }, { metric, across, lines, fixed }) {
  const cells = (lines < 0 ? [0] : axes[lines].values).map(() => axes[across].values.map(() => /** @type {SweepRun[]} */ ([])));
  for (const run of runs) {
    const isShown = run.places.every((place, axis) => axis === across || axis === lines || axes[axis].key === "seed" || place === fixed[axis]);
    if (isShown && run.figures[metric] !== null) cells[lines < 0 ? 0 : run.places[lines]][run.places[across]].push(run);
  }
  return cells;
}

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @param {number[][]} means NaN where there is none.
 * @returns {HTMLElement}
 */
function heatMap({ axes, metrics }, { metric, across, lines }, means) {
  const known = means.flat().filter(Number.isFinite);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  /** @type {(mean: number) => HTMLElement} */
  const cell = (mean) => {
    if (!Number.isFinite(mean)) return element("td.faint", "–");
    const share = (mean - least) / (most - least) || 0;
    const made = element("td", formatFigure(mean));
    Object.assign(made.style, { background: shade(share), color: share < 0.35 ? "#fff" : "#111" });
    return made;
  };
  const map = element(
    "table.heat",
    element("tr", element("th"), ...axes[across].values.map((value) => element("th", String(value)))),
    ...means.map((row, line) => element("tr", element("th", String(axes[lines].values[line])), ...row.map(cell)))
  );
  const legend = known.length > 0 ? [element("div.legend.short", shadeLegend(formatFigure(least), formatFigure(most)))] : [];
  return card("Heat map", `${metrics[metric]}, with ${axes[across].key} across and ${axes[lines].key} down`, map, ...legend);
}

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @returns {HTMLElement[]}
 */
function sweepPlots(sweep, view) {
  const { axes, metrics } = sweep;
  const cells = cellsOf(sweep, view);
  /** @type {(run: SweepRun) => number} */
  const figure = (run) => Number(run.figures[view.metric]);
  const means = cells.map((row) => row.map((runs) => meanOf(runs.map(figure))));
  const frame = { xTitle: axes[view.across].key, yTitle: metrics[view.metric], xTicks: axes[view.across].values.map((value, at) => ({ at, text: String(value) })) };
  /** @type {(marksOf: (runs: SweepRun[], x: number, line: number) => Mark[], joined: boolean) => HTMLElement} */
  const plot = (marksOf, joined) =>
    drawPoints({
      ...frame,
      groups: cells.map((row, line) => ({
        name: view.lines < 0 ? "" : `${axes[view.lines].key}=${axes[view.lines].values[line]}`,
        color: colorOf(line),
        joined,
        marks: row.flatMap((runs, x) => (runs.length > 0 ? marksOf(runs, x, line) : [])),
      })),
    });

  const hasSeeds = cells.flat().some((runs) => runs.length > 1);
  const curves = plot((runs, x, line) => {
    const y = means[line][x];
    return [{ x, y, low: Math.min(...runs.map(figure)), high: Math.max(...runs.map(figure)), note: formatFigure(y), result: runs[0].result }];
  }, true);
  const cards = [card("Curves", hasSeeds ? "the mean over seeds, in a band from least to most" : "", curves)];
  if (view.lines >= 0) cards.push(heatMap(sweep, view, means));
  if (!hasSeeds) return cards;
  const strips = plot((runs, x, line) => {
    const shift = (0.5 * (line + 0.5)) / cells.length - 0.25;
    return runs.map((run) => ({ x: x + shift, y: figure(run), note: `${describeRun(sweep, run)}: ${formatFigure(figure(run))}`, result: run.result }));
  }, false);
  return [...cards, card("Spread over seeds", "a dot for each run; click one for its report", strips)];
}

/**
 * @param {Sweep} sweep
 * @returns {HTMLElement}
 */
function runsTable({ axes, metrics, runs }) {
  const mostRows = 1000;
  const holder = element("div.scrolls.sortable");
  /** @type {(column: number, sign: number) => void} A column of -1 leaves the runs in order. */
  const show = (column, sign) => {
    /** @type {(run: SweepRun) => number} */
    const key = (run) => {
      const value = [...run.places, ...run.figures][column];
      return typeof value === "number" ? sign * value : Number.MAX_VALUE;
    };
    const headings = [...axes.map((axis) => axis.key), ...metrics].map((name, index) => {
      const button = element("button", name + (index === column ? (sign > 0 ? " ↑" : " ↓") : ""));
      button.addEventListener("click", () => show(index, index === column ? -sign : 1));
      return button;
    });
    const rows = [...runs].sort((a, b) => key(a) - key(b)).slice(0, mostRows).map(({ places, figures, outcome, result }) => [
      result ? link(outcome, reportOf(result)) : outcome,
      ...places.map((place, axis) => String(axes[axis].values[place])),
      ...figures.map((value) => (value === null ? "–" : formatFigure(value))),
    ]);
    holder.replaceChildren(table([["report", ...headings], ...rows], 1 + axes.length));
  };
  show(-1, 1);
  return card("Every run", `click a heading to sort${runs.length > mostRows ? `; the first ${mostRows} are shown` : ""}`, holder);
}

/**
 * @param {Sweep} sweep
 * @returns {HTMLElement[]}
 */
function failureNotice(sweep) {
  const mostShown = 8;
  const failed = sweep.runs.filter(({ outcome }) => outcome !== "done");
  const lines = failed.slice(0, mostShown).map((run) => `\n${describeRun(sweep, run)}: ${run.error || "not run yet"}`);
  return failed.length === 0 ? [] : [element("div.notice", element("b", `${failed.length} of ${sweep.runs.length} runs fell short.`), ...lines)];
}

/** @param {Sweep} sweep */
function drawSweep(sweep) {
  const { title, axes, metrics, runs } = sweep;
  const main = startPage(title, `pcclab sweep: ${runs.length} runs over ${axes.map(({ key }) => key).join(", ")}`);
  const settings = [...axes.keys()].filter((axis) => axes[axis].key !== "seed" || axes.length === 1);
  // The longest axis makes the best curves, and firmware the best lines.
  /** @type {(axis: number) => number} */
  const merit = (axis) => (axes[axis].key === "firmware.source" && axes[axis].values.length > 1 ? 1.5 : axes[axis].values.length);
  const [across, lines = -1] = [...settings].sort((a, b) => merit(b) - merit(a));
  /** @type {SweepView} */
  const view = { metric: 0, across, lines, fixed: axes.map(() => 0) };
  const controls = element("div.controls");
  const plots = element("div.columns.pairs");

  /** @param {Partial<SweepView>} change */
  const update = (change) => {
    const before = { ...view };
    Object.assign(view, change);
    if (view.lines === view.across) [view.across, view.lines] = [before.lines, before.across];
    const keys = settings.map((axis) => axes[axis].key);
    const rest = settings.filter((axis) => axis !== view.across && axis !== view.lines);
    const roles = [choice("Across", keys, view.across, (axis) => update({ across: axis })), choice("Lines", keys, view.lines, (axis) => update({ lines: axis }))];
    controls.replaceChildren(
      choice("Figure", metrics, view.metric, (metric) => update({ metric })),
      ...(settings.length > 1 ? roles : []),
      ...rest.map((axis) => choice(axes[axis].key, axes[axis].values.map(String), view.fixed[axis], (place) => update({ fixed: Object.assign([...view.fixed], { [axis]: place }) })))
    );
    plots.replaceChildren(...sweepPlots(sweep, view));
  };
  if (metrics.length > 0) update({});
  main.append(...failureNotice(sweep), controls, plots, runsTable(sweep), element("p.faint", "The same as a table: ", link("sweep.csv", "sweep.csv")));
}

drawSweep(pageData());
