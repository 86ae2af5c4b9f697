// What a report says first: which run was quicker, what failed, and where each job's time went.
/* global element, card, button, counted, swatch, formatSeconds, formatNumber, jobsOf, jobNames, causeKind, explainJob, explainCommand */
/* global servingJob, judgeServing */
/* exported answerCards */
"use strict";

/** @type {Record<string, string>} */
const endings = {
  "firmware-fault": "The firmware faulted",
  stalled: "The run stalled",
  interrupted: "The run was interrupted; this is what was recorded until then.",
};

/** Runs that differ by less than this share are not ranked, since another seed could turn them round. */
const leastDifference = 0.01;
const boundColor = "var(--bound)";
const excessColor = "var(--excess)";

/** @type {(run: Run) => Expectation[]} A run that did not complete is not held to its limits. */
const brokenLimits = ({ summary }) => (summary.completed ? summary.expect || [] : []).filter(({ passed }) => !passed);

/** @type {(run: Run) => string} Without quotes, "none was quicker" would say the opposite. */
const nameOf = ({ label }) => (label === "none" ? "“none”" : label);

/** @type {(runs: Run[]) => string} */
const namesOf = (runs) => runs.map((run, i) => (i === 0 ? "" : i === runs.length - 1 ? " and " : ", ") + nameOf(run)).join("");

/** @type {(run: Run) => Job | undefined} */
const longestJob = (run) => jobsOf(run).filter(({ time_s: time }) => time !== null).sort((a, b) => Number(b.time_s) - Number(a.time_s))[0];

/** @type {(cause: Cause, amount: string) => string} */
const causeInBrief = ({ kind, where }, amount) => `${causeKind(kind).name}, ${amount}${where ? `, traced to ${where}` : ""}.`;

/**
 * @param {Run} run
 * @param {string} who
 * @returns {string[]} A headline, and then the reason.
 */
function judgeAlone(run, who) {
  const { completed, ending, sim_time_s: time, flows } = run.summary;
  const broken = brokenLimits(run).length;
  const but = broken > 0 ? `, and broke ${counted(broken, "limit")}` : "";
  const delivered = flows.goodput_gbps === null ? "" : `, at a goodput of ${formatNumber(flows.goodput_gbps)} Gb/s`;
  const headline = !completed
    ? `${who} did not finish: it stopped at ${formatSeconds(time)}.`
    : ending === "duration"
    ? `${who} reached the end of its duration, ${formatSeconds(time)}${delivered}${but}.`
    : `${who} finished in ${formatSeconds(time)}${but}.`;
  const job = longestJob(run);
  if (!job || !job.bound_s) return [headline];
  const [cause] = job.causes || [];
  const subject = jobsOf(run).length > 1 ? `The longest job, ${job.name},` : `The job ${job.name}`;
  const why = cause && cause.time_s !== null ? ` The greatest cause was ${causeInBrief(cause, `with ${formatSeconds(cause.time_s)}`)}` : "";
  return [headline, `${subject} took ${(Number(job.time_s) / job.bound_s).toFixed(2)} times its bound.${why}`];
}

/**
 * @param {Run} slow
 * @param {Run} quick
 * @returns {string} The job that lost most time in the slow run, and the cause that grew most in it.
 */
function whySlower(slow, quick) {
  const losses = jobsOf(slow).flatMap((job) => {
    const other = jobsOf(quick).find(({ name }) => name === job.name);
    return other && other.time_s !== null && Number(job.time_s) > other.time_s ? [{ job, other, lost: Number(job.time_s) - other.time_s }] : [];
  });
  // The longest job is the one that the run waited for.
  const loss = losses.find(({ job }) => job === longestJob(slow)) || losses.sort((a, b) => b.lost - a.lost)[0];
  if (!loss) return "";
  const { job, other, lost } = loss;
  /** @type {(cause: Cause) => number} */
  const growth = ({ kind, time_s: time }) => (other.causes || []).reduce((rest, one) => rest - (one.kind === kind ? Number(one.time_s) : 0), Number(time));
  const [cause] = job.causes && other.causes ? [...job.causes].sort((a, b) => growth(b) - growth(a)) : [];
  const why = cause && growth(cause) > 0 ? ` The cause that grew most was ${causeInBrief(cause, `by ${formatSeconds(growth(cause))}`)}` : "";
  return `In ${nameOf(slow)}, the job ${job.name} took ${formatSeconds(lost)} longer.${why}`;
}

/**
 * @param {Run[]} runs Of one scenario.
 * @returns {string[]} A headline, and then the reason.
 */
function judgeTogether(runs) {
  const finished = runs.filter(({ summary }) => summary.ending === "finished");
  const timed = runs.filter(({ summary }) => summary.ending === "duration" && summary.flows.goodput_gbps !== null);
  // Runs that all end by the clock take the same time, so they are ranked by what they delivered.
  const byTime = finished.length > 0;
  /** @type {(run: Run) => number} */
  const figure = ({ summary }) => (byTime ? summary.sim_time_s : Number(summary.flows.goodput_gbps));
  /** @type {(run: Run) => string} */
  const text = (run) => (byTime ? formatSeconds(figure(run)) : `${formatNumber(figure(run))} Gb/s`);
  const [best, ...others] = (byTime ? finished : timed).sort((a, b) => (figure(a) - figure(b)) * (byTime ? 1 : -1));
  if (!best) return [runs.some(({ summary }) => summary.completed) ? "No run has a time or a goodput to be ranked by." : "No run finished."];
  const left = runs.filter((run) => run !== best && !others.includes(run));
  const unranked = left.length > 0 ? `${namesOf(left)} ${byTime ? "did not finish" : "cannot be ranked"}.` : "";
  if (others.length === 0) return judgeAlone(best, nameOf(best)).map((part, i) => (i === 0 ? `${part} ${unranked}` : part));

  /** @type {(run: Run) => number} */
  const behind = (run) => Math.abs(figure(run) - figure(best)) / (Math.max(figure(run), figure(best)) || 1);
  const level = [best, ...others].filter((run) => behind(run) < leastDifference);
  const [next] = others.filter((run) => !level.includes(run));
  const won = byTime ? (others.length > 1 ? "was quickest" : "was quicker") : others.length > 1 ? "delivered most" : "delivered more";
  const lead = level.length > 1 ? `${namesOf(level)} are within 1% of one another, at ${text(best)}` : `${nameOf(best)} ${won}: ${text(best)}`;
  const change = next && figure(next) > 0 ? `, ${Math.round((100 * Math.abs(figure(next) - figure(best))) / figure(next))}% ${byTime ? "less" : "more"} than` : ", against";
  const broke = level.filter((run) => brokenLimits(run).length > 0).map((run) => ` But ${nameOf(run)} broke ${counted(brokenLimits(run).length, "limit")}.`);
  const backends = new Set(runs.map(({ summary }) => summary.backend));
  return [
    `${lead}${next ? `${change} the ${text(next)} of ${nameOf(next)}` : ""}.${broke.join("")}`,
    next && byTime ? whySlower(next, best) : "",
    unranked,
    backends.size > 1 ? `The runs are of different back ends: ${[...backends].join(", ")}.` : "",
  ];
}

/**
 * @param {Run[]} runs
 * @returns {HTMLElement}
 */
function verdict(runs) {
  /** @type {(run: Run) => string} */
  const scenarioOf = (run) => JSON.stringify([run.summary.name, jobNames([run]).sort()]);
  const groups = [...new Set(runs.map(scenarioOf))].map((scenario) => runs.filter((run) => scenarioOf(run) === scenario));
  const parts = groups.flatMap((group) => {
    const byTime = group.length > 1 ? judgeTogether(group) : judgeAlone(group[0], runs.length > 1 ? nameOf(group[0]) : "The run");
    const serves = group.every((run) => servingJob(run) && run.summary.completed);
    const [headline, ...reasons] = serves ? [...judgeServing(group), ...(jobNames(group).length > 1 ? byTime : [])] : byTime;
    const [slowest] = [...group].sort((a, b) => Number(a.summary.completed) - Number(b.summary.completed) || b.summary.sim_time_s - a.summary.sim_time_s);
    return [element("p.headline", headline), element("p", reasons.filter(Boolean).join(" ")), explainCommand(slowest, {})];
  });
  const apart = groups.length > 1 ? [element("p.faint", `These runs are of ${groups.length} scenarios, and are ranked only within each.`)] : [];
  return element("section.card.answer", ...parts, ...apart);
}

/**
 * @param {Expectation} limit
 * @returns {string}
 */
function describeBroken({ metric, min, max, value }) {
  const isLow = value === null ? max === null : min !== null && value < min;
  /** @type {(number: number | null) => string} */
  const exactly = (number) => Number(number).toLocaleString("en", { maximumSignificantDigits: 6 });
  return `${metric} ${value === null ? "has no value" : `is ${exactly(value)}`}, and must be at ${isLow ? "least" : "most"} ${exactly(isLow ? min : max)}.`;
}

/** @type {(finding: {kind: string}) => boolean} */
const isWarning = ({ kind }) => ["idle", "unmeasured", "unfinished", "overload"].includes(kind) || kind.startsWith("firmware-");

/**
 * @param {Run[]} runs
 * @returns {HTMLElement[]} What a reader must know before trusting the figures. The failures come first.
 */
function notices(runs) {
  /** @type {(run: Run) => string} */
  const who = ({ label }) => (runs.length > 1 ? `${label}: ` : "");
  const failures = runs.flatMap((run) => {
    const { completed, ending, message } = run.summary;
    if (!completed) return [element("div.notice.bad", who(run) + (endings[ending] || ending) + (message ? `: ${message}` : ""))];
    const limits = brokenLimits(run).map(describeBroken);
    return limits.length > 0 ? [element("div.notice.bad", element("b.failed", "FAILED "), who(run) + limits.join("\n"))] : [];
  });
  return [...failures, ...runs.flatMap((run) => run.summary.findings.filter(isWarning).map(({ text }) => element("div.notice", who(run) + text)))];
}

/**
 * @param {Job} job
 * @returns {{name: string, color: string, time: number}[]} Its bound, and what it took beyond that.
 */
function partsOf({ time_s: time, bound_s: bound, causes }) {
  const least = time === null ? 0 : Math.min(time, Number(bound));
  const rest = causes && causes.length > 0
    ? causes.map(({ kind, time_s: part }) => ({ ...causeKind(kind), time: Number(part) }))
    : [{ name: bound ? "beyond the bound" : "time, with no known bound", color: excessColor, time: Number(time) - least }];
  return [{ name: "bound", color: boundColor, time: least }, ...rest].filter((part) => part.time > 0);
}

/**
 * A bar for each job in each run, on one scale.
 * @param {Run[]} runs
 * @returns {HTMLElement}
 */
function jobBars(runs) {
  const all = runs.flatMap(jobsOf).map(partsOf);
  const longest = all.reduce((most, parts) => Math.max(most, parts.reduce((sum, { time }) => sum + time, 0)), 0);
  /** @type {(run: Run, job: Job) => HTMLElement} */
  const row = (run, job) => {
    const bar = element("span.stack");
    for (const { name, color, time } of partsOf(job)) {
      const part = Object.assign(bar.appendChild(element("span")), { title: `${name}: ${formatSeconds(time)}` });
      Object.assign(part.style, { width: `${(100 * time) / longest}%`, background: color });
    }
    const goodput = job.flows && job.flows.goodput_gbps;
    if (bar.childElementCount === 0 && goodput) bar.append(element("span.faint", `${formatNumber(goodput)} Gb/s`));
    const ofRequest = job.overloaded ? "overloaded" : `${formatSeconds(Number((job.e2e_ms || {}).mean) / 1000)} each`;
    const time = element("span.time", job.e2e_ms ? ofRequest : job.time_s === null ? "unfinished" : formatSeconds(job.time_s));
    return button("button.job", () => explainJob(run, job.name), element("span.label", runs.length > 1 ? run.label : job.name), bar, time);
  };
  const groups = jobNames(runs).map((name) => {
    const rows = runs.flatMap((run) => jobsOf(run).filter((job) => job.name === name).map((job) => row(run, job)));
    return element("div.group", ...(runs.length > 1 ? [element("h4", name)] : []), ...rows);
  });
  const key = [...new Map(all.flat().map(({ name, color }) => [name, color]))].map(([name, color]) => element("span", swatch(color), name));
  const list = element("div.jobs", ...groups);
  const labels = runs.length > 1 ? runs.map(({ label }) => label) : jobNames(runs);
  list.style.setProperty("--label", `min(40%, ${labels.reduce((most, { length }) => Math.max(most, length), 0) + 1}ch)`);
  return card("Each job's time", "click one to see why", element("div.legend.blocks", ...key), list);
}

/**
 * @param {Run[]} runs
 * @returns {HTMLElement}
 */
function findings(runs) {
  const mostShown = Math.max(1, Math.floor(5 / runs.length));
  const parts = runs.flatMap((run) => {
    const items = run.summary.findings.filter((finding) => !isWarning(finding)).map(({ text, job }) =>
      element("li", text, " ", ...(job ? [button("button.link", () => explainJob(run, job), "Explain")] : []))
    );
    const rest = items.splice(mostShown);
    return [
      ...(runs.length > 1 ? [element("h4", run.label)] : []),
      items.length > 0 ? element("ul", ...items) : element("p.faint", "Nothing stands out."),
      ...(rest.length > 0 ? [element("details.more", element("summary", `${rest.length} more`), element("ul", ...rest))] : []),
    ];
  });
  return card(runs.length > 1 ? "What shaped the runs" : "What shaped the run", "", ...parts);
}

/**
 * @param {Run[]} runs
 * @param {HTMLElement[]} [remarks] More that must be read first.
 * @returns {HTMLElement[]}
 */
function answerCards(runs, remarks = []) {
  return [verdict(runs), ...notices(runs), ...remarks, element("div.columns", jobBars(runs), findings(runs))];
}
