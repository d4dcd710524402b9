// A lane for each task, with a bar while it is eligible and a tick when it is done; then other events.
function makeLanes() {
  const events = (moments, text) => moments.map((moment) => ({ moment, text }));
  function completion(name, moment) {
    const amount = data.payers.reduce((sum, payer) => sum + (payer.task === name ? paidAt(payer, moment) : 0), 0);
    const paid = amount ? `, and paid ${format(amount)}` : "";
    return { moment, text: `${name} is done after action ${data.actions[data.action[moment - 1]]} at step ${stepOf(moment) - 1}${paid}.` };
  }
  const lanes = data.tasks.map(({ name, spans, done }, index) => (
    { name, spans, colour: taskColour(index), events: done.map((moment) => completion(name, moment)) }
  ));
  const gains = data.reward.flatMap((reward, moment) => (reward > 0 ? [moment] : []));
  const deviations = data.deviations.map(([moment, , text]) => ({ moment, text }));
  const departures = data.departures.map((moment) => (
    { moment, text: `Played ${data.actions[data.action[moment]]} where the advice is ${data.actions[data.advice[moment]]}.` }
  ));
  const others = [
    // Where most steps score, scoring is no event.
    { name: "score rises", colour: "#5b6573", events: gains.length < data.reward.length / 2 ? events(gains, "The score rises.") : [] },
    { name: "deaths", colour: "#1c232d", events: events(data.deaths, "A life is lost.") },
    { name: "departs from advice", colour: "#d55e00", events: departures },
    { name: "deviations", colour: "#b3261e", events: deviations },
  ];
  return [...lanes, ...others.filter((lane) => lane.events.length)];
}

// `point(moment, dragged)` follows the pointer.
function makeTimeline(lanes, point) {
  const LANE = 16;
  const SNAP = 5;
  const canvas = byId("timeline");
  canvas.style.height = `${lanes.length * LANE}px`;
  let [start, stop] = [-1, -1];
  const xOf = (moment) => ((moment - start) / (stop - start)) * canvas.clientWidth;
  const inGame = ({ moment }) => start <= moment && moment <= stop;

  function paint() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = lanes.length * LANE * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const width = canvas.clientWidth;
    lanes.forEach(({ spans = [], colour, events }, row) => {
      context.fillStyle = "#f4f5f7";
      context.fillRect(0, row * LANE + 1, width, LANE - 2);
      context.fillStyle = `${colour}55`;
      for (const [from, to] of spans.filter(([moment]) => inGame({ moment }))) {
        context.fillRect(xOf(from), row * LANE + 4, Math.max(xOf(to + 1) - xOf(from), 1), LANE - 8);
      }
      context.fillStyle = colour;
      for (const { moment } of events.filter(inGame)) {
        context.fillRect(Math.min(Math.max(xOf(moment) - 1, 0), width - 2), row * LANE + 1, 2, LANE - 2);
      }
    });
  }

  function pointedAt({ offsetX, offsetY }) {
    const distance = ({ moment }) => Math.abs(xOf(moment) - offsetX);
    const near = (lanes[Math.floor(offsetY / LANE)]?.events ?? []).filter((event) => inGame(event) && distance(event) <= SNAP);
    const moment = start + Math.round((offsetX / canvas.clientWidth) * (stop - start));
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? { moment, text: "" };
  }
  canvas.addEventListener("pointerdown", (event) => point(pointedAt(event).moment, false));
  canvas.addEventListener("pointermove", (event) => {
    const { moment, text } = pointedAt(event);
    canvas.title = text;
    if (event.buttons) point(moment, true);
  });
  addEventListener("resize", paint);

  return (moment) => {
    if (!inGame({ moment })) {
      [start, stop] = data.games[gameOf(moment)];
      paint();
    }
    byId("cursor").style.left = `${(100 * (moment - start)) / (stop - start)}%`;
  };
}

// The events of one lane or of all, to jump along. `changed` is called when the user picks a lane.
function makeEvents(lanes, changed) {
  const menu = byId("lane");
  const momentsOf = (events) => [...new Set(events.map(({ moment }) => moment))].sort((a, b) => a - b);
  const all = lanes.flatMap(({ events }) => events);
  const choices = [all, ...lanes.map(({ events }) => events)].map(momentsOf);
  const chosen = () => choices[menu.selectedIndex];
  const told = new Map();
  for (const { moment, text } of all) told.set(moment, `${told.get(moment) ?? ""}${text} `);

  const names = lanes.map(({ name }, index) => {
    add(menu, "option", name);
    const button = add(byId("lanes"), "button", name);
    button.title = `Jump along ${name}`;
    button.addEventListener("click", () => {
      menu.selectedIndex = menu.selectedIndex === index + 1 ? 0 : index + 1;
      changed();
    });
    return button;
  });
  menu.addEventListener("change", changed);

  const before = (moment) => chosen()[lastAtMost(chosen(), moment - 1)];
  const after = (moment) => chosen()[lastAtMost(chosen(), moment) + 1];
  function show(moment) {
    const [start, stop] = data.games[gameOf(moment)];
    const [passed, total] = [moment, stop].map((until) => lastAtMost(chosen(), until) - lastAtMost(chosen(), start - 1));
    byId("count").textContent = `${passed} of ${total}`;
    byId("count").title = "Events of this game, up to this step";
    byId("events").textContent = told.get(moment) ?? "";
    // A button that is really disabled would drop the keyboard's focus.
    byId("previous-event").setAttribute("aria-disabled", before(moment) === undefined);
    byId("next-event").setAttribute("aria-disabled", after(moment) === undefined);
    names.forEach((button, index) => button.setAttribute("aria-pressed", menu.selectedIndex === index + 1));
  }
  return { before, after, show };
}
