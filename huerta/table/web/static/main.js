// Shows the lobby or the game that the address names, and keeps its bots moving.

import { showAdvice } from "./advice.js";
import { ask, complain, reporting } from "./api.js";
import { byId, onStepping, phone, showLog, showPicture, showPlace } from "./board.js";
import { showDecision } from "./decision.js";
import { showLobby } from "./lobby.js";

let game = ""; // its id
let frame = null;
let running = true;
let timer = null;
let requests = 0; // only the answer to the latest is shown

function prompt() {
  if (frame.decision) return `Your move, seat ${frame.decision.seat}: click an outlined piece, or choose here`;
  if (frame.at < frame.moves) return frame.waits_for ? "Looking back" : "Step through the game";
  if (frame.waits_for) return running ? "The bots are playing" : "Paused";
  return "The end";
}

function show() {
  const focusLost = () => !document.activeElement || document.activeElement === document.body;
  showPicture(frame.svg);
  showLog(frame.lines);
  showPlace(frame.at, frame.moves, running, `move ${frame.at} of ${frame.moves}`);
  showAdvice(frame);
  showDecision(frame.decision, play);
  byId("prompt").textContent = prompt();
  byId("words").textContent = frame.words;
  Object.assign(byId("save"), { hidden: !frame.has_record, href: `api/games/${game}/record` });
  Object.assign(byId("table").dataset, { at: frame.at, waits: frame.at < frame.moves ? "past" : frame.waits_for });
  if (focusLost()) byId("prompt").focus({ preventScroll: true });
  if (running && (frame.at < frame.moves || frame.waits_for === "bot")) {
    timer = setTimeout(reporting(() => goTo(frame.at + 1)), byId("pace").value);
  }
}

// Fetch and show a moment of the game, after playing a move if one is given.
async function look(at, move) {
  const request = ++requests;
  clearTimeout(timer);
  byId("table").dataset.waits = "server";
  try {
    if (move) await ask(`games/${game}/moves`, "POST", { at: frame.moves, ...move });
  } catch (error) {
    complain(error.message);
    running = false;
  }
  const query = new URLSearchParams({ narrow: phone.matches, adviser: byId("adviser").value });
  if (at < Infinity) query.set("at", at);
  if (request !== requests) return;
  const answer = await ask(`games/${game}?${query}`).catch((error) => {
    byId("adviser").value = ""; // it may be what failed
    throw error;
  });
  if (request !== requests) return;
  frame = answer;
  show();
}

const goTo = (at) => (at === frame.moves + 1 && frame.waits_for === "bot" ? look(Infinity, {}) : look(at));

const play = reporting((move) => {
  complain("");
  running = true;
  return look(Infinity, move);
});

const route = reporting(async () => {
  [game, frame, requests] = [encodeURIComponent(location.hash.slice(1)), null, requests + 1];
  clearTimeout(timer);
  showDecision(null);
  const menu = await ask("menu");
  const listed = menu.open.find(({ id }) => id === game);
  complain(game && !listed ? "That game is not open any more." : "");
  byId("lobby").hidden = Boolean(listed);
  byId("table").hidden = byId("leave").hidden = !listed;
  byId("save").hidden = true;
  if (!listed) return showLobby(menu);
  const bots = menu.games.find(({ title }) => title === listed.title).bots;
  byId("adviser").replaceChildren(new Option("nobody", ""), ...bots.map((bot) => new Option(bot)));
  const watching = listed.names.length && !listed.names.includes("you");
  byId("adviser").value = sessionStorage.getItem(game) ?? (watching ? bots[0] : "");
  running = listed.names.length > 0;
  await look(running ? Infinity : 0);
});

const refresh = reporting(() => frame && look(frame.at));

onStepping(
  () => frame.at,
  reporting((at) => {
    running = at === Infinity && frame.playing;
    return goTo(at);
  }),
  () => {
    running = !running;
    refresh();
  },
);
byId("adviser").onchange = ({ target }) => {
  sessionStorage.setItem(game, target.value);
  refresh();
};
phone.onchange = refresh;
onhashchange = route;
route();
