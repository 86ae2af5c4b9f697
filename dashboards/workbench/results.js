// The workbench's list of results, and what was said about each run.
/* global element, button, link, formatSeconds */
/* exported resultRow, remarkNotices */
"use strict";

/**
 * @typedef {{name: string, kind: string, written?: number, outcome?: string, time_s?: number | null, error?: string}} Listed
 * @typedef {object} Remarks
 * @property {string[]} [warnings] Those of the scenario.
 * @property {string[]} [notes] These hold the compiler's warnings.
 * @property {string} [log] The start of what the firmware printed.
 * @property {string} [command] The command that started the run.
 */

/** @type {Record<string, string>} */
const outcomeNames = {
  "expectation-failed": "FAILED a limit",
  "firmware-fault": "firmware faulted",
  interrupted: "cancelled",
};

/**
 * @param {Listed} result
 * @returns {HTMLElement}
 */
function outcomeCell({ kind, outcome, time_s: time, error }) {
  if (!outcome) return element("td.text.faint", kind);
  const took = time && ["done", "expectation-failed"].includes(outcome) ? `, ${formatSeconds(time)}` : "";
  return Object.assign(element(outcome === "done" ? "td.text.good" : "td.text.failed", (outcomeNames[outcome] || outcome) + took), { title: error || "" });
}

/**
 * @param {Listed} result
 * @param {string | null} color Its colour in the charts, if it is ticked.
 * @param {{tick: (isTicked: boolean) => void, cancel: () => void}} actions
 * @returns {HTMLElement}
 */
function resultRow(result, color, { tick, cancel }) {
  const { name, kind, written } = result;
  const box = Object.assign(document.createElement("input"), { type: "checkbox", autocomplete: "off", checked: color !== null });
  box.style.visibility = ["run", "running", "failed"].includes(kind) ? "" : "hidden";
  box.style.accentColor = color || "";
  box.addEventListener("change", () => tick(box.checked));
  const last = element("td");
  if (kind === "running") {
    last.appendChild(element("progress")).dataset.run = name;
    last.append(button("button", cancel, "Cancel"));
  } else if (kind !== "failed") {
    last.append(Object.assign(link("report", `results/${name}/report.html`), { target: "_blank" }));
  }
  const when = written ? new Date(1000 * written).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "numeric" }) : "";
  return element("tr", element("td.text", element("label", box, " ", name)), outcomeCell(result), element("td.faint.when", when), last);
}

/**
 * @param {string} who Goes before each title.
 * @param {Remarks} remarks
 * @returns {HTMLElement[]}
 */
function remarkNotices(who, { warnings = [], notes = [], log }) {
  const compilerMark = "the compiler says:\n";
  /** @type {(spec: string, title: string, text: string, open: boolean) => HTMLElement[]} */
  const folded = (spec, title, text, open) => (text ? [Object.assign(element(spec, element("summary", who + title), element("pre", text)), { open })] : []);
  const compiler = notes.filter((note) => note.startsWith(compilerMark)).map((note) => note.slice(compilerMark.length));
  return [
    ...warnings.map((text) => element("div.notice", `${who}Warning: ${text}`)),
    ...folded("details.notice.compiler", "The compiler's warnings", compiler.join("\n"), true),
    ...folded("details.notice.plain.printed", "What the firmware printed", log || "", true),
    ...folded("details.notice.plain", "Notes", notes.filter((note) => !note.startsWith(compilerMark)).join("\n"), false),
  ];
}
