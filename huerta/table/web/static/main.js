// Shows the lobby or the game that the address names, and keeps its bots moving.

import "./clicks.js";
import { showAdvice } from "./advice.js";
import { ask, complain, insist, newestOnly, reporting } from "./api.js";
import { byId, onStepping, phone, placeInWords, showLog, showPicture, showPlace } from "./board.js";
import { bringIntoSight, showDecision } from "./decision.js";
import { showDangers, showEnding, showGuide } from "./guide.js";
import { showLobby } from "./lobby.js";
import { showReview } from "./review.js";

const PATIENCE = 1.5; // seconds, after which the page says that a bot is still thinking
const STALE = "That move was not played: the game had gone on, perhaps in another tab. This is the table now.";
const startLooking = newestOnly();
let game = ""; // its id
let frame = null;
let heading = 0; // the step that was last asked for, so that quick presses add up
let running = true;
let timer = null;

const isLatest = () => frame.step === frame.steps;
const pace = () => Number(byId("pace").value);

function prompt() {
  const { decision, trouble } = frame;
  if (decision) return [`Your move, seat ${decision.seat}`, decision.words];
  if (trouble?.problem) {
    const again = trouble.retries ? `Retry ${trouble.retries} failed too: ` : "";
    return [`${trouble.bot} failed in seat ${trouble.seat}`, `${again}${trouble.problem}. The server's terminal has any traceback.`];
  }
  if (trouble) return [`${trouble.bot} is still thinking in seat ${trouble.seat}`, ""];
  if (frame.forced) return ["A forced move", frame.forced];
  if (frame.ending) return ["The end", ""];
  if (!frame.waits_for) return [running && !isLatest() ? "Playing on" : "Step through the game", ""];
  return [running ? "The bots are playing" : isLatest() ? "Paused" : "Looking back", ""];
}

function show() {
  const focusLost = () => !document.activeElement || document.activeElement === document.body;
  const failed = Boolean(frame.trouble?.problem);
  showPicture(frame.svg);
  showLog(frame.lines.map(([, words]) => words), frame.speakers, frame.new_lines);
  const wasRunning = running;
  if (isLatest() && !frame.waits_for) running = false;
  showPlace(frame.step, frame.steps, running, placeInWords(frame.at, frame.moves, frame.forced));
  showAdvice(game, frame);
  showDecision(frame.decision && { ...frame.decision, key: `${game} ${frame.at}` }, play);
  showDangers(frame.dangers);
  if (showEnding(frame.ending) && wasRunning) {
    byId("ending").scrollIntoView({ block: "nearest" });
    byId("headline").focus({ preventScroll: true });
  }
  [byId("prompt").textContent, byId("explanation").textContent] = prompt();
  byId("answer").textContent = frame.answer;
  byId("notice").textContent = frame.notice;
  byId("words").textContent = frame.words;
  byId("decision").hidden = Boolean(frame.ending);
  byId("rescue").hidden = !frame.trouble;
  byId("retry").hidden = !failed;
  byId("keep").hidden = !frame.waits_for;
  Object.assign(byId("unsaved"), { textContent: frame.unsaved, hidden: !frame.unsaved });
  Object.assign(byId("save"), { hidden: !frame.has_record, href: `api/games/${game}/record` });
  Object.assign(byId("table").dataset, { at: frame.at, waits: !isLatest() ? "past" : failed ? "rescue" : frame.waits_for });
  if (focusLost()) byId(frame.ending ? "headline" : "prompt").focus({ preventScroll: true });
  if (frame.decision) bringIntoSight(`${game} ${frame.at}`, frame.decision.seat);
  if (running && !failed && (!isLatest() || frame.waits_for === "bot")) {
    timer = setTimeout(reporting(goOn), frame.trouble ? 0 : pace());
  } else if (frame.trouble && !failed) {
    timer = setTimeout(refresh, 1000 * PATIENCE); // a bot goes on thinking during a pause
  }
}

// Fetch and show a step, after playing a move if one is given. A move that comes twice plays once.
async function look(step, { move, onward = false } = {}) {
  const wanted = startLooking();
  clearTimeout(timer);
  heading = Math.min(step, frame?.steps ?? 0);
  byId("table").dataset.waits = "server";
  try {
    const sent = move && (await insist(wanted, `games/${game}/moves`, "POST", { at: frame.moves, patience: PATIENCE, ...move }));
    if (sent?.played === false && Object.keys(move).length) complain(STALE);
  } catch (error) {
    complain(error.message);
    running = false;
  }
  const query = new URLSearchParams({ narrow: phone.matches, onward });
  if (step < Infinity) query.set("step", step);
  const answer = await insist(wanted, `games/${game}?${query}`);
  if (!answer) return;
  [frame, heading] = [answer, answer.step];
  show();
}

// At the pace "at once", a game in play goes straight to its latest step.
const next = () => (running && !pace() && frame.waits_for ? Infinity : frame.step + 1);
const goOn = () => look(next(), { move: isLatest() && frame.waits_for === "bot" && {}, onward: true });

const play = reporting((move) => {
  if (byId("table").dataset.waits === "server") return;
  complain("");
  running = true;
  return look(next(), { move, onward: true });
});

const goTo = reporting((step) => {
  if (!frame) return;
  running = step === Infinity && frame.playing;
  return step === frame.steps + 1 && isLatest() ? goOn() : look(step);
});

const refresh = reporting(() => frame && look(heading));

const handOver = (bot) =>
  reporting(async () => {
    const wanted = { at: frame.moves, bot: bot() };
    if (wanted.bot) wanted.seat = frame.trouble.seat;
    const { seated } = await ask(`games/${game}/seats`, "POST", wanted);
    complain(seated || !wanted.bot ? "" : `The game ended before ${wanted.bot} could take the seat.`);
    running = true;
    await look(Infinity);
  });

const route = reporting(async () => {
  const wanted = startLooking();
  [game, frame] = [encodeURIComponent(location.hash.slice(1)), null];
  clearTimeout(timer);
  showDecision(null);
  showAdvice(game, null);
  showLog([], [], 0);
  byId("table").dataset.waits = "server";
  const menu = await insist(wanted, "menu");
  if (!menu) return;
  const listed = menu.open.find(({ id }) => id === game);
  const about = listed && (await insist(wanted, `games/${game}/about`));
  if (!wanted()) return;
  complain(game && !listed ? "That game is not open any more." : "");
  byId("lobby").hidden = Boolean(listed);
  for (const id of ["table", "leave", "to-rules"]) byId(id).hidden = !listed;
  for (const id of ["save", "keep", "ending", "review", "unsaved"]) byId(id).hidden = true;
  scrollTo(0, 0);
  if (!listed) return showLobby(menu);
  showGuide(about);
  Object.assign(byId("again"), { hidden: !listed.live, disabled: false });
  byId("substitute").replaceChildren(...about.bots.map((bot) => new Option(bot)));
  byId("adviser").replaceChildren(new Option("nobody", ""), ...about.bots.map((bot) => new Option(bot)));
  const adviser = sessionStorage.getItem(game) ?? (listed.live && !listed.names.includes("you") ? about.bots[0] : "");
  byId("adviser").value = about.bots.includes(adviser) ? adviser : "";
  running = listed.live;
  await look(running ? Infinity : 0);
});

onStepping(
  () => heading,
  goTo,
  () => {
    running = !running;
    refresh();
  },
);
byId("adviser").onchange = ({ target }) => {
  sessionStorage.setItem(game, target.value);
  showAdvice(game, frame, true);
};
byId("pace").value = sessionStorage.getItem("pace") ?? byId("pace").value;
byId("pace").onchange = ({ target }) => sessionStorage.setItem("pace", target.value);
byId("retry").onclick = handOver(() => null);
byId("hand-over").onclick = handOver(() => byId("substitute").value);
byId("again").onclick = reporting(async ({ target }) => {
  target.disabled = true; // until the new game is shown
  try {
    location.hash = (await ask(`games/${game}/again`, "POST")).id;
  } catch (error) {
    target.disabled = false;
    throw error;
  }
});
byId("ask-review").onclick = reporting(async () => {
  const [asked, review] = [game, await ask(`games/${game}/review`)];
  if (asked !== game) return;
  complain("");
  showReview(review, frame.playing, async (step) => {
    await goTo(step);
    byId("board").scrollIntoView({ block: "nearest" });
  });
});
phone.onchange = refresh;
history.scrollRestoration = "manual";
onhashchange = route;
route();
