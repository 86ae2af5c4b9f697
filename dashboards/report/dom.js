// Builds elements. Strings only ever become text nodes, so nothing in a user's names is taken for markup.
/* exported element, table, card, choice, link, codeBlock, startPage, pageData */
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
 * @param {(Node | string)[][]} rows The first is the heading.
 * @param {number} textColumns How many are flush left.
 * @returns {HTMLElement}
 */
function table(rows, textColumns) {
  /** @type {(tag: string) => (cells: (Node | string)[]) => HTMLElement} */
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

/**
 * A labelled list to choose from.
 * @param {string} label
 * @param {string[]} names
 * @param {number} chosen
 * @param {(index: number) => void} choose
 * @returns {HTMLElement}
 */
function choice(label, names, chosen, choose) {
  const list = /** @type {HTMLSelectElement} */ (element("select", ...names.map((name) => element("option", name))));
  list.selectedIndex = chosen;
  list.addEventListener("change", () => choose(list.selectedIndex));
  return element("label.choice", element("span", label), list);
}

/**
 * @param {string} text
 * @param {string} path Of a file below this page. Whatever it holds, it leads to no other site.
 * @returns {HTMLElement}
 */
function link(text, path) {
  const made = element("a", text);
  made.setAttribute("href", `./${path.split("/").map(encodeURIComponent).join("/")}`);
  return made;
}

/**
 * Text that a click selects whole.
 * @param {string} text
 * @returns {HTMLElement}
 */
const codeBlock = (text) => element("pre.code", text);

/**
 * @param {string} title
 * @param {string} subtitle
 * @returns {HTMLElement} What the rest goes into.
 */
function startPage(title, subtitle) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  document.title = `${title} - pcclab`;
  main.append(element("h1", title), element("p.faint", subtitle));
  return main;
}

/** @returns {any} What the program put in the page. */
function pageData() {
  return JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById("data")).textContent));
}
