// Plots of a few points, each of which may lead to a run: curves with bands, strips and fronts. They are SVG.
/* global element, link, swatch, formatNumber */
/* exported drawPoints, formatFigure, meanOf, reportOf */
"use strict";

/**
 * @typedef {{x: number, y: number, low?: number, high?: number, note: string, result?: string | null, label?: string, isFlagged?: boolean}} Mark
 * A flagged mark is hollow.
 * @typedef {object} MarkGroup
 * @property {string} name
 * @property {string} color
 * @property {Mark[]} marks
 * @property {boolean} [joined] By a line, with a band from `low` to `high`.
 * @property {number} [radius]
 * @typedef {object} PointsSpec
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {{at: number, text: string}[]} [xTicks] By default, round numbers.
 * @property {boolean} [logY]
 * @property {MarkGroup[]} groups
 */

/** @type {(values: number[]) => number} */
const meanOf = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** @type {(result: string) => string} */
const reportOf = (result) => `${result}/report.html`;

/**
 * @param {number} value
 * @returns {string}
 */
function formatFigure(value) {
  if (Math.abs(value) >= 1e9) return `${formatNumber(value / 1e9)}G`;
  return Math.abs(value) >= 1e6 ? `${formatNumber(value / 1e6)}M` : formatNumber(value);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * An axis that holds the values, from pixel `from` to `to`.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 * @param {boolean} isLog
 * @returns {{place: (value: number) => number, ticks: {at: number, text: string}[]}}
 */
function fitAxis(values, from, to, isLog) {
  /** @type {(value: number) => number} */
  const scaled = (value) => (isLog ? Math.log10(value) : value);
  const [least, most] = [Math.min, Math.max].map((pick) => scaled(values.reduce((a, b) => pick(a, b))));
  // An axis is never so short that its labels would read alike.
  const pad = Math.max((most - least) * 0.07, isLog ? 0 : Math.abs(most) * 0.005 - (most - least) / 2) || 1;
  const [low, high] = [least - pad, most + pad];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = isLog ? 1 : power * Number([1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 6));
  const steps = Array.from({ length: Math.floor(high / step) - Math.floor(low / step) + 1 }, (_, i) => (Math.floor(low / step) + i) * step);
  const round = isLog ? steps.flatMap((decade) => (high - low > 3 ? [1] : [1, 2, 5]).map((factor) => factor * 10 ** decade)) : steps;
  return {
    place: (value) => from + ((scaled(value) - low) / (high - low)) * (to - from),
    ticks: round.filter((at) => scaled(at) >= low && scaled(at) <= high).map((at) => ({ at, text: formatFigure(at) })),
  };
}

/**
 * Each goes above its mark, or as much higher as it must to clear the earlier ones.
 * @param {Mark[]} marks
 * @param {(x: number) => number} placeX
 * @param {(y: number) => number} placeY
 * @returns {SVGElement[]}
 */
function drawLabels(marks, placeX, placeY) {
  /** @type {{x: number, y: number, half: number}[]} */
  const taken = [];
  return marks.flatMap((mark) => {
    if (!mark.label) return [];
    const own = { x: placeX(mark.x), y: placeY(mark.y) - 9, half: 3 * mark.label.length };
    while (taken.some(({ x, y, half }) => Math.abs(x - own.x) < half + own.half && Math.abs(y - own.y) < 12)) own.y -= 6;
    taken.push(own);
    return [
      shape("line", { x1: own.x, x2: own.x, y1: own.y + 2, y2: placeY(mark.y) - 5, stroke: "#8b95a5" }),
      shape("text", { x: own.x, y: own.y, "text-anchor": "middle" }, mark.label),
    ];
  });
}

/**
 * @param {MarkGroup} group
 * @param {(x: number) => number} placeX
 * @param {(y: number) => number} placeY
 * @returns {SVGElement[]}
 */
function drawGroup({ color, marks, joined, radius = 3.5 }, placeX, placeY) {
  /** @type {(key: "y" | "low" | "high") => string[]} */
  const path = (key) => marks.map((mark) => `${placeX(mark.x)},${placeY(mark[key] === undefined ? mark.y : Number(mark[key]))}`);
  const dots = marks.map(({ x, y, note, result, isFlagged }) => {
    const paint = isFlagged ? { class: "flagged", fill: "var(--card)", stroke: color, "stroke-width": 1.5 } : { class: "plain", fill: color, stroke: "none", "stroke-width": 0 };
    const dot = shape("circle", { cx: placeX(x), cy: placeY(y), r: radius, ...paint }, shape("title", {}, note));
    return result ? shape("a", { href: String(link("", reportOf(result)).getAttribute("href")) }, dot) : dot;
  });
  if (!joined) return [...dots, ...drawLabels(marks, placeX, placeY)];
  return [
    shape("polygon", { points: [...path("low"), ...path("high").reverse()].join(" "), fill: color, opacity: 0.16, "pointer-events": "none" }),
    shape("polyline", { points: path("y").join(" "), fill: "none", stroke: color, "stroke-width": 1.8 }),
    ...dots,
  ];
}

/**
 * @param {PointsSpec} spec
 * @returns {HTMLElement}
 */
function drawPoints({ xTitle, yTitle, xTicks, logY, groups }) {
  const [width, height, bottom] = [Math.max(300, Math.min(620, innerWidth - 50)), 290, 42];
  const marks = groups.flatMap((group) => group.marks);
  if (marks.length === 0) return element("div.empty", "No run has this figure.");
  const heights = marks.flatMap(({ y, low = y, high = y }) => [low, high]);
  const y = fitAxis(heights, height - bottom, 20, Boolean(logY));
  const left = 12 + 7 * Math.max(4, ...y.ticks.map(({ text }) => text.length));
  const x = fitAxis([...marks.map((mark) => mark.x), ...(xTicks || []).map(({ at }) => at)], left, width - 8, false);

  // Labels that would run into one another are left out.
  let free = 0;
  const labels = (xTicks || x.ticks).filter(({ at, text }) => x.place(at) - 3 * text.length >= free && (free = x.place(at) + 3 * text.length + 6));
  const plot = shape(
    "svg",
    { class: "points", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yTitle} by ${xTitle}` },
    ...y.ticks.flatMap(({ at, text }) => [
      shape("line", { class: "rule", x1: left, x2: width, y1: y.place(at), y2: y.place(at) }),
      shape("text", { x: left - 6, y: y.place(at) + 4, "text-anchor": "end" }, text),
    ]),
    ...labels.map(({ at, text }) => shape("text", { x: x.place(at), y: height - bottom + 16, "text-anchor": "middle" }, text)),
    shape("text", { x: (left + width) / 2, y: height - 6, "text-anchor": "middle" }, xTitle),
    shape("text", { x: 0, y: 10 }, yTitle)
  );
  for (const group of groups) for (const part of drawGroup(group, x.place, y.place)) plot.append(part);
  const keys = groups.filter((group) => group.name && group.marks.length > 0).map(({ name, color }) => element("span", swatch(color), name));
  return element("figure", plot, element("div.legend", ...keys));
}
