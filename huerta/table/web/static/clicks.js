// The second click of a double click lands on whatever the first has put there, so it is dropped.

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
