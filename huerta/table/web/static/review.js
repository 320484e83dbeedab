// The review after a game: the chance to win over time, and the costliest moves.

import { byId, element, phone } from "./board.js";
import { row } from "./guide.js";

const COLOURS = ["#1558b0", "#b4500f", "#2e7d32", "#8e3a9d", "#00777f", "#6b5a45"];
const MARGIN = { left: 44, right: 12, top: 10, bottom: 24 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A team has an expected reward from -1 to 1, and rivals have chances.
function chart({ chances, worst, team }, title) {
  const [width, height, low, last] = [phone.matches ? 350 : 760, 210, team ? -1 : 0, chances.length - 1];
  const x = (move) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * move) / Math.max(last, 1);
  const y = (value) => MARGIN.top + ((height - MARGIN.top - MARGIN.bottom) * (1 - value)) / (1 - low);
  const label = (left, top, anchor, words) => shape("text", { x: left, y: top, "text-anchor": anchor, "font-size": 12 }, words);
  const grid = [low, (low + 1) / 2, 1].flatMap((value) => [
    shape("path", { d: `M${x(0)} ${y(value)}H${x(last)}`, stroke: "#cdbb97" }),
    label(MARGIN.left - 6, y(value) + 4, "end", team ? value : `${100 * value}%`),
  ]);
  const lines = chances[0].map((_, seat) => {
    const points = chances.map((all, move) => `${x(move)},${y(all[seat])}`).join(" ");
    return shape("polyline", { points, fill: "none", stroke: COLOURS[seat], "stroke-width": 2 });
  });
  const marks = worst.map(({ move, seat }) =>
    shape("circle", { cx: x(move), cy: y(chances[move][team ? 0 : seat]), r: 5, fill: "none", stroke: "#33261a", "stroke-width": 2 }),
  );
  const ends = [label(x(0), height - 5, "start", "move 0"), label(x(last), height - 5, "end", `move ${last}`)];
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, ...grid, ...ends, ...lines, ...marks);
}

export function showReview(review, playing, goTo) {
  const { chances, worst, team, names, exact, judge } = review;
  const title = team ? "The team's expected reward" : "The chance to win";
  const keys = chances[0].map((_, seat) => {
    const key = element("span", { className: "key" }, team ? "━ the team" : `━ Seat ${seat} ${names[seat] ?? ""}`);
    key.style.color = COLOURS[seat];
    return key;
  });
  const moves = worst.map(({ move, step, seat, played, better, loss }) => {
    const link = element("button", { onclick: () => goTo(step) }, `move ${move}`);
    return row("td", link, playing ? played : `Seat ${seat}: ${played}`, better, team ? loss.toFixed(2) : `${(100 * loss).toFixed(1)}%`);
  });
  const judged = exact ? "The solver judges the moves exactly" : `${judge} judges the moves, and it can be wrong`;
  byId("review").replaceChildren(
    element("h2", {}, title),
    chart(review, title),
    element("p", {}, ...keys),
    element("h3", {}, playing ? "Your costliest moves" : "The costliest moves"),
    moves.length ? element("table", {}, row("th", "", "played", "better", "cost"), ...moves) : element("p", {}, "The judge found none."),
    element("p", { className: "note" }, `The chart is an estimate, and its rings mark these moves. ${judged}.`),
  );
  byId("review").hidden = false;
  byId("review").scrollIntoView({ block: "start" });
}
