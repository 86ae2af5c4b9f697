// The workbench's left side: what to run.
/* global element, card, choice, parameterControl */
/* exported ask, buildForm */
"use strict";

/**
 * @param {string} request
 * @param {object} [body]
 * @returns {Promise<any>} Rejected with what the server objects to.
 */
async function ask(request, body = {}) {
  const response = await fetch(`api/${request}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }).catch(() => null);
  if (response === null || response.status === 403) throw new Error("The workbench has stopped. Start `pcclab serve` again, and open its new address.");
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/**
 * @param {{scenarios: string[], firmware: string[]}} catalog
 * @param {(name: string) => void} started
 * @returns {HTMLElement}
 */
function buildForm({ scenarios, firmware }, started) {
  const names = scenarios.map((path) => (/\.(toml|txt)$/.test(path) ? path : `ready: ${path}`));
  const sources = ["", ...firmware];
  // The folder's own come first. With none, or in pcclab's own tree, the quickest ready one does.
  const first = /^ready: |(^|\/)traces\//.test(names[0]) ? Math.max(0, scenarios.findIndex((path) => path.includes("tune/mixed"))) : 0;
  const chosen = { scenario: scenarios[first], firmware: "" };
  const about = element("p.faint");
  const message = element("div.notice");
  const sliders = element("div");
  const more = Object.assign(document.createElement("input"), { type: "text", placeholder: "seed=2 switch.ecn.kmin=200KB" });
  const run = /** @type {HTMLButtonElement} */ (element("button.primary", "Run"));
  const reset = element("button", "Reset");
  /** @type {ParameterControl[]} */
  let controls = [];
  let latest = 0;

  /** @type {(text: string, isBad?: boolean) => void} */
  const say = (text, isBad = false) => {
    message.textContent = text;
    message.hidden = text === "";
    message.classList.toggle("bad", isBad);
  };
  const describe = async () => {
    const turn = ++latest;
    run.disabled = true;
    const answer = await ask("describe", chosen).catch((error) => ({ error: error.message, parameters: [], warnings: [], about: "" }));
    if (turn !== latest) return;
    controls = answer.parameters.map((/** @type {Parameter} */ parameter) => parameterControl(parameter, () => say("")));
    sliders.replaceChildren(...(controls.length > 0 || answer.error ? controls.map(({ node }) => node) : [element("p.faint", "This firmware declares none.")]));
    about.textContent = answer.error ? "" : `${answer.about}; under ${answer.firmware}`;
    say(answer.error || answer.warnings.join("\n"), Boolean(answer.error));
    run.disabled = false;
  };
  const start = () => {
    const set = [...controls.map(({ setting }) => setting()), ...more.value.split(/\s+(?=[\w.]+=)/).map((part) => part.trim())].filter(Boolean);
    say("");
    ask("run", { ...chosen, set }).then(({ name }) => started(name), (error) => say(error.message, true));
  };
  /** @type {(change: object) => void} */
  const choose = (change) => {
    Object.assign(chosen, change);
    describe();
  };

  run.addEventListener("click", start);
  reset.addEventListener("click", describe);
  say("");
  describe();
  const aside = element(
    "aside",
    element(
      "section.card",
      choice("Scenario", names, first, (index) => choose({ scenario: scenarios[index] })),
      choice("Firmware", ["the scenario's", ...firmware], 0, (index) => choose({ firmware: sources[index] })),
      element("label.choice", element("span", "Other settings"), more),
      about,
      element("div.controls", run, reset),
      message
    ),
    card("Parameters", "", sliders)
  );
  aside.addEventListener("keydown", ({ key, target }) => key === "Enter" && target instanceof HTMLInputElement && start());
  return aside;
}
