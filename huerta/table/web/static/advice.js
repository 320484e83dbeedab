// The panel with an agent's action probabilities and value.

import { byId, element } from "./board.js";

const SHOWN = 8;

export function showAdvice({ advice, has_record: nothingSecret }) {
  if (!advice) {
    const waits = byId("adviser").value && !nothingSecret;
    return byId("advice").replaceChildren(waits ? "While you play, it speaks of your own decisions only." : "");
  }
  const rows = advice.actions
    .filter(({ action }, rank) => rank < SHOWN || action === advice.played)
    .map(({ action, name, probability }) =>
      element(
        "tr",
        {},
        element("td", {}, action === advice.played ? element("b", {}, `${name} (played)`) : name),
        element("td", {}, element("meter", { value: probability }), `${(100 * probability).toFixed(0)}%`),
      ),
    );
  const value = advice.value === null ? "" : ` Value: ${advice.value.toFixed(2)}.`;
  byId("advice").replaceChildren(
    element("p", {}, `${advice.bot} in seat ${advice.seat}.${value}`),
    element("table", {}, ...rows),
  );
}
