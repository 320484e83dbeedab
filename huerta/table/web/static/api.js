// Requests to the server. One that is slow says so, and one that fails says why.

import { byId } from "./board.js";

export class Unreachable extends Error {}
const NO_ANSWER = "The server does not answer. Is huerta serve still running?";

export function complain(words) {
  Object.assign(byId("problem"), { textContent: words, hidden: !words });
}

export async function ask(path, method = "GET", body = undefined) {
  const slow = setTimeout(() => (byId("busy").textContent = "Working… the first game can take a minute."), 2000);
  try {
    const sent = body === undefined || body instanceof File ? body : JSON.stringify(body);
    const cut = () => {
      throw new Unreachable(NO_ANSWER);
    };
    const response = await fetch(`api/${path}`, { method, body: sent }).catch(cut);
    const text = await response.text().catch(cut);
    if (byId("problem").textContent === NO_ANSWER) complain("");
    if (response.ok) return JSON.parse(text);
    throw new Error(text.startsWith("{") ? JSON.parse(text).detail : "The server failed; its terminal says why.");
  } finally {
    clearTimeout(slow);
    byId("busy").textContent = "";
  }
}

// Repeat a request that is safe to repeat, until the server is back or the answer is not wanted.
export async function insist(wanted, ...request) {
  while (wanted()) {
    try {
      const answer = await ask(...request);
      return wanted() ? answer : null;
    } catch (error) {
      if (!wanted()) break;
      if (!(error instanceof Unreachable)) throw error;
      complain(error.message);
      await new Promise((resume) => setTimeout(resume, 700));
    }
  }
  return null;
}

// Return a function that starts a task. What that returns tells whether no newer one has started.
export function newestOnly() {
  let started = 0;
  return () => {
    const own = ++started;
    return () => own === started;
  };
}

// Wraps what a person sets off, so that its failure is shown.
export const reporting = (task) => async (...given) => {
  try {
    await task(...given);
  } catch (error) {
    complain(error.message);
  }
};
