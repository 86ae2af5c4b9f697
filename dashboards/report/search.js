// The page of a topology search: cost against each other figure, with the published designs marked.
/* uses points.js */
/* global element, table, card, choice, link, startPage, pageData, colorOf, drawPoints, formatFigure, reportOf */
"use strict";

/**
 * @typedef {object} FoundDesign
 * @property {string} name
 * @property {boolean} known
 * @property {string} file
 * @property {Record<string, number> | null} score
 * @property {number | null} traffic_s
 * @property {number | null} job_s
 * @property {string | null} run Its result's folder.
 * @typedef {object} SearchData
 * @property {string} name
 * @property {number} gpus
 * @property {{radix: number, ports: number, nic_gbps: number}} limits
 * @property {number} scored
 * @property {number} front
 * @property {string[]} objectives
 * @property {string[]} verdicts
 * @property {FoundDesign[]} designs
 * @property {number[][]} sample Of all that were scored: the objectives, and then the traffic time.
 * @property {string[][]} table
 */

/** @type {Record<string, string>} */
const figureTitles = {
  traffic_s: "traffic time, ms: the geometric mean of DP, PP, mixed and EP",
  dp_s: "DP time, ms",
  pp_s: "PP time, ms",
  mixed_s: "mixed time, ms",
  ep_s: "EP time, ms",
  allgather_s: "AllGather bound, ms",
  apl: "average path, links",
  fault: "average path with a switch failed, links",
  job_s: "the job's time, ms",
};

/**
 * @param {SearchData} search
 * @param {string} key
 * @returns {HTMLElement}
 */
function costPlot({ designs, sample, objectives }, key) {
  const scale = key.endsWith("_s") ? 1000 : 1;
  /** @type {(design: FoundDesign) => Mark[]} */
  const marksOf = ({ name, known, score, run, traffic_s: traffic, job_s: job }) => {
    const value = key === "job_s" ? job : key === "traffic_s" ? traffic : score && score[key];
    if (!score || !value) return [];
    const note = `${name}: $${formatFigure(score.cost_usd)}, ${formatFigure(value * scale)}`;
    return [{ x: score.cost_usd, y: value * scale, note, result: run, label: known ? name : undefined }];
  };
  const found = designs.filter(({ known }) => !known);
  const column = [...objectives, "traffic_s"].indexOf(key);
  const others = column < 0 ? [] : sample.filter((row) => row[column] > 0).map((row) => ({ x: row[0], y: row[column] * scale, note: "" }));
  const groups = [
    { name: "others tried", color: "#8b95a566", radius: 1.3, marks: others },
    { name: "the front", color: colorOf(0), radius: 2, marks: found.filter(({ run }) => !run).flatMap(marksOf) },
    { name: "finalists", color: colorOf(2), radius: 3.5, marks: found.filter(({ run }) => run).flatMap(marksOf) },
    { name: "known designs", color: colorOf(1), radius: 4.5, marks: designs.filter(({ known }) => known).flatMap(marksOf) },
  ];
  const heights = groups.flatMap(({ marks }) => marks.map(({ y }) => y));
  return drawPoints({ xTitle: "estimated cost, US dollars", yTitle: figureTitles[key], logY: Math.max(...heights) > 5 * Math.min(...heights), groups });
}

/** @param {SearchData} search */
function drawSearch(search) {
  const { name, gpus, limits, scored, front, verdicts, designs } = search;
  const main = startPage(name, `pcclab topology search: ${gpus} GPUs with up to ${limits.ports} ports, and switches of ${limits.radix} × ${limits.nic_gbps} Gb/s`);
  const keys = Object.keys(figureTitles).filter((key) => key !== "job_s");
  const plot = element("div", costPlot(search, keys[0]));
  const picker = choice("Against", keys.map((key) => figureTitles[key].split(",")[0]), 0, (index) => plot.replaceChildren(costPlot(search, keys[index])));
  const [heading, ...rows] = search.table;
  const linked = rows.map(([own, ...cells]) => {
    const { file, run } = /** @type {FoundDesign} */ (designs.find((design) => design.name === own));
    return [link(own, file), ...cells, run ? link("report", reportOf(run)) : ""];
  });
  main.append(
    element("section.card.answer", ...verdicts.map((text, i) => element(i === 0 ? "p.headline" : "p", text))),
    element(
      "div.columns.pairs",
      card("First stage", `${scored} designs, ${front} on the front`, picker, plot),
      card("Second stage", "the whole job; click a dot for its report", costPlot(search, "job_s"))
    ),
    card("Designs", "a name leads to its topology file", element("div.scrolls", table([[...heading, ""], ...linked], 2))),
    element("p.faint", "The whole front: ", link("search.csv", "search.csv"))
  );
}

drawSearch(pageData());
