// Choosing a game, its variants and its players.

import { ask, reporting } from "./api.js";
import { byId, element } from "./board.js";

const YOU = null;

function dropdown(name, label, values, chosen, spell) {
  const options = values.map((value) => new Option(spell(value), JSON.stringify(value)));
  const select = element("select", { name }, ...options);
  select.value = JSON.stringify(chosen);
  return element("label", {}, label, select);
}

const selects = (id) => [...byId(id).querySelectorAll("select")];
const valueOf = (select) => JSON.parse(select.value);
const chosenOptions = () => Object.fromEntries(selects("options").map((each) => [each.name, valueOf(each)]));
const inWords = (value) =>
  ({ true: "on", false: "off", null: "none" })[JSON.stringify(value)] ?? String(value).replaceAll("_", " ");
const title = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ").replace("um players", "umber of players");

function showSeats(game) {
  const options = chosenOptions();
  const before = selects("seats").map(valueOf);
  const count = options.mode === "solo" ? 1 : options.num_players;
  const seats = Array.from({ length: count }, (_, seat) => {
    const usual = seat ? game.bots[0] : YOU;
    const chosen = [YOU, ...game.bots].includes(before[seat]) ? before[seat] : usual;
    const label = count === 1 ? "Both bugs" : `Seat ${seat}`;
    return dropdown(`seat${seat}`, label, [YOU, ...game.bots], chosen, (bot) => bot ?? "you");
  });
  byId("seats").replaceChildren(...seats);
  byId("seats").onchange = ({ target }) => {
    for (const other of selects("seats")) {
      if (other !== target && valueOf(other) === YOU && valueOf(target) === YOU) other.selectedIndex = 1;
    }
  };
}

function showOptions(game) {
  const fields = Object.entries(game.choices).map(([key, values]) =>
    dropdown(key, title(key), values, game.options[key], inWords),
  );
  byId("options").replaceChildren(...fields);
  byId("options").onchange = () => {
    if (chosenOptions().mode === "solo") byId("new-game").elements.num_players.value = "2";
    showSeats(game);
  };
  showSeats(game);
}

function showOpenGames(open) {
  byId("open-games").hidden = !open.length;
  const rows = open.map(({ id, title, names, over }) => {
    const words = `${title}: ${names.join(", ") || "a record"}${over ? " (over)" : ""}`;
    const close = reporting(async () => {
      await ask(`games/${id}`, "DELETE");
      showOpenGames((await ask("menu")).open);
    });
    return element("li", {}, element("a", { href: `#${id}` }, words), element("button", { onclick: close }, "Close"));
  });
  byId("open").replaceChildren(...rows);
}

export function showLobby({ games, open }) {
  const game = () => games[byId("game").selectedIndex];
  if (!byId("game").length) {
    byId("game").append(...games.map((each) => new Option(each.title, each.game)));
    showOptions(game());
  }
  byId("game").onchange = () => showOptions(game());
  const start = async (path, body) => {
    byId("lobby").inert = true;
    try {
      location.hash = (await ask(path, "POST", body)).id;
    } finally {
      byId("lobby").inert = false;
      byId("upload").value = "";
    }
  };
  byId("new-game").onsubmit = reporting(async (event) => {
    event.preventDefault();
    await start("games", { game: game().game, options: chosenOptions(), seats: selects("seats").map(valueOf) });
  });
  byId("upload").onchange = reporting(({ target }) => target.files.length && start("records", target.files[0]));
  showOpenGames(open);
}
