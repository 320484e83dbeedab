// A replay's page. It follows static/board.js in one script.

const film = JSON.parse(byId("film").textContent);
const last = film.steps.length - 1;
let place = 0;
let timer = null;

function show(wanted, running = false) {
  place = Math.min(wanted, last);
  clearTimeout(timer);
  timer = running && place < last ? setTimeout(() => show(place + 1, true), 1000 * film.seconds) : null;
  showPicture(film[phone.matches ? "narrow" : "wide"][place].map((part) => film.parts[part]).join(""));
  const { moves, lines, reason } = film.steps[place];
  showLog(film.lines.slice(0, lines), film.speakers, lines - (film.steps[place - 1]?.lines ?? 0));
  showPlace(place, last, timer !== null, placeInWords(moves, film.steps[last].moves, reason));
  byId("explanation").textContent = reason;
}

onStepping(() => place, show, () => show(place === last ? 0 : place, timer === null));
phone.onchange = () => show(place);
show(0);
