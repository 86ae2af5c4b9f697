// The page of a tuning: how the search went, whether its winner holds, what mattered, and how to apply it.
/* uses points.js */
/* global element, table, card, link, codeBlock, startPage, pageData, colorOf, drawPoints, formatFigure */
"use strict";

/**
 * @typedef {{set: Record<string, unknown>, values: number[] | null, within_limits: boolean, broken_limits?: string[], result: string | null}} TuneCandidate
 * @typedef {{name: string, seeds: (TuneCandidate & {seed: number})[]}} Contender
 * @typedef {object} TuningData
 * @property {string} name
 * @property {string} method
 * @property {string} verdict
 * @property {string} reasons A line for each.
 * @property {{metric: string, maximize: boolean}[]} objectives
 * @property {TuneCandidate[]} candidates
 * @property {number | null} best
 * @property {number[]} front
 * @property {Contender[]} unseen
 * @property {{key: string, effects: number[] | null, verdict: string}[]} importance
 * @property {{title: string, rows: string[][]}[]} tables
 * @property {string | null} command
 * @property {Record<string, string> | null} files
 * @property {string[] | null} caveats
 */

/** @type {Record<string, string>} */
const methodNames = { cmaes: "CMA-ES", nsga2: "NSGA-II", random: "random search" };
const mutedColor = "#8b95a5";

/**
 * Every candidate that has figures, with the start and the winner picked out.
 * @param {TuningData} tuning
 * @param {(values: number[], index: number) => number[]} place Its x and y.
 * @param {string} lineName
 * @param {number[]} line The candidates to join.
 * @returns {MarkGroup[]}
 */
function candidateGroups({ candidates, best }, place, lineName, line) {
  /** @type {(indexes: number[]) => Mark[]} */
  const marks = (indexes) =>
    indexes.flatMap((index) => {
      const { values, set, result, broken_limits: broken = [] } = candidates[index];
      if (!values) return [];
      const [x, y] = place(values, index);
      const settings = Object.entries(set).map(([key, value]) => `\n${key}=${value}`);
      const limits = broken.map((limit) => `\nbroke ${limit}`);
      return [{ x, y, result, note: `candidate ${index}: ${values.map(formatFigure).join(", ")}${[...limits, ...settings].join("")}` }];
    });
  const all = [...candidates.keys()];
  return [
    { name: "outside the limits", color: mutedColor, radius: 2, marks: marks(all.filter((index) => !candidates[index].within_limits)) },
    { name: "within them", color: colorOf(0), radius: 2.5, marks: marks(all.filter((index) => candidates[index].within_limits)) },
    { name: lineName, color: colorOf(2), radius: 3, joined: true, marks: marks(line) },
    { name: "start", color: colorOf(3), radius: 5.5, marks: marks([0]) },
    { name: "best", color: colorOf(1), radius: 5.5, marks: marks(best === null ? [] : [best]) },
  ];
}

/**
 * @param {TuningData} tuning
 * @param {number} objective
 * @returns {HTMLElement}
 */
function progressPlot(tuning, objective) {
  const { metric, maximize } = tuning.objectives[objective];
  let record = Infinity;
  const leaders = [...tuning.candidates.keys()].filter((index) => {
    const { values, within_limits: isWithin } = tuning.candidates[index];
    const cost = values && isWithin ? values[objective] * (maximize ? -1 : 1) : Infinity;
    const leads = cost < record;
    record = Math.min(record, cost);
    return leads;
  });
  const groups = candidateGroups(tuning, (values, index) => [index, values[objective]], "best so far", leaders);
  const heights = groups.flatMap(({ marks }) => marks.map(({ y }) => y));
  const logY = Math.min(...heights) > 0 && Math.max(...heights) > 5 * Math.min(...heights);
  return card("The search", `${maximize ? "higher" : "lower"} is better; click a dot for its report`, drawPoints({ xTitle: "candidate", yTitle: metric, logY, groups }));
}

/**
 * @param {TuningData} tuning
 * @returns {HTMLElement[]} The first objective against each of the others.
 */
function frontPlots(tuning) {
  const [first, ...others] = tuning.objectives;
  return others.map(({ metric }, k) => {
    const groups = candidateGroups(tuning, (values) => [values[0], values[k + 1]], "front", tuning.front);
    groups[2].joined = others.length === 1;
    return card("Trade-off", "", drawPoints({ xTitle: first.metric, yTitle: metric, groups }));
  });
}

/**
 * @param {TuningData} tuning
 * @returns {HTMLElement[]}
 */
function unseenPlots({ unseen, objectives }) {
  return (unseen.length > 0 ? objectives : []).map(({ metric }, k) => {
    const groups = unseen.map(({ seeds }, at) => ({
      name: "",
      color: colorOf([3, 1][at] || at + 2),
      marks: seeds.flatMap(({ seed, values, result }, i) =>
        values ? [{ x: at + (0.3 * (i + 0.5)) / seeds.length - 0.15, y: values[k], result, note: `seed ${seed}: ${formatFigure(values[k])}` }] : []
      ),
    }));
    return card("On unseen seeds", "a dot for each", drawPoints({ xTitle: "", yTitle: metric, xTicks: unseen.map(({ name }, at) => ({ at, text: name })), groups }));
  });
}

/**
 * @param {TuningData} tuning
 * @returns {HTMLElement[]}
 */
function importanceBars({ importance, objectives }) {
  if (importance.length === 0) return [];
  const longest = Math.max(0.01, ...importance.flatMap(({ effects }) => (effects || []).map(Math.abs)));
  /** @type {(effect: number, verdict: string) => HTMLElement} */
  const bar = (effect, verdict) => {
    const made = element("span.bar");
    Object.assign(made.style, { width: `${(Math.min(140, innerWidth / 8) * Math.abs(effect)) / longest}px`, background: verdict === "matters" || verdict === "hurts" ? colorOf(effect > 0 ? 0 : 7) : mutedColor });
    return element("span", made, `${Number((100 * effect).toFixed(1))}%${verdict === "keeps-limits" ? ", and a limit breaks" : ""}`);
  };
  const rows = importance.map(({ key, effects, verdict }) => [key, ...objectives.map((_, k) => (effects ? bar(effects[k], verdict) : "a run fails"))]);
  const aside = "how much worse the winner is with one change taken back; grey is within the noise";
  return [card("What mattered", aside, table([["", ...objectives.map(({ metric }) => metric)], ...rows], 1 + objectives.length))];
}

/** @param {TuningData} tuning */
function drawTuning(tuning) {
  const { name, method, verdict, objectives, tables, command, files, caveats } = tuning;
  const goals = objectives.map(({ metric, maximize }) => `${maximize ? "high" : "low"} ${metric}`);
  const main = startPage(name, `pcclab tuning by ${methodNames[method]}, for ${goals.join(" and ")}`);
  const isWide = (/** @type {{rows: string[][]}} */ { rows }) => rows[0][0] === "key";
  const tableCard = (/** @type {{title: string, rows: string[][]}} */ one) => card(one.title, "", element("div.scrolls", table(one.rows, isWide(one) ? 2 : 1)));
  const reasons = tuning.reasons.split("\n").filter(Boolean).map((text) => element("p", text));
  const winner = command ? element("div.command", element("span.faint", "To run the best setting:"), codeBlock(command)) : "";
  main.append(
    element("section.card.answer", element("p.headline", verdict), ...reasons, winner),
    element("div.columns.pairs", ...frontPlots(tuning), ...objectives.map((_, k) => progressPlot(tuning, k)), ...unseenPlots(tuning), ...importanceBars(tuning)),
    element("div.fitted", ...tables.filter((one) => !isWide(one)).map(tableCard)),
    ...tables.filter(isWide).map(tableCard)
  );
  if (!command || !files) return;
  main.append(
    element("h2", "To apply it"),
    ...(caveats || []).map((text) => element("div.notice", text)),
    element("div.columns.pairs", ...Object.entries(files).reverse().map(([file, text]) => card(file, "", codeBlock(text)))),
    element("p.faint", "Every candidate: ", link("tune.csv", "tune.csv"))
  );
}

drawTuning(pageData());
