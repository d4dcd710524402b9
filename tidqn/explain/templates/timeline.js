// A lane for each task, with a bar while it is eligible and a tick when it is done; then deaths and deviations.
function makeLanes() {
  const events = (moments, text) => moments.map((moment) => ({ moment, text }));
  const lanes = data.tasks.map(({ name, spans, done }, index) => (
    { name, spans, colour: taskColour(index), events: events(done, `${name} is done.`) }
  ));
  const gains = data.reward.flatMap((reward, moment) => (reward > 0 ? [moment] : []));
  const deviations = data.deviations.map(([moment, , text]) => ({ moment, text }));
  const others = [
    // Where most steps score, scoring is no event.
    { name: "score rises", colour: "#5b6573", events: gains.length < data.reward.length / 2 ? events(gains, "The score rises.") : [] },
    { name: "deaths", colour: "#1c232d", events: events(data.deaths, "A life is lost.") },
    { name: "deviations", colour: "#b3261e", events: deviations },
  ];
  return [...lanes, ...others.filter((lane) => lane.events.length)];
}

function makeTimeline(lanes, go) {
  const LANE = 16;
  const SNAP = 5;
  const canvas = byId("timeline");
  canvas.style.height = `${lanes.length * LANE}px`;
  for (const { name } of lanes) add(byId("lanes"), "div", name).title = name;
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
  canvas.addEventListener("pointerdown", (event) => go(pointedAt(event).moment));
  canvas.addEventListener("pointermove", (event) => {
    const { moment, text } = pointedAt(event);
    canvas.title = text;
    if (event.buttons) go(moment);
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
