// An inference job's latencies, and where each request's time went.
/* global element, card, shape, counted, formatSeconds, jobsOf, jobNames, colourKey */
/* exported drawServing, servingJob, judgeServing */
"use strict";

/**
 * @typedef {[number, number, number, number, number, number, number, number, number]} RequestRow
 * A request's number, arrival, prompt, answer and time to the first token, and then the parts of its time. Times are in milliseconds.
 * @typedef {{job: number, stride: number, rows: RequestRow[]}} RequestChart
 */

const requestParts = [["queueing", "#8a94a6"], ["compute", "#2f7ed8"], ["KV transfer", "#1e9e6a"], ["exchange", "#e8710a"]];

/** @type {(milliseconds: number | null | undefined) => string} */
const formatMilliseconds = (milliseconds) => formatSeconds(Number(milliseconds) / 1000);

/** @type {(run: Traced) => Job | undefined} */
const servingJob = (run) => jobsOf(run).find((job) => job.e2e_ms !== undefined);

/**
 * A serving job lasts for as long as requests come, so runs are judged by their requests.
 * @param {Run[]} runs Of one scenario, which has an inference job.
 * @returns {string[]} A headline, and then more.
 */
function judgeServing(runs) {
  /** @type {(job: Job, key: "ttft_ms" | "tbt_ms" | "e2e_ms", figure: string) => number | null} */
  const latency = (job, key, figure) => (job[key] || {})[figure];
  const all = runs.map((run) => {
    const job = /** @type {Job} */ (servingJob(run));
    return { who: runs.length > 1 ? run.label : job.name, job, mean: latency(job, "e2e_ms", "mean") };
  });
  const lacking = all.filter(({ mean }) => mean === null).map(({ who, job }) =>
    job.overloaded ? `In ${who}, the replicas cannot keep up with the requests.` : `In ${who}, no request arrived.`
  );
  const ranked = all.filter(({ mean }) => mean !== null).sort((a, b) => Number(a.mean) - Number(b.mean));
  if (ranked.length === 0) return lacking;
  const tails = ranked.map(({ who, job }) => {
    const gaps = latency(job, "tbt_ms", "p99");
    const between = gaps === null ? "" : `, and ${formatMilliseconds(gaps)} between tokens`;
    return `In ${who}, ${Math.floor(100 * Number(job.slo_attainment))}% kept the limits; the p99 is ${formatMilliseconds(latency(job, "ttft_ms", "p99"))} to the first token${between}.`;
  });
  const [best, next] = ranked;
  const headline = !next
    ? `In ${best.who}, ${counted(Number(best.job.requests), "request")} took ${formatMilliseconds(best.mean)} on average.`
    : Number(next.mean) < 1.01 * Number(best.mean)
    ? `In ${best.who} and ${next.who} the mean request is within 1%, at ${formatMilliseconds(best.mean)}.`
    : `The mean request was quickest in ${best.who}: ${formatMilliseconds(best.mean)}, against ${formatMilliseconds(next.mean)} in ${next.who}.`;
  return [headline, ...tails, ...lacking];
}

/** @type {(row: RequestRow) => number} */
const wholeTime = (row) => row.slice(5).reduce((sum, part) => sum + part, 0);

/**
 * A bar for each request, in the order of their arrival.
 * @param {string} label
 * @param {RequestChart} chart
 * @param {number} longest In milliseconds, so that runs share a scale.
 * @returns {HTMLElement}
 */
function requestBars(label, { stride, rows }, longest) {
  const height = 160;
  const width = 100 / Math.max(rows.length, 24);
  const picture = shape("svg", { width: "100%", height, role: "img", class: "requests", "aria-label": `The time of each request of ${label}` });
  rows.forEach((row, index) => {
    const [id, arrival, prompt, output, firstToken, ...parts] = row;
    const about = `Request ${id} came at ${formatMilliseconds(arrival)} with ${counted(prompt, "token")}, and got ${output}, the first after ${formatMilliseconds(firstToken)}`;
    const bar = shape("g", {}, shape("title", {}, [about, ...parts.map((part, i) => `${requestParts[i][0]}: ${formatMilliseconds(part)}`)].join("\n")));
    let top = height;
    parts.forEach((part, i) => {
      const length = (height * part) / longest;
      top -= length;
      if (part > 0) bar.append(shape("rect", { x: `${index * width}%`, width: `${rows.length > 200 ? width : 0.85 * width}%`, y: top, height: length, fill: requestParts[i][1] }));
    });
    picture.append(bar);
  });
  const shown = stride > 1 ? `one request in ${stride}` : counted(rows.length, "request");
  const means = requestParts.map(([name], i) => `${name} ${formatMilliseconds(rows.reduce((sum, row) => sum + row[5 + i], 0) / rows.length)}`);
  return element("figure", element("figcaption", `${label}: ${shown}, up to ${formatMilliseconds(longest)}; on average ${means.join(", ")}`), picture);
}

/**
 * @param {HTMLElement} parent
 * @param {Run[]} runs
 */
function drawServing(parent, runs) {
  for (const name of jobNames(runs)) {
    const charts = runs.flatMap((run) =>
      (run.series.requests || [])
        .filter(({ job, rows }) => rows.length > 0 && (jobsOf(run)[job] || {}).name === name)
        .map((chart) => ({ label: runs.length > 1 ? run.label : name, chart }))
    );
    if (charts.length === 0) continue;
    const longest = Math.max(...charts.flatMap(({ chart }) => chart.rows.map(wholeTime)));
    const bars = charts.map(({ label, chart }) => requestBars(label, chart, longest));
    parent.append(element("h2", `Job: ${name}`), card("Where each request's time went", "in the order of arrival; point at one for its figures", colourKey(requestParts), ...bars));
  }
}
