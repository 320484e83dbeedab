// What the live table and a replay's page share. Words go into the page only ever as text.

export const byId = (id) => document.getElementById(id);
export const phone = matchMedia("(max-width: 600px)");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showPicture(svg) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  byId("board").replaceChildren(picture);
}

// Each line is the number of moves after which it happened, and its words.
export function showLog(lines) {
  const newest = lines.at(-1)?.[0];
  const log = byId("log");
  log.replaceChildren(
    ...lines.map(([moves, words]) => element("li", { className: moves === newest ? "new" : "" }, words)),
  );
  log.scrollTop = log.scrollHeight;
}

export function showPlace(at, last, running, words) {
  Object.assign(byId("slider"), { max: last, value: at });
  byId("count").textContent = words;
  byId("run").textContent = running ? "Pause" : "Play";
}

// True if a key that was pressed is meant for the page as a whole.
export function isShortcut(event) {
  const typing = event.target.closest("input, select, dialog");
  return !typing && !event.ctrlKey && !event.altKey && !event.metaKey;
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
      if (event.key === key && isShortcut(event) && !byId("table").hidden) {
        event.preventDefault();
        step();
      }
    });
  }
  byId("slider").oninput = (event) => goTo(event.target.valueAsNumber);
}
