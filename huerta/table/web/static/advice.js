// The panel with an adviser's action probabilities and value.

import { insist, newestOnly } from "./api.js";
import { byId, element } from "./board.js";

const SHOWN = 8;
const startAsking = newestOnly();
const percent = (share) => `${(100 * share).toFixed(0)}%`;
const say = (words, className = "") => element("p", { className }, words);

function probabilities({ actions, played, player }) {
  const isShown = ({ action }, rank) => rank < SHOWN || action === played;
  const rows = actions.filter(isShown).map(({ action, name, probability }) =>
    element(
      "tr",
      {},
      element("td", {}, action === played ? element("b", {}, `${name} (played by ${player ?? "the seat"})`) : name),
      element("td", {}, element("meter", { value: probability }), percent(probability)),
    ),
  );
  const rest = actions.filter((each, rank) => !isShown(each, rank));
  const share = percent(rest.reduce((sum, { probability }) => sum + probability, 0));
  const note = `Not shown: ${rest.length} more move${rest.length > 1 ? "s" : ""}, with ${share} in all.`;
  return [element("table", {}, ...rows), rest.length ? say(note, "note") : ""];
}

function opinion(advice) {
  const { bot, seat, player, value, actions, played_name: played } = advice;
  const sitting = player === "you" ? ", which you play" : player ? `, which ${player} plays` : "";
  const heading = say(`Adviser ${bot} on seat ${seat}${sitting}.${value === null ? "" : ` Value: ${value.toFixed(2)}.`}`);
  if (actions[0].probability !== null) return [heading, ...probabilities(advice)];
  return [heading, say(`It would play: ${actions[0].name}.`), played ? say(`Played by ${player ?? "the seat"}: ${played}.`) : ""];
}

// The game never waits for its adviser. A slow one is asked about one step at a time.
let asking = Promise.resolve();
let outdating = null;
const GRACE = 250; // milliseconds for which the last position's advice may stay, to spare a flicker

function show(...parts) {
  clearTimeout(outdating);
  outdating = null;
  byId("advice").replaceChildren(...parts);
}

// A failure stays in sight until the person chooses an adviser, or leaves the game.
let failure = "";

export function showAdvice(game, frame, isChosen = false) {
  const [wanted, adviser] = [startAsking(), byId("adviser").value];
  if (!frame || isChosen) failure = "";
  if (!frame || !adviser) return show(failure && say(failure));
  outdating ??= setTimeout(() => show(say(`${adviser} is thinking…`, "note")), GRACE);
  const query = new URLSearchParams({ adviser, step: frame.step });
  asking = asking.then(async () => {
    const answer = await insist(wanted, `games/${game}/advice?${query}`).catch(({ message }) => ({ problem: message }));
    if (!answer) return;
    if (answer.problem) {
      byId("adviser").value = "";
      sessionStorage.setItem(game, "");
      failure = `The adviser failed: ${answer.problem}`;
      return show(say(failure));
    }
    const silent = frame.has_record ? "There is no decision here." : "While you play, it speaks of your own decisions only.";
    show(...(answer.advice ? opinion(answer.advice) : [say(silent, "note")]));
  });
}
