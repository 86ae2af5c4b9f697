// The page of `pcclab validate`: each check's claims, with its plots.
/* global element, table, card, pageData, drawChart, overlay, logAxis, formatTime, formatBytes, formatNumber */
"use strict";

/**
 * @typedef {{check: string, claim: string, reference: string, ours: string, band: string, verdict: string, note: string}} Claim
 * @typedef {{name: string, points: number[][]}} Curve
 * @typedef {{check: string, title: string, unit: string, axis: "microseconds" | "bytes" | "count", curves: Curve[]}} Plot
 */

/**
 * @param {HTMLElement} parent
 * @param {Plot} plot
 * @returns {Dygraph[]}
 */
function drawPlot(parent, { title, unit, axis, curves }) {
  const formatX = { microseconds: formatTime, bytes: formatBytes, count: formatNumber }[axis];
  const rows = overlay(curves.map(({ points }) => points), 1);
  if (rows.length === 0) return [];
  const options = axis === "microseconds" ? { connectSeparatedPoints: true } : logAxis(rows, formatX);
  return [drawChart(parent, { caption: `${title} (${unit})`, names: curves.map(({ name }) => name), rows, formatX, options })];
}

/** @param {{passed: boolean, claims: Claim[], plots: Plot[]}} validation */
function drawValidation({ passed, claims, plots }) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  document.title = "pcclab validation";
  main.append(element("h1", `Validation ${passed ? "passed" : "failed"}`), element("p.faint", "pcclab beside ns-3, the fluid models and the Barre paper"));

  const graphs = [...new Set(claims.map(({ check }) => check))].flatMap((name) => {
    const rows = claims.filter(({ check }) => check === name).map(({ claim, reference, ours, band, verdict, note }) => [claim, reference, ours, band, verdict, note]);
    const verdicts = table([["Claim", "Reference", "Ours", "Band", "Verdict", ""], ...rows], 6);
    verdicts.classList.add("prose");
    const charts = element("div.columns");
    main.append(card(name, "", verdicts, charts));
    return plots.filter(({ check }) => check === name).flatMap((plot) => drawPlot(charts, plot));
  });
  for (const graph of graphs) graph.resize();
}

drawValidation(pageData());
