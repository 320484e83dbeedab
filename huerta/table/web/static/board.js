// What the live table and a replay's page share. Words go into the page only ever as text.

export const byId = (id) => document.getElementById(id);
export const phone = matchMedia("(max-width: 600px), (max-height: 500px)");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const parsed = (svg) => new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;

export function showPicture(svg) {
  byId("board").replaceChildren(parsed(svg));
}

// A game's log only grows, so the lines that stand already are kept.
export function showLog(lines, speakers, fresh) {
  const log = byId("log");
  while (log.children.length > lines.length) log.lastChild.remove();
  for (const item of log.querySelectorAll(".new")) item.className = "";
  for (let at = log.children.length; at < lines.length; at++) {
    const who = speakers[at] ? element("span", { className: "who" }, speakers[at], " ") : "";
    log.append(element("li", {}, who, lines[at]));
  }
  for (let at = lines.length - fresh; at < lines.length; at++) log.children[at].className = "new";
  log.scrollTop = log.scrollHeight;
}

export const placeInWords = (moves, of, forced) => `move ${moves} of ${of}${forced ? " (forced)" : ""}`;

export function showPlace(at, last, running, words) {
  Object.assign(byId("slider"), { max: last, value: at });
  byId("count").textContent = words;
  byId("run").textContent = running ? "Pause" : "Play";
}

// A key is meant for the page as a whole, unless it is pressed in a list or in the form of an offer.
// The lists beside the table keep only the up and down keys, and let a game be stepped and paused.
export function isShortcut(event, isStepping = false) {
  const isBeside = isStepping && event.target.matches("#adviser, #pace");
  const typing = !isBeside && event.target.closest("dialog.building, select");
  return !typing && !byId("table").hidden && !event.ctrlKey && !event.altKey && !event.metaKey;
}

export function onStepping(here, goTo, toggle) {
  const steps = {
    first: ["Home", () => goTo(0)],
    back: ["ArrowLeft", () => goTo(Math.max(here() - 1, 0))],
    forth: ["ArrowRight", () => goTo(here() + 1)],
    last: ["End", () => goTo(Infinity)],
    run: ["p", toggle],
  };
  for (const [id, [key, step]] of Object.entries(steps)) {
    Object.assign(byId(id), { onclick: step, title: `Key: ${key}` });
    addEventListener("keydown", (event) => {
      if (event.key.toLowerCase() === key.toLowerCase() && isShortcut(event, true)) {
        event.preventDefault();
        step();
      }
    });
  }
  byId("slider").oninput = (event) => goTo(event.target.valueAsNumber);
}
