// Builds elements. Strings only ever become text nodes, so nothing in a user's names is taken for markup.
/* exported element, table, card, choice, button, link, codeBlock, commandBlock, pathBeside, counted, startPage, pageData */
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
  // After Back, a browser would otherwise restore the list's last choice without telling the page.
  list.autocomplete = "off";
  list.addEventListener("change", () => choose(list.selectedIndex));
  return element("label.choice", element("span", label), list);
}

/**
 * @param {string} spec As for `element`.
 * @param {() => void} press
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function button(spec, press, ...children) {
  const made = element(spec, ...children);
  made.addEventListener("click", () => press());
  return made;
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
 * A command, quoted so that a shell takes each word as it is.
 * @param {string[]} words
 * @returns {HTMLElement}
 */
const commandBlock = (words) => codeBlock(words.map((word) => (/^[\w./=:,+@%-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`)).join(" "));

/**
 * A page holds no path, so that it can be moved. It learns its folder from its address, or from the workbench that serves it.
 * @param {string} relative A path from the page's folder.
 * @returns {string} The path for a command. It starts with RESULT if the folder is not known.
 */
function pathBeside(relative) {
  const served = document.getElementById("folder");
  // A folder's name need not be UTF-8, and decodeURIComponent would throw then.
  const own = String(new URLSearchParams(`path=${location.pathname.replace(/[+&]/g, encodeURIComponent)}`).get("path")).replace(/\/[^/]*$/, "");
  const folder = served ? JSON.parse(String(served.textContent)) : location.protocol === "file:" ? own : "RESULT";
  return relative === "." ? folder : `${folder}/${relative}`;
}

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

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
