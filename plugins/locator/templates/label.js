// The labelling page. A label is saved only for a frame that was on screen when its key was pressed, and the
// page shows only what the server has confirmed.

import { draw, element } from "./label-drawing.js";

const QUADRANTS = ["up_left", "down_left", "up_right", "down_right"];
const MILLISECONDS = { toBrowse: 120, toSee: 250, toStall: 1500, toGiveUp: 15000 };
const MOST_UNDOS = 1000;

const state = {
  view: null,
  show: "all",
  marks: true,
  // What undo puts back, the latest last. It outlives a reload.
  changes: JSON.parse(sessionStorage.getItem("changes") ?? "[]"),
  saving: false,
  stalled: false,
  // A change that was not saved. Nothing else happens until the user tries it again or drops it.
  failed: null,
  error: "",
  notice: "",
};
// This showing of a frame: since when, how it was reached, and the quadrant that was toggled last.
let visit = {};
const waiting = [];

const shownFor = () => performance.now() - visit.since;

function update(changes) {
  Object.assign(state, changes);
  draw(state);
}

// Talking to the server

async function ask(query, change) {
  const abort = new AbortController();
  const timers = [
    setTimeout(() => update({ stalled: true }), MILLISECONDS.toStall),
    setTimeout(() => abort.abort(), MILLISECONDS.toGiveUp),
  ];
  const post = change && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(change) };
  try {
    const response = await fetch(`frame?${new URLSearchParams(query)}`, { ...post, signal: abort.signal });
    const answer = await response.json();
    if (answer.frame?.image) await decode(answer.frame);
    return answer;
  } catch {
    const restart = state.view ? ` If it has stopped, run: ${state.view.commands.label}` : "";
    return { error: `The server does not answer.${restart}`, lost: true };
  } finally {
    timers.forEach(clearTimeout);
    state.stalled = false;
  }
}

async function decode(frame) {
  const image = new Image();
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror, src: frame.image }));
  Object.assign(frame, { width: image.naturalWidth, height: image.naturalHeight });
}

function display(view, more = {}) {
  const name = view.frame?.file_name;
  if (!state.view || name !== state.view.frame?.file_name) visit = { since: performance.now() };
  update({ view, error: "", ...more });
  history.replaceState(null, "", `#${new URLSearchParams({ ...(name ? { frame: name } : { end: 1 }), show: state.show })}`);
}

// Moving. Without a name, the step is from the end of the queue, which also lies before its start.

async function go(name, step, show = state.show) {
  const answer = await ask({ ...(name && { name }), step, show });
  if (answer.error) return stop({ error: answer.error });
  if (step < 0 && !answer.frame) return stop({ notice: `No earlier frame${show === "all" ? "" : ` is ${show}`}.` });
  display(answer, { show });
  return true;
}

function move(step) {
  if (!state.view) return openAddress();
  const name = state.view.frame?.file_name;
  return name || step < 0 ? go(name, step) : undefined;
}

async function openAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [name, show] = [asked.get("frame"), asked.get("show") ?? "all"];
  if ((await go(name, name || asked.has("end") ? 0 : 1, show)) || state.view) return;
  const { error } = state;
  if (await go(null, 1, "all")) update({ error: `${error} This is the first frame instead.` });
}

// Changing

function stop(changes) {
  waiting.splice(1);
  update(changes);
  return false;
}

// `arrived` tells whether a frame already is as the change would leave it: the answer to a try that did
// reach the file may have been lost.
async function commit({ change, arrived, record }, retried = false) {
  update({ saving: true, failed: null });
  const answer = await ask({}, change);
  state.saving = false;
  if (answer.error && !(retried && answer.frame && arrived(answer.frame))) {
    // Only a conflict comes with the frame, as someone else has left it.
    if (answer.frame) display(answer);
    const failed = { change, arrived, record, mayRetry: !answer.frame };
    return stop({ failed, error: `${answer.lost ? "Your change may not be saved." : "Not saved."} ${answer.error}` });
  }
  record(answer.frame);
  visit.toggled = null;
  display(answer);
  return true;
}

function remember(changes) {
  state.changes = changes.slice(-MOST_UNDOS);
  sessionStorage.setItem("changes", JSON.stringify(state.changes));
}

function save(labels) {
  const { file_name, version, cells } = state.view.frame;
  const arrived = (frame) => frame.source === "manual" && QUADRANTS.every((name) => frame.labels[name] === labels[name]);
  const record = (frame) => {
    if (frame.version !== version) remember([...state.changes, { file_name, version: frame.version, cells, before: version }]);
  };
  return commit({ change: { file_name, version, labels }, arrived, record });
}

async function undo() {
  const change = state.changes.at(-1);
  if (!change) return;
  const arrived = (frame) => frame.version === change.before;
  const done = await commit({ change, arrived, record: () => remember(state.changes.slice(0, -1)) });
  if (done) update({ notice: "Undone." });
}

async function toggle(label) {
  // The same key twice leaves the row as it was, which may be without labels.
  if (visit.toggled === label) return undo();
  const { frame } = state.view;
  // A guess is no label yet, so pressing a guessed quadrant confirms it.
  const marked = (name) => frame.source !== null && frame.labels[name];
  const labels = Object.fromEntries(QUADRANTS.map((name) => [name, label !== "no_diver" && marked(name) !== (name === label)]));
  labels.no_diver = !QUADRANTS.some((name) => labels[name]);
  if ((await save(labels)) && label !== "no_diver") visit.toggled = label;
}

async function accept() {
  if ((await save(state.view.frame.labels)) && (await move(1))) visit.afterEnter = true;
}

async function drop() {
  const { change, arrived, record, mayRetry } = state.failed;
  const answer = await ask({ name: change.file_name });
  // Only the server can tell whether the change is in the file.
  if (answer.lost) return update({ notice: "Still no answer." });
  const isInFile = mayRetry && answer.frame && answer.frame.version !== change.version && arrived(answer.frame);
  if (isInFile) record(answer.frame);
  // An undo that is dropped must not stand in the way of earlier ones.
  else remember(state.changes.filter((other) => other !== change));
  visit.toggled = null;
  const notice = isInFile ? "Your change had been saved after all." : "Your change was dropped.";
  if (answer.error) update({ failed: null, notice, error: answer.error });
  else display(answer, { failed: null, notice });
}

// Input. Actions run one after another, so quick typing loses no key.

async function enqueue(action) {
  if (state.stalled) return update({ notice: "Ignored: a key or click while the server did not answer." });
  update({ notice: "" });
  if (waiting.push(action) > 1) return;
  while (waiting.length) {
    try {
      await waiting[0]();
    } catch (error) {
      stop({ error: `The page failed (${error}). Reload it.` });
    }
    waiting.shift();
  }
}

function attempt(action) {
  if (state.failed) update({ notice: "Ignored: first answer the error below." });
  else enqueue(action);
}

const UNSEEN = "Ignored: that came before this frame was on screen.";

function label(action, { hasty = false } = {}) {
  const seen = visit;
  if (!state.view?.frame?.image) return;
  attempt(() => (visit === seen && !hasty ? action() : update({ notice: UNSEEN })));
}

const KEYS = {
  arrowleft: () => attempt(() => move(-1)),
  arrowright: () => attempt(() => move(1)),
  enter: () => label(accept, { hasty: visit.afterEnter && shownFor() < MILLISECONDS.toSee }),
  z: () => attempt(undo),
  c: () => update({ marks: !state.marks }),
  g: () => element("jump").elements[0].focus(),
  r: () => state.failed?.mayRetry && !waiting.length && enqueue(() => commit(state.failed, true)),
  escape: () => state.failed && !waiting.length && enqueue(drop),
};

for (const button of document.querySelectorAll("button")) {
  const { key, label: name, show } = button.dataset;
  if (name) KEYS[key] = () => label(() => toggle(name));
  button.addEventListener("click", ({ detail: clicks }) => {
    // After a click of the mouse, Enter accepts. On Back and Skip it goes on pressing those.
    if (clicks && !key?.startsWith("arrow")) button.blur();
    if (clicks > 1 && (name || key === "enter")) update({ notice: "Ignored: the second half of a double click." });
    else if (show) attempt(() => go(null, 1, show));
    else KEYS[key]();
  });
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (target.matches("input")) {
    if (key === "escape") target.blur();
    return;
  }
  const isUndo = key === "z" && !event.shiftKey;
  if (!Object.hasOwn(KEYS, key) || event.altKey || ((event.ctrlKey || event.metaKey) && !isUndo)) return;
  if (key === "enter" && target.matches("button") && !event.repeat) return;
  event.preventDefault();
  target.blur();
  // A key held down may browse, but must not accept frames that no one has looked at.
  // Browsers refuse more than some ten changes of address a second.
  const mayBrowse = key.startsWith("arrow") && !waiting.length && shownFor() > MILLISECONDS.toBrowse;
  if (!event.repeat || mayBrowse) KEYS[key]();
});

element("jump").addEventListener("submit", (event) => {
  event.preventDefault();
  const [input] = event.target.elements;
  const name = input.value.trim().replace(/^(\d+),(\d{3})$/, "$1$2");
  if (!name) return;
  attempt(async () => {
    if (!(await go(name, 0))) return;
    input.value = "";
    input.blur();
    // The Enter that jumped may come twice.
    visit.afterEnter = true;
  });
});

addEventListener("hashchange", () => attempt(openAddress));
addEventListener("beforeunload", (event) => {
  if (state.saving || state.failed) event.preventDefault();
});

enqueue(openAddress);
