// The page of a sweep: one figure at a time, as curves, a heat map and the spread over seeds; and every run.
/* uses points.js */
/* global element, table, card, choice, button, link, codeBlock, commandBlock, pathBeside, startPage, pageData, colorOf, shade, shadeLegend */
/* global drawPoints, formatFigure, meanOf, reportOf */
"use strict";

/**
 * @typedef {{key: string, values: (string | number | boolean)[]}} SweepAxis
 * @typedef {object} SweepRun
 * @property {number[]} places
 * @property {(number | null)[]} figures
 * @property {string} outcome
 * @property {string | null} error
 * @property {string[]} broken The limits that it broke.
 * @property {string | null} result
 * @typedef {{text: string, run: number | null, command: string | null}} SweepVerdict `run` is the first run of the best setting.
 * @typedef {object} Sweep
 * @property {string} title
 * @property {SweepAxis[]} axes
 * @property {string[]} metrics
 * @property {SweepRun[]} runs
 * @property {SweepVerdict[]} verdicts One for each metric.
 * @property {number} leading The metric by which the best setting is first chosen.
 * @property {string} limits A sentence on the limits that were broken, if any was.
 * @typedef {object} SweepView Indexes into the sweep's lists.
 * @property {number} metric
 * @property {number} across The axis along x.
 * @property {number} lines The axis with a line, or a row of the heat map, for each value; -1 for none.
 * @property {number[]} fixed For each other axis but the seed, the value that is shown.
 */

/** @type {(sweep: Sweep, run: SweepRun) => string} */
const describeRun = ({ axes }, { places }) => axes.map(({ key, values }, axis) => `${key}=${values[places[axis]]}`).join(", ");

/** @type {(run: SweepRun) => string} */
const troubleOf = ({ outcome, broken, error }) => (outcome === "done" ? "" : broken.length > 0 ? `broke ${broken.join(", ")}` : error || "not run yet");

/** @type {(runs: SweepRun[]) => string} */
const troublesOf = (runs) => [...new Set(runs.map(troubleOf))].filter(Boolean).join("; ");

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @returns {SweepRun[][][]} By line and x, a run for each seed.
 */
function cellsOf({ axes, runs }, { across, lines, fixed }) {
  const cells = (lines < 0 ? [0] : axes[lines].values).map(() => axes[across].values.map(() => /** @type {SweepRun[]} */ ([])));
  for (const run of runs) {
    const isShown = run.places.every((place, axis) => axis === across || axis === lines || axes[axis].key === "seed" || place === fixed[axis]);
    if (isShown) cells[lines < 0 ? 0 : run.places[lines]][run.places[across]].push(run);
  }
  return cells;
}

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @param {SweepRun[][][]} cells
 * @param {number[][]} means NaN where there is none.
 * @returns {HTMLElement}
 */
function heatMap({ axes, metrics, runs, verdicts }, { metric, across, lines }, cells, means) {
  const known = means.flat().filter(Number.isFinite);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const top = Math.max(most, least + Math.abs(least) / 100);
  const best = verdicts[metric].run;
  /** @type {(mean: number, own: SweepRun[]) => HTMLElement} */
  const cell = (mean, own) => {
    const made = element("td", Number.isFinite(mean) ? formatFigure(mean) : "–");
    made.title = troublesOf(own);
    made.classList.toggle("flagged", made.title !== "");
    made.classList.toggle("best", best !== null && own.includes(runs[best]));
    // Figures within a hundredth of one another do not take the whole scale.
    const share = (mean - least) / (top - least) || 0;
    if (Number.isFinite(mean)) Object.assign(made.style, { backgroundColor: shade(share), color: share < 0.35 ? "#fff" : "#111" });
    return made;
  };
  const map = element(
    "table.heat",
    element("tr", element("th"), ...axes[across].values.map((value) => element("th", String(value)))),
    ...means.map((row, line) => element("tr", element("th", String(axes[lines].values[line])), ...row.map((mean, x) => cell(mean, cells[line][x]))))
  );
  const legend = element(
    "div.legend",
    known.length > 0 ? shadeLegend(formatFigure(least), formatFigure(top)) : "",
    map.querySelector(".best") ? element("span", "★ the best") : "",
    map.querySelector(".flagged") ? element("span", "✗ a run broke a limit or failed") : ""
  );
  return card("Heat map", `${metrics[metric]}, with ${axes[across].key} across and ${axes[lines].key} down`, map, legend);
}

/**
 * @param {Sweep} sweep
 * @param {SweepView} view
 * @returns {HTMLElement[]}
 */
function sweepPlots(sweep, view) {
  const { axes, metrics } = sweep;
  const all = cellsOf(sweep, view);
  const cells = all.map((row) => row.map((runs) => runs.filter(({ figures }) => figures[view.metric] !== null)));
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
    const trouble = troublesOf(all[line][x]);
    const [low, high] = [Math.min(...runs.map(figure)), Math.max(...runs.map(figure))];
    return [{ x, y, low, high, note: `${formatFigure(y)} ${trouble}`, result: runs[0].result, isFlagged: trouble !== "" }];
  }, true);
  const asides = [hasSeeds ? "the mean over seeds, in a band from least to most" : "", troublesOf(all.flat(2)) ? "at a hollow dot a run broke a limit or failed" : ""];
  const cards = [card("Curves", asides.filter(Boolean).join("; "), curves)];
  if (view.lines >= 0) cards.push(heatMap(sweep, view, all, means));
  if (!hasSeeds) return cards;
  const strips = plot((runs, x, line) => {
    const shift = (0.5 * (line + 0.5)) / cells.length - 0.25;
    return runs.map((run) => {
      const note = `${describeRun(sweep, run)}: ${formatFigure(figure(run))} ${troubleOf(run)}`;
      return { x: x + shift, y: figure(run), note, result: run.result, isFlagged: run.outcome !== "done" };
    });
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
      return button("button", () => show(index, index === column ? -sign : 1), name + (index === column ? (sign > 0 ? " ↑" : " ↓") : ""));
    });
    const rows = [...runs].sort((a, b) => key(a) - key(b)).slice(0, mostRows).map(({ places, figures, outcome, broken, result }) => [
      element(outcome === "done" ? "span" : "span.failed", result ? link(outcome, reportOf(result)) : outcome, broken.length > 0 ? `: ${broken.join(", ")}` : ""),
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
function failureNotices(sweep) {
  const mostShown = 8;
  const failed = sweep.runs.filter(({ outcome }) => outcome !== "done" && outcome !== "expectation-failed");
  const lines = failed.slice(0, mostShown).map((run) => `\n${describeRun(sweep, run)}: ${troubleOf(run)}`);
  const rest = failed.length > mostShown ? `\nand ${failed.length - mostShown} more, which sweep.csv has` : "";
  return [
    ...(failed.length > 0 ? [element("div.notice.bad", element("b", `${failed.length} of ${sweep.runs.length} runs gave no figures.`), ...lines, rest)] : []),
    ...(sweep.limits ? [element("div.notice", sweep.limits)] : []),
  ];
}

/**
 * @param {Sweep} sweep
 * @param {number} metric
 * @returns {HTMLElement[]} The best setting by that figure, and how to run it.
 */
function bestSetting({ runs, verdicts }, metric) {
  const { text, run, command } = verdicts[metric];
  const result = run === null ? null : runs[run].result;
  const [headline, ...rest] = text.split("\n");
  const words = [element("p.headline", headline), element("p", rest.join(" "))];
  if (!result) return words;
  const repeat = [element("span.faint", "To repeat its ", link("stored run", reportOf(result)), " exactly:"), commandBlock(["pcclab", "run", pathBeside(result)])];
  const anew = command ? [element("div.command", element("span.faint", "To run it from the scenario and firmware as they are now:"), codeBlock(command))] : [];
  return [...words, ...anew, element("div.command", ...repeat)];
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
  const best = metrics.length > 0 ? sweep.verdicts[sweep.leading].run : null;
  /** @type {SweepView} The browser's history keeps it, for a reload and for the way back from a run's report. */
  const view = { metric: sweep.leading, across, lines, fixed: best === null ? axes.map(() => 0) : runs[best].places };
  // A wider sweep may have replaced the page since.
  const layout = JSON.stringify([axes, metrics]);
  if (history.state && history.state.layout === layout) Object.assign(view, history.state.view);
  const answer = element("section.card.answer");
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
    answer.replaceChildren(...bestSetting(sweep, view.metric));
    history.replaceState({ layout, view }, "");
  };
  if (metrics.length > 0) update({});
  main.append(metrics.length > 0 ? answer : "", ...failureNotices(sweep), controls, plots, runsTable(sweep), element("p.faint", "The same as a table: ", link("sweep.csv", "sweep.csv")));
}

drawSweep(pageData());
