"use strict";

const QUADRANTS = ["up_left", "down_left", "up_right", "down_right"];
const SOURCES = { manual: "Saved.", emulator: "Labelled by the emulator.", import: "Imported." };
const element = (id) => document.getElementById(id);

let place = 0;
let frame = null;
// Keys are handled one after another, so that quick typing never labels the wrong frame.
let pending = Promise.resolve();

async function request(target, options) {
  const response = await fetch(`frames/${target}`, options);
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  if (target !== place || frame === null) element("frame").src = `frames/${target}.png`;
  [place, frame] = [target, content];
  draw();
}

function draw() {
  for (const button of document.querySelectorAll("[data-label]")) {
    const label = button.dataset.label;
    button.setAttribute("aria-pressed", frame.labels[label]);
    button.querySelector("small").textContent = `classifier: ${Math.round(100 * frame.scores[label])}%`;
  }
  const guess = frame.source === null;
  element("labels").classList.toggle("guess", guess);
  element("status").textContent = guess
    ? "No labels yet: this is the classifier's guess."
    : (SOURCES[frame.source] ?? "Labelled.");
  element("place").textContent = `Frame ${place + 1} of ${frame.total}; ${frame.checked} checked`;
  element("file").textContent = frame.file_name;
  element("error").textContent = "";
}

function save(labels) {
  const body = JSON.stringify({ file_name: frame.file_name, labels });
  return request(place, { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

function toggle(label) {
  const labels = { ...frame.labels, [label]: !frame.labels[label] };
  if (label === "no_diver") for (const quadrant of QUADRANTS) labels[quadrant] = false;
  labels.no_diver = !QUADRANTS.some((quadrant) => labels[quadrant]);
  return save(labels);
}

const move = (by) => request(Math.min(Math.max(place + by, 0), frame.total - 1));
const MOVES = {
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  enter: () => save(frame.labels).then(() => move(1)),
};

function enqueue(action) {
  pending = pending.then(action).catch((error) => {
    const cause = error instanceof TypeError ? "The server does not answer." : error.message;
    element("error").textContent = `Not done. ${cause}`;
  });
}

const actions = new Map();
for (const button of document.querySelectorAll("button")) {
  const { key, label } = button.dataset;
  actions.set(key, label ? () => toggle(label) : MOVES[key]);
  button.addEventListener("click", () => enqueue(actions.get(key)));
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!actions.has(key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key held down may browse, but must not accept frames that no one has looked at.
  if (!event.repeat || key.startsWith("arrow")) enqueue(actions.get(key));
});

enqueue(() => request(0));
