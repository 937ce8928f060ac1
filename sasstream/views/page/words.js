// Numbers as words, and text as elements. Nothing is ever parsed as HTML.

const UNKNOWN = "–";
const known = (value) => value !== null && value !== undefined;
const byId = (id) => document.getElementById(id);
const count = (value) => Math.round(value).toLocaleString("en-US");
const digits = (value, n = 3) =>
  !known(value) ? UNKNOWN : Math.abs(value) >= 10 ** (n - 1) ? count(value) : value.toPrecision(n);
const percent = (share) => `${digits(100 * share, 2)}%`;

function duration(seconds) {
  if (!known(seconds)) return UNKNOWN;
  if (seconds < 9.95) return `${+seconds.toPrecision(2)} s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  if (whole < 120) return `${whole} s`;
  if (whole < 3600) return `${minutes} min` + (whole % 60 ? ` ${whole % 60} s` : "");
  return `${count(Math.floor(minutes / 60))} h` + (minutes % 60 ? ` ${minutes % 60} min` : "");
}

/** Local time, with the year first. */
const moment = (iso) => (iso ? new Date(iso).toLocaleString("sv-SE") : UNKNOWN);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Only on a change, so that a selection lasts and a screen reader keeps quiet. */
function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function fill(target, children) {
  const fresh = target.cloneNode();
  for (const child of children) fresh.append(child);
  if (!fresh.isEqualNode(target)) target.replaceChildren(...fresh.children);
}
