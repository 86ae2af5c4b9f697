// The panel that explains a job, a flow or a link, from the causes that the result has.
/* global element, button, commandBlock, swatch, formatSeconds, formatTime, formatNumber, jobsOf */
/* exported causeKind, showExplanation, explainCommand, jobCauses, explainJob, explainFlow, explainLink, flowOf, linkEnds, frameStart */
"use strict";

/** @type {Record<string, {name: string, color: string}>} */
const causeKinds = {
  "rate-limit": { name: "rate limits", color: "#8b5cf6" },
  contention: { name: "contention", color: "#e8710a" },
  pause: { name: "pauses", color: "#e5484d" },
  loss: { name: "losses", color: "#d6409f" },
  "late-rank": { name: "late ranks", color: "#b8960c" },
  compute: { name: "compute", color: "#2f7ed8" },
  latency: { name: "latency", color: "#0fa3b1" },
  queueing: { name: "queueing", color: "#8a94a6" },
};

/** @type {(kind: string) => {name: string, color: string}} A later release may know more kinds. */
const causeKind = (kind) => causeKinds[kind] || { name: kind, color: "#a9643b" };

/** Whether the last press outside the panel was where the panel would cover it. */
let isPressOnRight = false;
document.addEventListener("pointerdown", ({ clientX, target }) => {
  if (!(target instanceof Element && target.closest(".explanation"))) isPressOnRight = clientX > Math.max(innerWidth / 2, innerWidth - 480);
}, true);

/** Closes the panel, and unmarks what it explained. */
function closeExplanation() {
  for (const open of Array.from(document.querySelectorAll(".explanation"))) open.remove();
  for (const marked of Array.from(document.querySelectorAll(".explained"))) marked.classList.remove("explained");
}

/**
 * Opens the panel over the page, in place of any that is open. The page stays usable, so that the next click can follow.
 * @param {Traced} run
 * @param {string} title
 * @param {...Node} parts
 */
function showExplanation(run, title, ...parts) {
  const opener = /** @type {HTMLElement | null} */ (document.activeElement);
  closeExplanation();
  const close = () => {
    closeExplanation();
    if (opener) opener.focus({ preventScroll: true });
  };
  const heading = element("h3", title, " ", element("span.faint", run.label));
  const panel = element("section.explanation", element("header", heading, button("button.close", close, "Close")), ...parts);
  panel.setAttribute("role", "dialog");
  panel.setAttribute("aria-label", title);
  panel.classList.toggle("left", isPressOnRight);
  panel.tabIndex = -1;
  panel.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  document.body.append(panel);
  panel.focus({ preventScroll: true });
}

/**
 * @param {Traced} run
 * @param {{job?: string, flow?: string, at?: number}} about The time is in microseconds.
 * @returns {HTMLElement}
 */
function explainCommand({ folder, summary }, { job, flow, at }) {
  // A name that starts with a dash would be taken for an option.
  const jobWords = job === undefined ? [] : job.startsWith("-") ? [`--job=${job}`] : ["--job", job];
  const words = [...jobWords, ...(flow ? ["--flow", flow] : []), ...(at === undefined ? [] : ["--at", `${Number(at.toFixed(3))}us`])];
  return element("div.command", element("span.faint", summary ? "For more, run:" : "When the run has ended:"), commandBlock(["pcclab", "explain", folder, ...words]));
}

/** @type {(run: Traced) => HTMLElement} */
const noCauses = ({ summary }) => element("p", summary ? "This result has no causes stored in it." : "The causes are found when the run ends.");

/**
 * @param {Cause[]} causes
 * @returns {HTMLElement}
 */
function causeList(causes) {
  const whole = causes.reduce((sum, { time_s: time }) => sum + Math.max(0, Number(time)), 0);
  const items = causes.map(({ kind, time_s: time, text, job, places = [] }) => {
    const { name, color } = causeKind(kind);
    const amount = time === null ? "" : formatSeconds(time) + (causes.length > 1 && whole > 0 ? `, ${Math.round((100 * time) / whole)}%` : "");
    const heading = element("div.cause", swatch(color), element("b", job === undefined ? name : `${job}: ${name}`), element("span", amount));
    const rows = places.map(({ where, time_s: part }) => element("div.place", element("span", where), element("span", formatSeconds(part))));
    return element("li", heading, element("p", text), ...rows);
  });
  return element("ol.causes", ...items);
}

/**
 * @param {Traced} run
 * @param {string} name
 * @returns {HTMLElement[]} What the job took, and why.
 */
function jobCauses(run, name) {
  const job = jobsOf(run).find((one) => one.name === name);
  if (!job) return [noCauses(run)];
  const { time_s: time, bound_s: bound, bound_by: boundBy, causes } = job;
  const took = job.e2e_ms ? `On average, a request of ${name} spent its time so.` : time === null ? `${name} did not finish.` : `${name} took ${formatSeconds(time)}.`;
  const excess = time !== null && time > Number(bound) ? `, which leaves ${formatSeconds(time - Number(bound))} to explain` : "";
  const lead = element("p", took, bound ? ` Its bound is ${formatSeconds(bound)}${boundBy ? ` (${boundBy})` : ""}${excess}.` : "");
  return [lead, !causes ? noCauses(run) : causes.length > 0 ? causeList(causes) : element("p", "Nothing was found that held it up.")];
}

/**
 * @param {Traced} run
 * @param {string} heading
 * @param {(flow: FlowExplanation) => boolean} isListed
 * @returns {HTMLElement[]} Buttons that lead to some of the plotted flows.
 */
function flowButtons(run, heading, isListed) {
  const flows = (run.series.explanations ? run.series.explanations.flows : []).filter(isListed);
  const buttons = flows.map(({ name }) => button("button.link", () => explainFlow(run, name), name));
  return flows.length > 0 ? [element("h4", heading), element("p.chips", ...buttons)] : [];
}

/**
 * @param {Traced} run
 * @param {string} name
 */
function explainJob(run, name) {
  const flows = flowButtons(run, "Its plotted flows", ({ job }) => job === name);
  showExplanation(run, `Job ${name}`, ...jobCauses(run, name), ...flows, explainCommand(run, { job: name }));
}

/**
 * @param {Series} series
 * @param {string} name The name of a line in the panels of flows.
 * @returns {Partial<FlowExplanation>} Without an explanation, only what the name says.
 */
function flowOf({ explanations }, name) {
  const named = /^([^]*) (\d+)→(\d+)(?: #\d+)?$/.exec(name);
  const known = explanations && explanations.flows.find((flow) => flow.name === name);
  return known || (named ? { job: named[1], src: Number(named[2]), dst: Number(named[3]) } : {});
}

/**
 * @param {Traced} run
 * @param {string} name
 * @param {number} [at] In microseconds.
 */
function explainFlow(run, name, at) {
  const { series } = run;
  const { job, src, dst, path, causes } = flowOf(series, name);
  const parts = [];
  const sample = at === undefined ? -1 : series.time_us.findIndex((time) => time >= at);
  const readings = [["flow_rate", "its firmware allowed"], ["flow_goodput", "it delivered"]].flatMap(([panel, words]) => {
    const line = series.panels.filter(({ id }) => id === panel).flatMap(({ lines }) => lines).find((one) => one.name === name);
    const value = line && line.values[sample];
    return typeof value === "number" ? [`${words} ${formatNumber(value)} Gb/s`] : [];
  });
  if (readings.length > 0) parts.push(element("p", `At ${formatTime(Number(at))} ${readings.join(", and ")}.`));
  parts.push(!causes ? noCauses(run) : causes.length > 0 ? causeList(causes) : element("p", "Nothing was found that held this flow up."));
  if (path && path.length > 0) {
    const hops = path.map((port) => {
      const link = series.explanations && series.explanations.links.find((one) => one.name === port);
      return element("li", link ? button("button.link", () => explainLink(run, link.index), port) : port);
    });
    parts.push(element("h4", "Its path"), element("ol.path", ...hops));
  }
  if (job !== undefined) parts.push(element("p", button("button.link", () => explainJob(run, job), `Explain its job, ${job}`)));
  showExplanation(run, `Flow ${name}`, ...parts, explainCommand(run, { job, flow: src === undefined ? undefined : `${src}:${dst}`, at }));
}

/**
 * @param {FabricMap} map
 * @param {number} index
 * @returns {string} The ends of one direction of a link.
 */
function linkEnds({ hosts, ids, links }, index) {
  const ends = links[Math.floor(index / 2)].map((node) => `${node < hosts ? "host" : "switch"} ${ids[node]}`);
  return `${ends[index % 2]} → ${ends[1 - (index % 2)]}`;
}

/** @type {(map: FabricMap, frame: number) => number} In microseconds. */
const frameStart = ({ frames }, frame) => (frame > 0 ? frames[frame - 1].time_us : 0);

/**
 * @param {FabricMap} map
 * @param {number} index
 * @param {number} [frame]
 * @returns {string} The link's load and pauses over the run, and in that frame.
 */
function linkHistory(map, index, frame) {
  const { frames } = map;
  const end = frames[frames.length - 1].time_us;
  /** @type {(key: "load" | "paused") => number} */
  const mean = (key) => frames.reduce((sum, one, i) => sum + (one[key][index] || 0) * (one.time_us - frameStart(map, i)), 0) / (end || 1);
  /** @type {(percent: number) => string} */
  const pauses = (percent) => (percent > 0 ? `it was paused ${Number(percent.toPrecision(2))}% of the time` : "the map shows no pause");
  const most = Math.max(...frames.map(({ load }) => load[index]));
  const whole = `Over the run its load was ${Math.round(mean("load"))}%, and at most ${most}%; ${pauses(mean("paused"))}.`;
  if (frame === undefined) return whole;
  const { time_us: until, load, paused } = frames[frame];
  return `From ${formatTime(frameStart(map, frame))} to ${formatTime(until)} its load was ${load[index]}%; ${pauses(paused[index])}. ${whole}`;
}

/**
 * @param {Traced} run
 * @param {number} index Of one direction of the link, as in a frame.
 * @param {number} [frame] The one that the map shows.
 */
function explainLink(run, index, frame) {
  const { fabric: map, explanations } = run.series;
  const link = explanations && explanations.links.find((one) => one.index === index);
  const why = link ? causeList(link.causes) : explanations ? element("p", "This link cost no job any time.") : noCauses(run);
  const flows = link ? flowButtons(run, "Plotted flows that cross it", ({ path }) => path.includes(link.name)) : [];
  const at = map && frame !== undefined ? (frameStart(map, frame) + map.frames[frame].time_us) / 2 : undefined;
  const command = explainCommand(run, { job: link && link.causes.length > 0 ? link.causes[0].job : undefined, at });
  const name = link ? link.name : map ? linkEnds(map, index) : "";
  showExplanation(run, `Link ${name}`, why, ...(map ? [element("p", linkHistory(map, index, frame))] : []), ...flows, command);
}
