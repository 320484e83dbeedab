// A person's decision: the pieces that can be clicked, and the same choices as buttons.

import { byId, element, isShortcut } from "./board.js";
import { answerOffer, buildOffer, closeTrade, resumeDraft } from "./trade.js";

addEventListener("keydown", (event) => {
  if (isShortcut(event) && /^[1-9]$/.test(event.key)) {
    event.preventDefault();
    byId("choices").children[event.key - 1]?.click();
  }
});

const kindOf = (key) => key.replace(/\d+/, "");
const pieces = () => byId("board").querySelectorAll("[data-key]");

function makeClickable(handlers, picked) {
  for (const piece of pieces()) {
    const handler = handlers.get(piece.dataset.key);
    const attributes = { role: "button", tabindex: 0, "aria-pressed": picked.includes(piece.dataset.key) };
    for (const [name, value] of Object.entries(attributes)) {
      handler ? piece.setAttribute(name, value) : piece.removeAttribute(name);
    }
    const press = (event) => {
      event.preventDefault();
      event.stopPropagation();
      handler();
    };
    // A piece like the picked one, such as an apple that cannot move, is not a click on its pile.
    const alike = picked.length && kindOf(piece.dataset.key) === kindOf(picked[0]);
    piece.onclick = handler ? press : alike ? (event) => event.stopPropagation() : null;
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
  makeClickable(handlers, picked);
}

// A decision has a `key`, under which the draft of an offer is kept.
export function showDecision(decision, send) {
  const play = (move) => {
    const losing = decision.actions.find(({ action, loses }) => loses && action === move.action);
    if (!losing || confirm(`The team loses if you ${losing.name}. Play it all the same?`)) send(move);
  };
  const warning = element("b", { className: "loses" }, " This loses the game.");
  closeTrade();
  const choices = (decision?.actions ?? []).map(({ action, name, loses }) => [name, () => play({ action }), loses]);
  if (decision?.trade?.partners.length) {
    const { offer, offers_left, partners } = decision.trade;
    const words = offer ? "make a counter-offer…" : `make an offer… (${offers_left} left)`;
    choices.splice(offer ? 2 : 1, 0, [words, () => buildOffer(decision, partners[0], play)]);
  }
  const buttons = choices.map(([words, onclick, loses], index) =>
    element("button", { onclick }, index < 9 ? element("kbd", { ariaHidden: true }, index + 1) : "", words, loses ? warning.cloneNode(true) : ""),
  );
  byId("choices").replaceChildren(...buttons);
  byId("choices").scrollTop = 0;
  if (decision) offerPieces(decision, play);
  if (decision?.trade?.offer) answerOffer(decision, play);
  if (decision?.trade) resumeDraft(decision, play);
}
