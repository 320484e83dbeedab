// The second click of a double click lands on whatever the first has put there, so it is dropped.

const REPEATABLE = ".stepper, input, select, summary";
const DOUBLE_TAP = { milliseconds: 350, pixels: 20 };
let touched = false;
let before = null;

addEventListener("pointerdown", (event) => (touched = event.pointerType === "touch"), true);

// Not every phone counts taps in `detail`.
const isSecondTap = ({ timeStamp, x, y }) =>
  touched &&
  before &&
  timeStamp - before.timeStamp < DOUBLE_TAP.milliseconds &&
  Math.hypot(x - before.x, y - before.y) < DOUBLE_TAP.pixels;

addEventListener(
  "click",
  (event) => {
    if (!event.detail || event.target.closest(REPEATABLE)) return; // a key's click counts 0
    if (event.detail > 1 || isSecondTap(event)) {
      event.preventDefault();
      event.stopPropagation();
    }
    before = event;
  },
  true,
);
