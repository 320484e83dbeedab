// The panels that explain a game: its rules, its legend, its dangers and its ending.

import { byId, element, parsed } from "./board.js";

const CLICKABLE = "A dashed blue outline marks what you can click.";

export function showGuide({ rules, legend }) {
  byId("rules").replaceChildren(...rules.flatMap(([topic, words]) => [element("dt", {}, topic), element("dd", {}, words)]));
  const marks = legend.map(([words, svg]) => element("li", {}, parsed(svg), words));
  byId("legend").replaceChildren(...marks, element("li", {}, CLICKABLE));
}

byId("to-rules").onclick = (event) => {
  event.preventDefault();
  byId("rules").parentElement.open = true;
  byId("guide").scrollIntoView();
};

export function showDangers(dangers) {
  byId("dangers").hidden = !dangers.length;
  byId("dangers").querySelector("ul").replaceChildren(...dangers.map((words) => element("li", {}, words)));
}

export const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

// Tell whether the ending has only now come into view.
export function showEnding(ending) {
  const arrives = ending && byId("ending").hidden;
  byId("ending").hidden = !ending;
  if (!ending) return;
  byId("headline").textContent = ending.headline;
  byId("reasons").replaceChildren(...ending.reasons.map((words) => element("p", {}, words)));
  const ifPlaced = (cell) => (ending.standings[0].place ? [cell] : []);
  byId("standings").replaceChildren(
    row("th", ...ifPlaced("place"), "player", ending.unit),
    ...ending.standings.map(({ place, seat, name, score, sum }) => {
      const player = element("span", {}, `Seat ${seat}${name && ` · ${name}`}`, element("small", {}, sum));
      return row("td", ...ifPlaced(place), player, score);
    }),
  );
  return arrives;
}
