// A control for each parameter that a firmware declares.
/* global element */
/* exported parameterControl */
"use strict";

/**
 * @typedef {{name: string, description: string, unit: string, min: number, max: number, value: number}} Parameter In 32-bit words.
 * @typedef {object} ParameterControl
 * @property {string} name
 * @property {string} initial The text of the value that the scenario and firmware give it.
 * @property {HTMLElement} node
 * @property {(moved?: string, typed?: string) => void} show Shows a value that was typed elsewhere, or else one that it was moved to, or else the initial one.
 */

const sliderSteps = 1000;

/**
 * Between a parameter's word, its text and a slider's position.
 * @param {Parameter} parameter
 */
function scaleOf({ unit, min, max }) {
  const one = /^fxp\d+$/.test(unit) ? 2 ** Number(unit.slice(3)) : 1;
  const suffix = unit === "bytes" ? "B" : /^([pnum]?s|[KMGT]?bps|[KMG]i?B)$/.test(unit) ? unit : "";
  const isLog = max > sliderSteps && max > 50 * min && (one === 1 || min > 0);
  const steps = isLog ? sliderSteps : Math.min(sliderSteps, max - min);
  /** @type {(word: number) => number} */
  const scaled = (word) => (isLog ? Math.log1p(word) : word);
  return {
    steps,
    /** @type {(word: number) => string} */
    text: (word) => (one === 1 ? word + (word === 0 ? "" : suffix) : String(Number((word / one).toPrecision(4)))),
    /** @type {(text: string) => number} NaN if it is in another unit. */
    word: (text) => Math.round(Number(suffix && text.endsWith(suffix) ? text.slice(0, -suffix.length) : text) * one),
    /** @type {(word: number) => number} */
    position: (word) => (steps * (scaled(word) - scaled(min))) / (scaled(max) - scaled(min)),
    /** @type {(position: number) => number} */
    wordAt: (position) => {
      const along = scaled(min) + (position / steps) * (scaled(max) - scaled(min));
      const word = Math.round(isLog ? Number(Math.expm1(along).toPrecision(2)) : along);
      return position === steps ? max : Math.max(min, Math.min(max, word));
    },
  };
}

/**
 * A slider with a field beside it, in which any unit may be typed; or a box to tick.
 * @param {Parameter} parameter
 * @param {(text: string | undefined) => void} changed Is told the new value, or nothing if that is the initial one.
 * @returns {ParameterControl}
 */
function parameterControl(parameter, changed) {
  const { name, description, unit, min, max, value } = parameter;
  const scale = scaleOf(parameter);
  const isFlag = unit === "bool" && min === 0 && max === 1;
  const initial = isFlag ? String(value === 1) : scale.text(value);
  const field = Object.assign(document.createElement("input"), { type: isFlag ? "checkbox" : "text", autocomplete: "off" });
  const slider = Object.assign(document.createElement("input"), { type: "range", autocomplete: "off", max: String(scale.steps) });
  for (const input of [field, slider]) input.setAttribute("aria-label", name);
  const overruled = element("small", "Other settings sets this.");
  const node = element("div.slider", element("span", name), field, ...(isFlag ? [] : [slider]), overruled);
  node.title = `${description} (${scale.text(min)} to ${scale.text(max)})`;

  const text = () => (isFlag ? String(field.checked) : field.value.trim());
  const follow = () => {
    if (scale.word(text()) >= 0) slider.value = String(scale.position(scale.word(text())));
  };
  const note = () => {
    node.classList.toggle("moved", text() !== initial);
    changed(text() === initial ? undefined : text());
  };
  slider.addEventListener("input", () => {
    field.value = scale.text(scale.wordAt(slider.valueAsNumber));
    note();
  });
  field.addEventListener("input", () => {
    follow();
    note();
  });
  /** @type {ParameterControl["show"]} */
  const show = (moved = initial, typed) => {
    field.value = typed === undefined ? moved : typed;
    field.checked = ["true", "1"].includes(field.value);
    follow();
    field.disabled = slider.disabled = typed !== undefined;
    overruled.hidden = typed === undefined;
    node.classList.toggle("moved", text() !== initial);
  };
  return { name, initial, node, show };
}
