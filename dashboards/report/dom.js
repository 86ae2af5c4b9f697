// Builds elements. Strings only ever become text nodes, so nothing in a user's names is taken for markup.
/* exported element, table, card, pageData */
"use strict";

/**
 * @param {string} spec A tag, with any classes after dots: "div.card".
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag);
  if (classes.length > 0) made.className = classes.join(" ");
  made.append(...children);
  return made;
}

/**
 * @param {string[][]} rows The first is the heading.
 * @param {number} textColumns How many are flush left.
 * @returns {HTMLElement}
 */
function table(rows, textColumns) {
  /** @type {(tag: string) => (cells: string[]) => HTMLElement} */
  const rowOf = (tag) => (cells) =>
    element("tr", ...cells.map((text, i) => element(tag + (i < textColumns ? ".text" : "") + (text === "FAILED" ? ".failed" : ""), text)));
  return element("table", element("thead", rowOf("th")(rows[0])), element("tbody", ...rows.slice(1).map(rowOf("td"))));
}

/**
 * @param {string} title
 * @param {string} aside Follows the title, in a lighter type.
 * @param {...Node} children
 * @returns {HTMLElement}
 */
function card(title, aside, ...children) {
  return element("section.card", element("h3", title, " ", element("span.faint", aside)), ...children);
}

/** @returns {any} What the program put in the page. */
function pageData() {
  return JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById("data")).textContent));
}
