// Requests to the server. One that is slow says so, and one that fails says why.

import { byId } from "./board.js";

export function complain(words) {
  Object.assign(byId("problem"), { textContent: words, hidden: !words });
}

export async function ask(path, method = "GET", body = undefined) {
  const slow = setTimeout(() => (byId("busy").textContent = "Working… the first game can take a minute."), 1200);
  try {
    const sent = body === undefined || body instanceof File ? body : JSON.stringify(body);
    const response = await fetch(`api/${path}`, { method, body: sent }).catch(() => {
      throw new Error("The server does not answer. Is huerta serve still running?");
    });
    const answer = await response.json().catch(() => ({ detail: "The server failed; its terminal says why." }));
    if (!response.ok) throw new Error(answer.detail);
    return answer;
  } finally {
    clearTimeout(slow);
    byId("busy").textContent = "";
  }
}

// Wraps what a person sets off, so that its failure is shown.
export const reporting = (task) => async (...given) => {
  try {
    await task(...given);
  } catch (error) {
    complain(error.message);
  }
};
