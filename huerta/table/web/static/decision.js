// A person's decision: the pieces that can be clicked, and the same choices as buttons.

import { byId, element, isShortcut, phone } from "./board.js";
import { answerOffer, buildOffer, closeTrade, resumeDraft } from "./trade.js";

addEventListener("keydown", (event) => {
  if (isShortcut(event) && /^[1-9]$/.test(event.key)) {
    event.preventDefault();
    byId("choices").children[event.key - 1]?.click();
  }
});

const pieces = () => byId("board").querySelectorAll("[data-key]");

function makeClickable(handlers, picked, targets) {
  for (const piece of pieces()) {
    // Once a token is picked, a click anywhere in a pile that it can go to moves it there.
    const holder = piece.parentElement.closest("[data-key]")?.dataset.key;
    const inTarget = picked.length && !picked.includes(piece.dataset.key) && targets.includes(holder);
    const handler = inTarget ? undefined : handlers.get(piece.dataset.key);
    const attributes = { role: "button", tabindex: 0, "aria-pressed": picked.includes(piece.dataset.key) };
    for (const [name, value] of Object.entries(attributes)) {
      handler ? piece.setAttribute(name, value) : piece.removeAttribute(name);
    }
    const press = (event) => {
      event.preventDefault();
      event.stopPropagation();
      handler();
    };
    piece.onclick = handler ? press : null;
    piece.onkeydown = (event) => {
      if (handler && ["Enter", " "].includes(event.key)) press(event);
    };
  }
}

// An action is played once all its keys are picked. Clicking a picked piece puts it back, and
// clicking another that could have been first is a change of mind.
function offerPieces(decision, play, picked = []) {
  const possible = decision.actions.filter(({ keys }) => keys && picked.every((key) => keys.includes(key)));
  const complete = possible.find(({ keys }) => keys.length === picked.length);
  if (complete) return play({ action: complete.action });
  const handlers = new Map();
  for (const { keys } of decision.actions.filter(({ ordered }) => ordered)) {
    handlers.set(keys[0], () => offerPieces(decision, play, [keys[0]]));
  }
  for (const { keys, ordered } of possible) {
    for (const key of ordered ? [keys[picked.length]] : keys) {
      handlers.set(key, () => offerPieces(decision, play, [...picked, key]));
    }
  }
  for (const key of picked) {
    handlers.set(key, () => offerPieces(decision, play, picked.filter((each) => each !== key)));
  }
  for (const seat of decision.trade?.partners ?? []) {
    handlers.set(`seat ${seat}`, () => buildOffer(decision, seat, play));
  }
  const targets = possible.filter(({ ordered }) => ordered).map(({ keys }) => keys[picked.length]);
  makeClickable(handlers, picked, targets);
}

// A decision has a `key`, under which the draft of an offer is kept.
export function showDecision(decision, send) {
  const play = (move) => {
    const warned = decision.actions.find(({ action, warning }) => warning && action === move.action);
    if (!warned || confirm(`${warned.warning} Do you want to ${warned.name} all the same?`)) send(move);
  };
  closeTrade();
  const choices = (decision?.actions ?? []).map(({ action, name, warning }) => [name, () => play({ action }), warning]);
  if (decision?.trade?.partners.length) {
    const { offer, offers_left, partners } = decision.trade;
    const words = offer ? "make a counter-offer…" : `make an offer… (${offers_left} left)`;
    choices.splice(offer ? 2 : 1, 0, [words, () => buildOffer(decision, partners[0], play)]);
  }
  const buttons = choices.map(([words, onclick, warning], index) =>
    element("button", { onclick }, index < 9 ? element("kbd", { ariaHidden: true }, index + 1) : "", words, warning ? element("b", { className: "loses" }, ` ${warning}`) : ""),
  );
  byId("choices").replaceChildren(...buttons);
  byId("choices").scrollTop = 0;
  if (decision) offerPieces(decision, play);
  if (decision?.trade?.offer) answerOffer(decision, play);
  if (decision?.trade) resumeDraft(decision, play);
}

// On a phone, scroll once for each decision, so that the panel hides neither its pieces nor one's own.
let broughtFor = "";
export function bringIntoSight(key, seat) {
  if (!phone.matches || key === broughtFor) return;
  broughtFor = key;
  const boxesOf = (selector) => [...byId("board").querySelectorAll(selector)].map((each) => each.getBoundingClientRect());
  const boxes = boxesOf(`[role=button]:not([data-key^=seat]), [data-key='pile ${seat}']`);
  const panel = byId("decision");
  const limit = getComputedStyle(panel).position === "fixed" ? panel.getBoundingClientRect().top : innerHeight;
  const above = Math.min(...boxes.map(({ top }) => top));
  const below = Math.max(...boxes.map(({ bottom }) => bottom)) - limit;
  if (below > 0 || above < 0) scrollBy(0, below > 0 ? Math.ceil(below) : above);
}
