// The one dialogue in which offers are built and answered. It leaves the table in view.

import { byId, element } from "./board.js";

const dialog = byId("trade");
dialog.addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());

export const closeTrade = () => dialog.close();

const button = (words, onclick, className = "") => element("button", { type: "button", onclick, className }, words);

function showTerms(mine, theirs, cell) {
  const rows = Object.keys(mine).map((name) => {
    const cells = [mine[name], cell("give", name), cell("get", name), theirs[name]];
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((each) => element("td", {}, each)));
  });
  byId("terms").replaceChildren(...rows);
}

function open(title, building, ...buttons) {
  byId("trade-title").textContent = title;
  byId("partner-field").hidden = !building;
  byId("trade-buttons").replaceChildren(...buttons);
  dialog.show();
}

export function answerOffer({ seat, trade, actions: [accept, decline] }, play) {
  const sides = { give: trade.offer.get, get: trade.offer.give };
  showTerms(trade.hands[seat], trade.hands[trade.maker], (side, name) => element("b", {}, sides[side][name] || "–"));
  byId("trade-note").textContent = "";
  const answer = ({ action }) => () => play({ action });
  open(`Seat ${trade.maker} makes you an offer`, false, button("Accept", answer(accept), "main"), button("Decline", answer(decline)));
}

export function buildOffer({ seat, trade }, partner, play) {
  const [mine, theirs] = [trade.hands[seat], trade.hands[partner]];
  const inputs = { give: {}, get: {} };
  showTerms(mine, theirs, (side, name) => {
    const [giver, taker] = side === "give" ? [mine, theirs] : [theirs, mine];
    const max = Math.min(giver[name], trade.cap - taker[name]);
    const properties = { type: "number", min: 0, max, value: 0, disabled: !max, ariaLabel: `${side} ${name}` };
    return (inputs[side][name] = element("input", properties));
  });
  const amounts = (side) => Object.fromEntries(Object.entries(inputs[side]).map(([name, input]) => [name, Number(input.value)]));
  const send = element("button", { className: "main" }, "Send the offer");
  const check = () => {
    const [give, get] = [amounts("give"), amounts("get")];
    const both = Object.keys(give).find((name) => give[name] && get[name]);
    const empty = [give, get].some((side) => !Object.values(side).some(Boolean));
    send.disabled = Boolean(both) || empty;
    byId("trade-note").textContent = both ? `Put ${both} on one side only.` : empty ? "Give something and get something." : "";
  };
  byId("terms").oninput = check;
  byId("trade-form").onsubmit = (event) => {
    event.preventDefault();
    play({ offer: { partner, give: amounts("give"), get: amounts("get") } });
  };
  byId("partner").replaceChildren(...trade.partners.map((each) => new Option(`Seat ${each}`, each, false, each === partner)));
  byId("partner").onchange = ({ target }) => buildOffer({ seat, trade }, Number(target.value), play);
  check();
  open("Make an offer", true, send, button("Cancel", closeTrade));
}
