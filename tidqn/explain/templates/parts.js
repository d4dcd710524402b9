// What the other scripts share. Names come from users' files, so they only ever go into `textContent`.
const byId = (id) => document.getElementById(id);

// Okabe and Ito's palette, which colour-blind readers can tell apart.
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#8c8c00"];
const taskColour = (index) => (index < 0 ? "#9aa1ab" : PALETTE[index % PALETTE.length]);

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function addKey(legend, name, colour) {
  add(legend, "span", name).style.setProperty("--colour", colour);
}

function embedded(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Blob([bytes]);
}

function format(value) {
  // What rounding leaves of a sum or a difference that should be 0.
  const NOISE = 1e-9;
  if (value === null) return "not finite";
  if (Math.abs(value) < NOISE) return "0";
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

// The index of the last item whose key is at most `value`, or -1.
function lastAtMost(items, value, key = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const holds = (spans, moment) => spans[lastAtMost(spans, moment, (span) => span[0])]?.[1] >= moment;
const has = (moments, moment) => moments[lastAtMost(moments, moment)] === moment;

const data = await new Response(embedded(byId("data")).stream().pipeThrough(new DecompressionStream("deflate"))).json();
const gameOf = (moment) => lastAtMost(data.games, moment, (game) => game[0]);
const stepOf = (moment) => moment - data.games[gameOf(moment)][0];
// A game's last moment is only arrived at: no action follows it.
const acts = (moment) => moment < data.games[gameOf(moment)][1];
