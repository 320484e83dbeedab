// Choosing a game, its variants and its players. The server says what goes together.

import { ask, complain, insist, newestOnly, reporting } from "./api.js";
import { byId, element } from "./board.js";

const YOU = null;
const startAsking = newestOnly();
let table = null; // the server's latest answer
let wishes = {}; // the options that were chosen, even those that this table has no use for
let lineUp = []; // likewise the bots, by seat
let settled = Promise.resolve();

function dropdown(name, label, values, chosen, spell, words) {
  const options = values.map((value) => new Option(spell(value), JSON.stringify(value)));
  const select = element("select", { name }, ...options);
  select.value = JSON.stringify(chosen);
  return element("label", {}, label, select, element("small", {}, words));
}

const selects = (id) => [...byId(id).querySelectorAll("select")];
const valueOf = (select) => JSON.parse(select.value);
const inWords = (value) =>
  ({ true: "on", false: "off", null: "none" })[JSON.stringify(value)] ?? String(value).replaceAll("_", " ");
const title = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ").replace("um players", "umber of players");

function refill(id, fields) {
  const focused = document.activeElement?.name;
  byId(id).replaceChildren(...fields);
  selects(id).find(({ name }) => name === focused)?.focus();
}

// If your seat has gone, you take the last one that is left.
function showSeats(before) {
  const bots = table.bots.map(({ name }) => name);
  const own = Math.min(before.length ? before.indexOf(YOU) : 0, table.players - 1);
  const seats = Array.from({ length: table.players }, (_, seat) => {
    const chosen = seat === own ? YOU : bots.includes(before[seat]) ? before[seat] : bots[0];
    const words = table.bots.find(({ name }) => name === chosen)?.words ?? "";
    const label = table.players === 1 ? "Both bugs" : `Seat ${seat}`;
    return dropdown(`seat${seat}`, label, [YOU, ...bots], chosen, (bot) => bot ?? "you", words);
  });
  refill("seats", seats);
}

function refresh(options) {
  const wanted = startAsking();
  byId("new-game").ariaBusy = true;
  settled = reporting(async () => {
    const answer = await insist(wanted, "choices", "POST", { game: byId("game").value, options });
    if (!answer) return;
    table = answer;
    byId("goal").textContent = table.goal;
    refill("options", table.fields.map(({ key, values, value, words }) => dropdown(key, title(key), values, value, inWords, words)));
    showSeats(lineUp);
    byId("refusals").textContent = table.refusals.join("\n");
    byId("new-game").ariaBusy = false;
  })();
}

byId("game").onchange = () => {
  byId("options").replaceChildren();
  refresh((wishes = {}));
};
byId("options").onchange = ({ target }) => refresh((wishes = { ...wishes, [target.name]: valueOf(target) }));
byId("seats").onchange = ({ target }) => {
  const taken = valueOf(target) === YOU;
  const shown = selects("seats").map((each) => (taken && each !== target && valueOf(each) === YOU ? "" : valueOf(each)));
  const beyond = lineUp.slice(shown.length).map((bot) => bot ?? "");
  showSeats((lineUp = [...shown, ...beyond]));
};

async function start(path, body) {
  byId("lobby").inert = true;
  try {
    await settled;
    location.hash = (await ask(path, "POST", body())).id;
  } finally {
    byId("lobby").inert = false;
    byId("upload").value = "";
  }
}

byId("new-game").onsubmit = reporting(async (event) => {
  event.preventDefault();
  await start("games", () => ({ game: byId("game").value, options: table.options, seats: selects("seats").map(valueOf) }));
});
byId("upload").onchange = reporting(({ target }) => target.files.length && start("records", () => target.files[0]));

function showOpenGames(open) {
  byId("open-games").hidden = !open.length;
  const rows = open.map(({ id, title, names, over, live, moves, variants, result, opened }) => {
    const stage = !live ? "a record" : over ? "over" : `move ${moves}`;
    const words = `${title}${names.length ? `: ${names.join(", ")}` : ""} (${stage})`;
    const close = reporting(async () => {
      if (live && !over && !confirm(`This game is still in play. Close it?\n\n${words}`)) return;
      complain("");
      await ask(`games/${id}`, "DELETE");
      showOpenGames((await ask("menu")).open);
    });
    const chosen = Object.entries(variants).map(([key, value]) => `${inWords(key)}: ${inWords(value)}`);
    const date = new Date(1000 * opened).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = element("small", {}, [date, ...chosen, result].filter(Boolean).join(" · "));
    return element("li", {}, element("span", {}, element("a", { href: `#${id}` }, words), facts), element("button", { onclick: close }, "Close"));
  });
  byId("open").replaceChildren(...rows);
}

export function showLobby({ games, open }) {
  if (!byId("game").length) {
    byId("game").append(...games.map((each) => new Option(each.title, each.game)));
    refresh({});
  }
  showOpenGames(open);
}
