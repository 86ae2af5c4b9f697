// Line charts, on dygraphs. The legend is our own, because dygraphs' takes names as HTML.
/* global Dygraph, element, button */
/* exported drawChart, linkZoom, overlay, logAxis, formatTime, formatSeconds, formatBytes, formatNumber */
/* exported colorOf, dashPatterns, shade, shadeLegend, swatch */
"use strict";

/**
 * @typedef {{color: string, dashes: number[] | null}} Stroke
 * @typedef {object} ChartSpec
 * @property {string} caption
 * @property {string[]} names One for each line.
 * @property {Stroke[]} [strokes] The same; by default no two are alike.
 * @property {(number | null)[][]} rows Each is x, then a value for each line.
 * @property {(x: number) => string} formatX
 * @property {Record<string, unknown>} [options] More of dygraphs' options.
 * @property {(line: number, x?: number) => void} [explain] Is called when a line is clicked.
 * @property {Set<string>} [hidden] The names of the lines that are hidden, which the chart keeps up to date.
 */

// These can be seen on both a light and a dark ground. The first eight differ most.
const palette = [
  ...["#2f7ed8", "#e8710a", "#1e9e6a", "#d6409f", "#8b5cf6", "#b8960c", "#0fa3b1", "#e5484d"],
  ...["#7a8699", "#7cb518", "#a9643b", "#f08fb8", "#5a5fe0", "#5cc8a8", "#b03060", "#6db7f2"],
  ...["#f2a65a", "#4d7c0f", "#c084fc", "#25788a", "#d4c21f", "#a23bb8", "#b59a86", "#ff8370"],
];
const dashPatterns = [null, [7, 3], [2, 3], [14, 4]];

/** @type {(index: number) => string} */
const colorOf = (index) => palette[index % palette.length];

/**
 * @param {string} color
 * @param {number[] | null} [dashes]
 * @returns {HTMLElement} A sample of a line, for a legend.
 */
function swatch(color, dashes = null) {
  const made = element("i");
  made.style.background = dashes ? `repeating-linear-gradient(90deg, ${color} 0 ${dashes[0]}px, transparent 0 ${dashes[0] + dashes[1]}px)` : color;
  return made;
}

/**
 * A colour for a share from 0 to 1, from blue through green to yellow, which grows lighter all the way.
 * @param {number} share
 * @returns {string}
 */
const shade = (share) => `oklch(${0.48 + 0.39 * share} 0.15 ${275 - 180 * share})`;

/**
 * @param {string} low
 * @param {string} high
 * @returns {HTMLElement}
 */
function shadeLegend(low, high) {
  const ramp = element("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(shade).join()})`;
  return element("span", low, ramp, high);
}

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

/** @type {(seconds: number) => string} */
const formatSeconds = (seconds) => formatScaled(1e6 * seconds, ["µs", "ms", "s"], 4);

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
 * @returns {Record<string, unknown>}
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
 * Curves that are laid over one another have their points in different rows, so each is read at its own nearest point.
 * @param {ChartSpec} spec
 * @param {number} row
 * @returns {number[]} Each line's value, or NaN where it has none.
 */
function valuesAt({ names, rows, options = {} }, row) {
  return names.map((_, line) => {
    /** @type {(step: number) => (number | null)[] | undefined} */
    const nextKnown = (step) => {
      let at = row;
      while (options.connectSeparatedPoints && rows[at] && rows[at][line + 1] === null) at += step;
      return rows[at];
    };
    const x = Number(rows[row][0]);
    const [before, after] = [nextKnown(-1), nextKnown(1)];
    const isAfterNearer = after && (after[0] === x || (before && Number(after[0]) - x < x - Number(before[0])));
    const nearest = isAfterNearer && (!options.stepPlot || after[0] === x) ? after : before;
    const isOnCurve = nearest && (nearest[0] === x || after || options.stepPlot);
    return isOnCurve && nearest[line + 1] !== null ? Number(nearest[line + 1]) : NaN;
  });
}

/**
 * One finger scrolls the page, and two zoom the chart. By default a chart would take both.
 * @returns {object}
 */
function chartGestures() {
  const usual = Dygraph.defaultInteractionModel;
  /** @type {(name: string) => (event: TouchEvent, ...rest: unknown[]) => void} */
  const withTwoFingers = (name) => (event, ...rest) => event.touches.length > 1 && usual[name](event, ...rest);
  return { ...usual, touchstart: withTwoFingers("touchstart"), touchmove: withTwoFingers("touchmove"), touchend: withTwoFingers("touchend") };
}

/**
 * @param {ChartSpec} spec
 * @param {number} line
 * @param {Stroke} stroke
 * @param {Dygraph} graph
 * @returns {HTMLElement} The line's name, which hides and shows it, with room for its value.
 */
function legendEntry({ names, explain, hidden = new Set() }, line, { color, dashes }, graph) {
  const name = names[line];
  const toggle = button("button.name", () => {
    if (!hidden.delete(name)) hidden.add(name);
    toggle.setAttribute("aria-pressed", String(!hidden.has(name)));
    graph.setVisibility(line, !hidden.has(name));
  }, swatch(color, dashes), name);
  toggle.setAttribute("aria-pressed", String(!hidden.has(name)));
  const entry = element("span.entry", toggle);
  if (explain) entry.appendChild(button("button.why", () => explain(line), "?")).setAttribute("aria-label", `Explain ${name}`);
  entry.append(element("b"));
  entry.addEventListener("mouseenter", () => hidden.has(name) || graph.setSelection(false, `line${line}`));
  entry.addEventListener("mouseleave", () => graph.clearSelection());
  return entry;
}

/**
 * Adds a figure to `parent`, which must be in the page already, since a chart takes its size from there.
 * Pointing shows each line's value in the legend, and a click on a name hides that line.
 * @param {HTMLElement} parent
 * @param {ChartSpec} given
 * @returns {Dygraph}
 */
function drawChart(parent, given) {
  const spec = { hidden: new Set(), ...given };
  const { names, explain, hidden } = spec;
  const plot = element(explain ? "div.plot.explains" : "div.plot");
  const position = element("b.position");
  const legend = element("div.legend.lines");
  legend.style.setProperty("--entry", `${Math.max(...names.map(({ length }) => length)) * 0.85 + (explain ? 13 : 10)}ch`);
  parent.append(element("figure", element("figcaption", spec.caption, position), plot, legend));

  /** @type {number[]} */
  let values = [];
  /** @type {(row: number, nearest: string) => void} The row is -1 when the pointer has left. */
  const read = (row, nearest) => {
    values = row < 0 ? [] : valuesAt(spec, row);
    position.textContent = row < 0 ? "" : spec.formatX(Number(spec.rows[row][0]));
    Array.from(legend.children).forEach((entry, line) => {
      entry.classList.toggle("nearest", nearest === `line${line}`);
      /** @type {Element} */ (entry.lastElementChild).textContent = Number.isFinite(values[line]) ? formatNumber(values[line]) : "";
    });
  };
  let click = 0;
  /** @type {(event: MouseEvent, x: number) => void} */
  const clickCallback = ({ clientY }, x) => {
    const y = clientY - plot.getBoundingClientRect().top;
    const distances = values.map((value, line) => (Number.isFinite(value) && !hidden.has(names[line]) ? Math.abs(graph.toDomYCoord(value) - y) : Infinity));
    const least = Math.min(...distances);
    clearTimeout(click);
    // The wait lets a double click, which zooms out, call this off.
    if (explain && least < Infinity) click = setTimeout(() => explain(distances.indexOf(least), x), 300);
  };
  plot.addEventListener("dblclick", () => clearTimeout(click));

  const strokes = spec.strokes || names.map((_, i) => ({ color: colorOf(i), dashes: dashPatterns[Math.floor(i / palette.length) % dashPatterns.length] }));
  const style = getComputedStyle(document.body);
  const isCrowded = names.length > 4;
  /** @type {Dygraph} */
  const graph = new Dygraph(plot, spec.rows, {
    labels: ["x", ...names.map((_, i) => `line${i}`)],
    series: Object.fromEntries(strokes.map(({ color, dashes }, i) => [`line${i}`, { color, strokePattern: dashes }])),
    visibility: names.map((name) => !hidden.has(name)),
    legend: "never",
    includeZero: true,
    strokeWidth: isCrowded ? 1 : 1.5,
    highlightSeriesOpts: isCrowded ? { strokeWidth: 2 } : null,
    highlightSeriesBackgroundColor: style.getPropertyValue("--card"),
    animateBackgroundFade: false,
    gridLineColor: style.getPropertyValue("--rule"),
    axisLineColor: style.getPropertyValue("--rule"),
    rightGap: 16,
    axes: {
      x: { axisLabelFormatter: spec.formatX, pixelsPerLabel: 80, axisLabelWidth: 70 },
      y: { axisLabelFormatter: formatNumber, axisLabelWidth: 50 },
    },
    interactionModel: chartGestures(),
    /** @type {(event: unknown, x: number, points: unknown, row: number, nearest: string) => void} */
    highlightCallback: (_event, x, _points, _row, nearest) => read(spec.rows.findIndex((row) => row[0] === x), nearest),
    unhighlightCallback: () => read(-1, ""),
    clickCallback,
    ...spec.options,
  });
  legend.append(...strokes.map((stroke, line) => legendEntry(spec, line, stroke, graph)));
  return graph;
}

/**
 * Makes the charts zoom and pan as one.
 * @param {Dygraph[]} graphs
 * @param {number[]} whole The x range of all of them together.
 * @param {(range: number[] | null) => void} zoomed Is told of each new range, or null for the whole.
 * @returns {() => void} Zooms out again.
 */
function linkZoom(graphs, whole, zoomed) {
  let spreading = false;
  /** @param {number[]} range */
  const spread = (range) => {
    spreading = true;
    for (const graph of graphs) if (!graph.isZoomed("x") || String(graph.xAxisRange()) !== String(range)) graph.updateOptions({ dateWindow: range });
    spreading = false;
    zoomed(String(range) === String(whole) ? null : range);
  };
  /** @param {Dygraph} graph A double click leaves it with no window of its own. */
  const drawCallback = (graph) => {
    if (!spreading) spread(graph.isZoomed("x") ? graph.xAxisRange() : whole);
  };
  for (const graph of graphs) graph.updateOptions({ drawCallback }, true);
  return () => spread(whole);
}
