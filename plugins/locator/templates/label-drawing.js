// Draws the labelling page from its state, and changes nothing else.

const SOURCES = { manual: "Checked and saved.", emulator: "Labelled by the emulator.", import: "Imported." };
const GUESS = "No labels yet. Dashed is the classifier's guess: Enter accepts it, or mark your own.";
const TICK = { from: 6, to: 10 };

export const element = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const count = (number) => number.toLocaleString("en");

export function draw(state) {
  const { view, failed } = state;
  const frame = view?.frame;
  const usable = Boolean(frame?.image) && !failed && !state.stalled;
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
  element("undo").disabled = !state.changes.length;
  element("status").textContent = status(state);
  element("notice").textContent = state.notice;
  element("error").textContent = state.error;
  element("choices").hidden = !failed;
  element("retry").hidden = !failed?.mayRetry;
  if (view) drawScreen(view, state);
}

function status({ view, saving, stalled, failed }) {
  if (stalled) return `Waiting for the server. ${saving ? "Not saved yet. " : ""}Keys are ignored until it answers.`;
  if (saving) return "Saving...";
  if (failed || !view?.frame) return "";
  return view.frame.source === null ? GUESS : (SOURCES[view.frame.source] ?? "Labelled.");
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
