// Line charts, on dygraphs. The legend is our own, because dygraphs' takes names as HTML.
/* global Dygraph, element */
/* exported drawChart, linkZoom, overlay, logAxis, formatTime, formatBytes, formatNumber, colorOf, shade */
"use strict";

/**
 * @typedef {object} ChartSpec
 * @property {string} caption
 * @property {string[]} names One for each line.
 * @property {{color: string, dashes: number[] | null}[]} [strokes] The same; by default solid, in the palette's colours.
 * @property {(number | null)[][]} rows Each is x, then a value for each line.
 * @property {(x: number) => string} formatX
 * @property {object} [options] More of dygraphs' options.
 */

// Told apart on both a light and a dark ground.
const palette = ["#2f7ed8", "#e8710a", "#1e9e6a", "#d6409f", "#8b5cf6", "#b8960c", "#0fa3b1", "#e5484d"];

/** @type {(index: number) => string} */
const colorOf = (index) => palette[index % palette.length];

/**
 * A colour for a share from 0 to 1, from blue through green to yellow, which grows lighter all the way.
 * @param {number} share
 * @returns {string}
 */
const shade = (share) => `oklch(${0.48 + 0.39 * share} 0.15 ${275 - 180 * share})`;

/**
 * @param {number} value
 * @returns {string}
 */
function formatNumber(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 4 });
}

/**
 * @param {number} value
 * @param {string[]} units Each a thousand times the last.
 * @param {number} digits
 * @returns {string}
 */
function formatScaled(value, units, digits) {
  const step = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(Math.abs(value)) / 3)));
  return value === 0 ? "0" : `${Number((value / 1000 ** step).toPrecision(digits))}\u00a0${units[step]}`;
}

/** @type {(microseconds: number) => string} */
const formatTime = (microseconds) => formatScaled(microseconds, ["µs", "ms", "s"], 6);

/** @type {(bytes: number) => string} */
const formatBytes = (bytes) => formatScaled(bytes, ["B", "KB", "MB", "GB"], 3);

/**
 * Lays curves that have their own x values over one another.
 * @param {(number | null)[][][]} curves For each, points of x and `width` values.
 * @param {number} width
 * @returns {(number | null)[][]}
 */
function overlay(curves, width) {
  const blank = new Array(width).fill(null);
  return curves
    .flatMap((points, index) => points.map(([x, ...values]) => [x, ...curves.flatMap((_, other) => (other === index ? values : blank))]))
    .sort((a, b) => Number(a[0]) - Number(b[0]));
}

/**
 * dygraphs' options for a few points on a logarithmic x axis.
 * @param {(number | null)[][]} rows
 * @param {(x: number) => string} formatX
 * @returns {object}
 */
function logAxis(rows, formatX) {
  return {
    connectSeparatedPoints: true,
    drawPoints: true,
    pointSize: 3,
    axes: { x: { logscale: true, axisLabelFormatter: formatX, pixelsPerLabel: 80, axisLabelWidth: 70 } },
    dateWindow: [Number(rows[0][0]) / 1.5, Number(rows[rows.length - 1][0]) * 1.5],
  };
}

/**
 * Adds a figure to `parent`, which must be in the page already, since a chart takes its size from there.
 * Pointing shows each line's value in the legend, and a click on a name hides that line.
 * @param {HTMLElement} parent
 * @param {ChartSpec} spec
 * @returns {Dygraph}
 */
function drawChart(parent, spec) {
  const plot = element("div.plot");
  const position = element("b");
  const readings = spec.names.map(() => element("b"));
  const legend = element("div.legend", position);
  parent.append(element("figure", element("figcaption", spec.caption), plot, legend));

  /** @param {(number | null)[]} row Empty when the pointer has left. */
  const show = ([x, ...values]) => {
    position.textContent = typeof x === "number" ? spec.formatX(x) : "";
    readings.forEach((reading, i) => {
      const value = values[i];
      reading.textContent = typeof value === "number" ? ` ${formatNumber(value)}` : "";
    });
  };
  const strokes = spec.strokes || spec.names.map((_, i) => ({ color: colorOf(i), dashes: null }));
  const rule = getComputedStyle(document.body).getPropertyValue("--rule");
  const graph = new Dygraph(plot, spec.rows, {
    labels: ["x", ...spec.names.map((_, i) => `line${i}`)],
    series: Object.fromEntries(strokes.map(({ color, dashes }, i) => [`line${i}`, { color, strokePattern: dashes }])),
    legend: "never",
    includeZero: true,
    strokeWidth: spec.names.length > palette.length ? 1 : 1.5,
    gridLineColor: rule,
    axisLineColor: rule,
    rightGap: 16,
    axes: {
      x: { axisLabelFormatter: spec.formatX, pixelsPerLabel: 80, axisLabelWidth: 70 },
      y: { axisLabelFormatter: formatNumber, axisLabelWidth: 50 },
    },
    highlightCallback: (/** @type {unknown} */ _event, /** @type {number} */ x) => show(spec.rows.find((row) => row[0] === x) || []),
    unhighlightCallback: () => show([]),
    ...spec.options,
  });

  spec.names.forEach((name, i) => {
    const swatch = element("i");
    const { color, dashes } = strokes[i];
    swatch.style.background = dashes ? `repeating-linear-gradient(90deg, ${color} 0 ${dashes[0]}px, transparent 0 ${dashes[0] + dashes[1]}px)` : color;
    const button = element("button", swatch, name, readings[i]);
    button.setAttribute("aria-pressed", "true");
    button.addEventListener("click", () => {
      const visible = button.getAttribute("aria-pressed") !== "true";
      button.setAttribute("aria-pressed", String(visible));
      graph.setVisibility(i, visible);
    });
    legend.append(button);
  });
  return graph;
}

/**
 * Makes the charts zoom and pan as one.
 * @param {Dygraph[]} graphs
 * @param {number[]} whole The x range of all of them together.
 * @returns {() => void} Zooms out again.
 */
function linkZoom(graphs, whole) {
  let spreading = false;
  /** @param {number[]} range */
  const spread = (range) => {
    spreading = true;
    for (const graph of graphs) graph.updateOptions({ dateWindow: range });
    spreading = false;
  };
  /** @param {Dygraph} graph A double click leaves it with no window of its own. */
  const drawCallback = (graph) => {
    if (!spreading) spread(graph.isZoomed("x") ? graph.xAxisRange() : whole);
  };
  for (const graph of graphs) graph.updateOptions({ drawCallback }, true);
  return () => spread(whole);
}
