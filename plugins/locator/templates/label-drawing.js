// Draws the labelling page from its state, and changes nothing else.

const SOURCES = { manual: "Checked and saved.", emulator: "Labelled by the emulator.", import: "Imported." };
const GUESS = "No labels yet. Dashed is the classifier's guess: Enter accepts it, or mark your own.";
const TICK = { from: 6, to: 10 };

export const element = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const count = (number) => number.toLocaleString("en");

export function draw(state, changes) {
  const { view } = state;
  const frame = view?.frame && changes.ahead(view.frame);
  const usable = Boolean(frame?.image);
  element("labels").classList.toggle("unsaved", Boolean(changes.trouble));
  for (const button of all("[data-label]")) {
    const { label } = button.dataset;
    const on = Boolean(frame?.labels[label]);
    button.setAttribute("aria-pressed", on && frame.source !== null);
    button.classList.toggle("guess", on && frame.source === null);
    button.disabled = !usable;
    button.querySelector("small").textContent = frame ? `classifier: ${Math.round(100 * frame.scores[label])}%` : "\u00a0";
  }
  for (const button of all("[data-show]")) {
    button.setAttribute("aria-pressed", button.dataset.show === state.show);
    button.querySelector("small").textContent = view ? count(view.counts[button.dataset.show]) : "";
  }
  element("accept").disabled = !usable;
  element("undo").disabled = !changes.undos.length;
  say("status", status(state, changes));
  say("notice", state.notice);
  say("error", error(state, changes));
  const { error: refusal, conflict, lost } = changes.trouble ?? {};
  element("choices").hidden = !refusal && !lost;
  element("retry").lastChild.textContent = conflict ? " Save mine instead" : " Try again";
  element("drop").hidden = !refusal;
  if (view) drawScreen(view, state);
}

// Only what is new, since a screen reader reads out each change.
function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function status({ view, trouble }, { unsaved, trouble: holdUp }) {
  const waiting = `${count(unsaved.length)} ${unsaved.length === 1 ? "change waits" : "changes wait"}`;
  if (holdUp) return holdUp.error ? "" : `${waiting} for the server's answer. Keep this tab open.`;
  if (unsaved.length) return "Saving...";
  if (trouble?.stalled) return "Waiting for the server. All your changes are saved.";
  if (!view?.frame) return "";
  return view.frame.source === null ? GUESS : (SOURCES[view.frame.source] ?? "Labelled.");
}

function error(state, changes) {
  const trouble = changes.trouble ?? state.trouble;
  if (trouble?.error) return `Not saved. ${trouble.error}`;
  if (!trouble?.lost) return state.error;
  return `The server does not answer.${state.view ? ` If it has stopped, run: ${state.view.commands.label}` : ""}`;
}

function drawScreen({ frame, counts, commands }, { show, marks }) {
  const image = element("frame");
  if (frame?.image && image.src !== frame.image) image.src = frame.image;
  image.hidden = !frame?.image;
  element("missing").hidden = !frame?.problem;
  element("missing").textContent = `${frame?.problem ?? ""} It cannot be labelled unseen: skip it, or mend the file and reload.`;
  element("place").textContent = frame ? `Frame ${count(frame.number)} of ${count(frame.total)}` : "";
  element("file").textContent = frame?.file_name ?? "";
  element("show-marks").setAttribute("aria-pressed", marks);
  element("marks").toggleAttribute("hidden", !frame?.image || !marks);
  element("legend").textContent = "";
  if (frame?.image) drawMarks(frame);

  element("ending").hidden = Boolean(frame);
  element("summary").textContent = [
    counts[show] ? "" : `There are no ${show} frames.`,
    `${count(counts.checked)} of ${count(counts.all)} frames are checked and saved.`,
    counts.unchecked > counts.unlabelled ? `The other ${count(counts.unchecked)} are under Unchecked, above.` : "",
    counts.unlabelled ? `Training leaves out the ${count(counts.unlabelled)} without labels: see Unlabelled, above.` : "",
  ].join(" ");
  element("next").textContent = commands.train;
}

function drawMarks({ submarine: [x, y], divers, estimated, width, height }) {
  const marks = element("marks");
  marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
  marks.setAttribute("preserveAspectRatio", "xMidYMin");
  marks.classList.toggle("estimated", estimated);
  element("cross-hair").setAttribute("d", `M${x} 0V${height}M0 ${y}H${width}`);
  const ticks = ([column, row]) => [-1, 1].map((side) => `M${column} ${row + side * TICK.from}V${row + side * TICK.to}`);
  element("divers").setAttribute("d", divers.flatMap(ticks).join(""));
  element("legend").textContent = estimated
    ? "The dashed cross-hair is the network's estimate."
    : "The cross-hair and the pink ticks are the emulator's centres.";
}
