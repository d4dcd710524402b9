// The current moment, and every way to change it.
const STEPS_A_SECOND = 15;
const lanes = makeLanes();
const told = new Map();
for (const { moment, text } of lanes.flatMap((lane) => lane.events)) told.set(moment, `${text} ${told.get(moment) ?? ""}`);
const eventMoments = [...told.keys()].sort((a, b) => a - b);
const views = [makeFrame(), makeGraph(), makeFacts(), makeQValues(), makeRewards(), makeTimeline(lanes, go)];
let now = 0;
let timer = null;

function go(moment) {
  now = Math.min(Math.max(moment, 0), data.action.length - 1);
  const game = gameOf(now);
  const [start, stop] = data.games[game];
  byId("game").selectedIndex = game;
  byId("scrubber").max = stop - start;
  byId("scrubber").value = byId("step").textContent = now - start;
  byId("events").textContent = byId("events").title = told.get(now) ?? "";
  for (const show of views) show(now);
}

function jump(moment) {
  play(false);
  go(moment);
  byId("player").scrollIntoView();
}

function play(on) {
  clearInterval(timer);
  const [start, stop] = data.games[gameOf(now)];
  if (on && now === stop) go(start);
  const tick = () => (now < data.games[gameOf(now)][1] ? go(now + 1) : play(false));
  timer = on ? setInterval(tick, 1000 / STEPS_A_SECOND) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function follow(hash) {
  const [, game, step] = hash.match(/^#game=(\d+)&step=(\d+)$/) ?? [];
  const bounds = data.games[game - 1];
  if (bounds) jump(Math.min(bounds[0] + Number(step), bounds[1]));
}

const commands = {
  play: () => play(!timer),
  back: () => go(now - 1),
  forward: () => go(now + 1),
  "previous-event": () => go(eventMoments[lastAtMost(eventMoments, now - 1)] ?? now),
  "next-event": () => go(eventMoments[lastAtMost(eventMoments, now) + 1] ?? now),
};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);
byId("scrubber").addEventListener("input", ({ target }) => go(data.games[gameOf(now)][0] + Number(target.value)));
byId("game").addEventListener("change", ({ target }) => go(data.games[target.selectedIndex][0]));
addEventListener("keydown", (event) => {
  const arrows = event.shiftKey ? ["previous-event", "next-event"] : ["back", "forward"];
  const id = { ArrowLeft: arrows[0], ArrowRight: arrows[1], " ": "play" }[event.key];
  const taken = event.target.matches(id === "play" ? "button, select, summary, #boxes" : "select");
  if (!id || taken || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  commands[id]();
});
addEventListener("hashchange", () => follow(location.hash));
// A second click on the same link changes no hash.
byId("audit").addEventListener("click", ({ target }) => follow(target.hash ?? ""));

makeMaps(jump);
go(0);
follow(location.hash);
document.body.dataset.ready = "true";
