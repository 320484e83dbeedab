// The one dialogue in which offers are built and answered. It leaves the table in view.

import { byId, element } from "./board.js";

const dialog = byId("trade");
let cancel = null;
dialog.addEventListener("keydown", (event) => event.key === "Escape" && cancel());

export const closeTrade = () => dialog.close();

const button = (onclick, className, ...words) => element("button", { type: "button", onclick, className }, ...words);
const key = (digit) => element("kbd", { ariaHidden: true }, digit);

function showTerms(mine, theirs, cell) {
  const rows = Object.keys(mine).map((name) => {
    const cells = [[mine[name]], cell("give", name), cell("get", name), [theirs[name]]];
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((each) => element("td", {}, ...each)));
  });
  byId("terms").replaceChildren(...rows);
}

// On a phone the form lies over the table, so the cards that a trade is for are scrolled above it.
function keepInSight() {
  const cards = [...byId("board").querySelectorAll("[data-key^='card ']")].map((card) => card.getBoundingClientRect());
  const form = dialog.getBoundingClientRect();
  if (!cards.some(({ right, bottom }) => right > form.left && bottom > form.top)) return;
  const [top, bottom] = [Math.min(...cards.map((card) => card.top)), Math.max(...cards.map((card) => card.bottom))];
  scrollBy(0, Math.min(bottom - form.top + 4, top));
}

// The title takes the focus, so that no stray key answers an offer.
function open(title, building, ...buttons) {
  byId("trade-title").textContent = title;
  byId("partner-field").hidden = !building;
  byId("trade-buttons").replaceChildren(...buttons);
  dialog.classList.toggle("building", building);
  if (dialog.open && dialog.contains(document.activeElement)) return;
  dialog.show();
  keepInSight();
  byId("trade-title").focus({ preventScroll: true });
}

// An offer is written from its maker's side. Return it from the side of the one who answers.
const ownSides = (offer) => ({ give: offer.get, get: offer.give });

export function answerOffer(decision, play) {
  const { seat, trade, actions: [accept, decline] } = decision;
  const sides = ownSides(trade.offer);
  showTerms(trade.hands[seat], trade.hands[trade.maker], (side, name) => [element("b", {}, sides[side][name] || "–")]);
  byId("trade-note").textContent = "";
  cancel = closeTrade;
  const answer = ({ action }) => () => play({ action });
  const buttons = [button(answer(accept), "main", key(1), "Accept"), button(answer(decline), "", key(2), "Decline")];
  const counter = () => buildOffer(decision, trade.maker, play);
  if (trade.partners.length) buttons.push(button(counter, "", key(3), "Counter…"));
  open(`Seat ${trade.maker} makes you ${trade.offer.counters ? "a counter-offer" : "an offer"}`, false, ...buttons);
}

// Return the most of a resource that one side can give, and what stops it from being more.
function limit(side, name, mine, theirs, cap) {
  const [held, room] = side === "give" ? [mine[name], cap - theirs[name]] : [theirs[name], cap - mine[name]];
  const [giver, taker] = side === "give" ? ["you have", "they are"] : ["they have", "you are"];
  if (held <= room) return [held, `${giver} ${held ? `only ${held}` : "none"}`];
  return [room, room ? `the cap is ${cap}` : `${taker} at the cap`];
}

const draftOf = (decision) => JSON.parse(sessionStorage.getItem(decision.key));

export function resumeDraft(decision, play) {
  const draft = draftOf(decision);
  if (draft) buildOffer(decision, draft.partner, play, draft);
}

// A counter-offer starts from the terms of the offer that it answers.
export function buildOffer(decision, partner, play, draft = draftOf(decision) ?? (decision.trade.offer && ownSides(decision.trade.offer))) {
  const { seat, trade } = decision;
  const [mine, theirs] = [trade.hands[seat], trade.hands[partner]];
  const fields = [];
  showTerms(mine, theirs, (side, name) => {
    const [max, why] = limit(side, name, mine, theirs, trade.cap);
    const value = max ? (draft?.[side][name] ?? 0) : 0;
    const input = element("input", { type: "number", min: 0, max, value, disabled: !max, ariaLabel: `${side} ${name}`, title: why });
    fields.push({ side, name, input, max, why });
    return [input, max ? "" : element("small", {}, why)];
  });
  const amounts = (wanted) =>
    Object.fromEntries(fields.filter(({ side }) => side === wanted).map(({ name, input }) => [name, Number(input.value)]));
  const offer = () => ({ partner, give: amounts("give"), get: amounts("get") });
  const fault = ({ give, get }) => {
    const wrong = fields.find(({ input }) => !input.validity.valid);
    if (wrong) return `The ${wrong.name} is a whole number from 0 to ${wrong.max}: ${wrong.why}.`;
    const both = Object.keys(give).find((name) => give[name] && get[name]);
    if (both) return `Put ${both} on one side only.`;
    return [give, get].every((side) => Object.values(side).some(Boolean)) ? "" : "Give something and get something.";
  };
  const send = element("button", { className: "main" }, "Send the offer");
  const check = () => {
    sessionStorage.setItem(decision.key, JSON.stringify(offer()));
    send.disabled = Boolean((byId("trade-note").textContent = fault(offer())));
  };
  cancel = () => {
    sessionStorage.removeItem(decision.key);
    trade.offer ? answerOffer(decision, play) : closeTrade();
  };
  byId("terms").oninput = check;
  byId("trade-form").onsubmit = (event) => {
    event.preventDefault();
    play({ offer: offer() });
  };
  byId("partner").replaceChildren(...trade.partners.map((each) => new Option(`Seat ${each}`, each, false, each === partner)));
  byId("partner").onchange = ({ target }) => buildOffer(decision, Number(target.value), play, offer());
  check();
  const title = trade.offer ? "Make a counter-offer" : `Make an offer (${trade.offers_left} left this turn)`;
  open(title, true, send, button(cancel, "", "Cancel"));
}
