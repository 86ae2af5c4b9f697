// The workbench's requests to its server, and what its tab remembers over a reload.
/* exported ask, remember, recall */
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
 * @param {string} key
 * @param {unknown} value
 */
function remember(key, value) {
  try {
    sessionStorage.setItem(location.pathname + key, JSON.stringify(value));
  } catch (refusal) {
    // A browser that allows no storage still runs the workbench.
  }
}

/**
 * @param {string} key
 * @returns {any} Null if nothing was remembered.
 */
function recall(key) {
  try {
    return JSON.parse(String(sessionStorage.getItem(location.pathname + key)));
  } catch (refusal) {
    return null;
  }
}
