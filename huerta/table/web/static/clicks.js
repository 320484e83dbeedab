// The second of a double click, or of a double key press, lands on whatever the first has put there.
// So it is dropped.

const REPEATABLE = ".stepper, input, select, summary";
const DOUBLE = { milliseconds: 400, pixels: 12 };
let before = null; // the latest click that counted

// Not every browser counts taps and clicks in `detail`.
const isSecond = ({ detail, timeStamp, x, y }) =>
  detail > 1 ||
  (before && timeStamp - before.timeStamp < DOUBLE.milliseconds && Math.hypot(x - before.x, y - before.y) < DOUBLE.pixels);

addEventListener(
  "click",
  (event) => {
    if (!event.detail || event.target.closest(REPEATABLE)) return; // a key's click counts 0
    if (isSecond(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      before = event;
    }
  },
  true,
);

let pressed = null; // the latest key press that counted

addEventListener(
  "keydown",
  (event) => {
    const moves = /^([1-9 ]|Enter)$/.test(event.key) && !event.target.closest(".stepper, dialog input, summary");
    const again = pressed?.key === event.key && event.timeStamp - pressed.timeStamp < DOUBLE.milliseconds;
    if (moves && (event.repeat || again)) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      pressed = event;
    }
  },
  true,
);
