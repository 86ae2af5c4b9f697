// The workbench's left side: what to run.
/* global element, choice, button, ask, remember, recall, parameterControl, remarkNotices */
/* exported buildForm */
"use strict";

/**
 * @typedef {{scenarios: string[], firmware: string[]}} Catalog
 * @typedef {object} FormState
 * @property {string} scenario
 * @property {string} firmware It is empty for the scenario's own.
 * @property {string} typed The text of Other settings.
 * @property {Record<string, string>} moved The sliders that were moved, by name.
 */

const parameterPrefix = "firmware.params.";

/** @type {(path: string) => string} */
const scenarioLabel = (path) => (/\.(toml|txt)$/.test(path) ? path : `ready: ${path}`);

/** @type {(state: FormState) => string[]} */
const typedSettings = ({ typed }) => typed.split(/\s+(?=[\w.]+\s*=)/).map((part) => part.trim()).filter(Boolean);

/**
 * @param {FormState} state
 * @param {string} name
 * @returns {string | undefined} The value that Other settings gives a parameter, whose name may be in any case.
 */
function typedValue(state, name) {
  const setting = typedSettings(state).reverse().find((one) => one.includes("=") && one.split("=")[0].trim().toLowerCase() === parameterPrefix + name.toLowerCase());
  return setting && setting.slice(setting.indexOf("=") + 1).trim();
}

/**
 * @param {Catalog} catalog
 * @returns {FormState} As it was before a reload, if its files are still there.
 */
function firstState({ scenarios, firmware }) {
  const before = recall("form");
  if (before && scenarios.includes(before.scenario) && ["", ...firmware].includes(before.firmware)) return before;
  // The folder's own come first. With none, or in pcclab's own tree, the quickest ready one does.
  const quickest = /^ready: |(^|\/)traces\//.test(scenarioLabel(scenarios[0])) && scenarios.find((path) => path.includes("tune/mixed"));
  return { scenario: quickest || scenarios[0], firmware: "", typed: "", moved: {} };
}

/**
 * The sliders of the chosen firmware, which follow the files as those are edited.
 * @param {FormState} state
 */
function sliderPanel(state) {
  const node = element("div");
  /** @type {ParameterControl[]} */
  let controls = [];
  let drawn = "";
  const show = () => controls.forEach((control) => control.show(state.moved[control.name], typedValue(state, control.name)));
  /** @type {(name: string, text: string | undefined) => void} */
  const move = (name, text) => {
    if (text === undefined) delete state.moved[name];
    else state.moved[name] = text;
    remember("form", state);
  };
  return {
    node,
    show,
    clear() {
      [controls, drawn] = [[], ""];
      node.replaceChildren();
    },
    /** @type {(parameters: Parameter[]) => string[]} Returns a phrase for each initial value that has changed. */
    update(parameters) {
      if (drawn === JSON.stringify(parameters)) return [];
      drawn = JSON.stringify(parameters);
      const before = new Map(controls.map(({ name, initial }) => [name, initial]));
      controls = parameters.map((parameter) => parameterControl(parameter, (text) => move(parameter.name, text)));
      node.replaceChildren(...(controls.length > 0 ? controls.map((control) => control.node) : [element("p.faint", "This firmware declares none.")]));
      show();
      return controls.filter(({ name, initial }) => before.has(name) && before.get(name) !== initial).map(({ name, initial }) => `${name} from ${before.get(name)} to ${initial}`);
    },
    settings: () =>
      controls.filter(({ name }) => state.moved[name] !== undefined && typedValue(state, name) === undefined).map(({ name }) => `${parameterPrefix}${name}=${state.moved[name]}`),
  };
}

/**
 * @param {Catalog} catalog
 * @param {(name: string) => void} started
 * @returns {HTMLElement}
 */
function buildForm(catalog, started) {
  const { scenarios } = catalog;
  const sources = ["", ...catalog.firmware];
  const state = firstState(catalog);
  const sliders = sliderPanel(state);
  const [about, trouble, changes, remarks] = ["p.faint", "div", "div", "div"].map((spec) => element(spec));
  const more = Object.assign(document.createElement("input"), { type: "text", autocomplete: "off", placeholder: "seed=2 switch.ecn.kmin=200KB", value: state.typed });
  const run = /** @type {HTMLButtonElement} */ (element("button.primary", "Run"));

  /** @type {(error: Error) => void} */
  const complain = ({ message }) => trouble.replaceChildren(element("div.notice.bad", message));
  /** @type {(set?: string[]) => Promise<boolean>} Reads the files afresh. It gives false if other files were chosen meanwhile. */
  const describe = async (set = []) => {
    const { scenario, firmware } = state;
    const answer = await ask("describe", { scenario, firmware, set }).catch((error) => error);
    if (scenario !== state.scenario || firmware !== state.firmware) return false;
    if (answer instanceof Error) throw answer;
    const changed = sliders.update(answer.parameters);
    if (changed.length > 0) changes.replaceChildren(element("div.notice", `A default has changed: ${changed.join(", ")}.`));
    about.textContent = `${answer.about}; under ${answer.firmware}`;
    remarks.replaceChildren(...remarkNotices("", answer));
    trouble.replaceChildren();
    return true;
  };
  // The other settings may change a parameter's default. Those of parameters are left out, so as not to pass for defaults.
  const otherSettings = () => typedSettings(state).filter((setting) => !setting.startsWith(parameterPrefix));
  const describeTyped = () => describe(otherSettings()).catch((error) => describe().then(() => complain(error))).catch(complain);
  const launch = async () => {
    // The files may have been edited since the sliders were drawn, and the page must show what runs.
    if (!(await describe(otherSettings()))) return;
    const { name } = await ask("run", { scenario: state.scenario, firmware: state.firmware, set: [...sliders.settings(), ...typedSettings(state)] });
    started(name);
  };
  const start = () => {
    if (run.disabled) return;
    run.disabled = true;
    changes.replaceChildren();
    launch().catch(complain).finally(() => (run.disabled = false));
  };
  /** @type {(change: Partial<FormState>) => void} */
  const choose = (change) => {
    remember("form", Object.assign(state, change, { moved: {} }));
    sliders.clear();
    for (const part of [about, changes, remarks]) part.replaceChildren();
    describeTyped();
  };

  more.addEventListener("input", () => {
    remember("form", Object.assign(state, { typed: more.value }));
    sliders.show();
  });
  // The second click of a double click has a detail of 2.
  run.addEventListener("click", ({ detail }) => detail < 2 && start());
  window.addEventListener("focus", describeTyped);
  describeTyped();
  // On a narrow screen the sliders would push the results out of sight.
  const parameters = Object.assign(element("details.card", element("summary", "Parameters"), sliders.node), { open: innerWidth > 800 });
  const aside = element(
    "aside",
    element(
      "section.card",
      choice("Scenario", scenarios.map(scenarioLabel), scenarios.indexOf(state.scenario), (index) => choose({ scenario: scenarios[index] })),
      choice("Firmware", ["the scenario's", ...catalog.firmware], sources.indexOf(state.firmware), (index) => choose({ firmware: sources[index] })),
      element("label.choice", element("span", "Other settings"), more),
      about,
      element("div.controls", run, button("button", () => choose({}), "Reset")),
      trouble,
      changes,
      remarks
    ),
    parameters
  );
  aside.addEventListener("keydown", ({ key, repeat, target }) => key === "Enter" && !repeat && target instanceof HTMLInputElement && start());
  return aside;
}
