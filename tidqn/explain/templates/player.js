// The current moment, and every way to change it.
const STEPS_A_SECOND = 15;
const lanes = makeLanes();
const events = makeEvents(lanes, () => show(now, false));
const writeAddress = makeAddress();
const timeline = makeTimeline(lanes, (moment, dragged) => {
  if (!dragged) gesture = null;
  go(moment, "timeline");
});
const views = [makeFrame(), makeGraph(), makeFacts(), makeAction(), makeRewards(), timeline, events.show];
let now = 0;
let gesture = null;
let timer = null;

function show(moment, push) {
  now = moment;
  const [start, stop] = data.games[gameOf(now)];
  byId("game").selectedIndex = gameOf(now);
  byId("scrubber").max = stop - start;
  byId("scrubber").value = byId("step").textContent = stepOf(now);
  byId("bad-link").hidden = true;
  for (const view of views) view(now);
  writeAddress(now, { lane: byId("lane").selectedIndex }, push);
}

// Moves in a row by one `kind` of gesture share an entry in the history. Any other move has its own.
function go(moment, kind = null) {
  if (data.action[moment] === undefined || moment === now) return;
  show(moment, kind === null || kind !== gesture);
  gesture = kind;
}

function reveal(part) {
  part.scrollIntoView({ block: part.matches("li") ? "center" : "start" });
  part.focus({ preventScroll: true });
}

function jump(moment) {
  play(false);
  go(moment);
  reveal(byId("player"));
}

function play(on) {
  clearInterval(timer);
  gesture = null;
  if (on && !acts(now)) go(now - stepOf(now), "play");
  timer = on ? setInterval(() => (acts(now) ? go(now + 1, "play") : play(false)), 1000 / STEPS_A_SECOND) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function followAddress() {
  const section = sectionOf(location.hash);
  const { moment, complaint } = section ? { moment: now } : readHash(location.hash);
  // The browser puts an entry that the page has seen before back where it was scrolled to.
  const seen = history.state !== null;
  if (history.state?.lane <= lanes.length) byId("lane").selectedIndex = history.state.lane;
  const target = section ?? (location.hash && !seen ? byId("player") : null);
  play(false);
  show(moment, false);
  byId("bad-link").hidden = !complaint;
  byId("bad-link").textContent = complaint ? `${complaint} Showing game ${gameOf(now) + 1}, step ${stepOf(now)} instead.` : "";
  if (target) reveal(target);
}

const commands = {
  play: () => play(!timer),
  back: () => go(now - 1, "step"),
  forward: () => go(now + 1, "step"),
  "previous-event": () => go(events.before(now)),
  "next-event": () => go(events.after(now)),
};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);
listenToKeys((id) => commands[id]());
byId("scrubber").addEventListener("pointerdown", () => (gesture = null));
byId("scrubber").addEventListener("input", ({ target }) => go(now - stepOf(now) + Number(target.value), "scrub"));
byId("game").addEventListener("change", ({ target }) => go(data.games[target.selectedIndex][0]));
addEventListener("popstate", followAddress);
addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  // Left to the browser, a link to a section would take the step out of the address.
  event.preventDefault();
  if (!sectionOf(hash)) return jump(readHash(hash).moment);
  history.pushState(history.state, "");
  reveal(sectionOf(hash));
});

makeMaps(jump);
followAddress();
document.body.dataset.ready = "true";
