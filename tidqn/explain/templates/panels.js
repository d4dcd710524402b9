// Each of these builds its panel once, and returns a function that shows a moment.
function makeGraph() {
  const holder = byId("graph");
  if (!holder) return () => {};
  holder.classList.toggle("large", holder.firstElementChild.viewBox.baseVal.width > 2 * holder.clientWidth);
  const shapes = holder.querySelectorAll(".node");
  return (moment) => {
    for (const { node, spans } of [...data.conditions, ...data.constraints, ...data.tasks]) {
      shapes[node].classList.toggle("on", holds(spans, moment));
    }
    data.tasks.forEach(({ node, done }, index) => {
      shapes[node].classList.toggle("leading", index === data.leading[moment]);
      shapes[node].classList.toggle("done", has(done, moment));
    });
    byId("task").textContent = data.tasks[data.leading[moment]]?.name ?? "none is eligible";
  };
}

function makeFacts() {
  if (!data.facts.length) add(byId("facts"), "dt", "No facts are read.", "quiet");
  const cells = data.facts.map(([name]) => {
    const row = add(byId("facts"), "div");
    add(row, "dt", name).title = name;
    return add(row, "dd");
  });
  return (moment) => cells.forEach((cell, index) => (cell.textContent = format(data.facts[index][1][moment])));
}

function makeQValues() {
  const rows = data.actions.map((name) => {
    const row = add(byId("q").tBodies[0], "tr");
    add(row, "th", name).title = name;
    return { row, bar: add(add(row, "td"), "div", "", "bar"), value: add(row, "td"), note: add(row, "td", "", "note") };
  });
  return (moment) => {
    const q = data.q[moment];
    const [low, high] = [Math.min(...q), Math.max(...q)];
    const best = Math.max(...q.filter((_, action) => !data.masked[moment].includes(action)));
    const acted = moment < data.games[gameOf(moment)][1];
    rows.forEach(({ row, bar, value, note }, action) => {
      const masked = data.masked[moment].includes(action);
      const chosen = acted && action === data.action[moment];
      row.className = `${masked ? "masked" : ""} ${chosen ? "chosen" : ""}`;
      bar.style.width = `${5 + (95 * (q[action] - low)) / (high - low || 1)}%`;
      value.textContent = q[action]?.toPrecision(5) ?? "not finite";
      if (masked) note.textContent = "masked";
      else if (data.forbidden[moment].includes(action)) note.textContent = "forbidden";
      else note.textContent = !chosen ? "" : q[action] < best ? "random" : "played";
    });
    byId("head").textContent = data.heads[data.head[moment]] ?? "the only one";
  };
}

function runningTotal(values) {
  const totals = new Float64Array(values.length);
  for (const [start, stop] of data.games) {
    for (let moment = start + 1; moment <= stop; moment++) totals[moment] = totals[moment - 1] + values[moment];
  }
  return totals;
}

function makeRewards() {
  const all = data.reward.map((_, moment) => data.rewards.reduce((sum, [, values]) => sum + values[moment], 0));
  const rows = [...data.rewards, ["total", all]].map(([name, values]) => {
    const row = add(byId("rewards").tBodies[0], "tr");
    add(row, "th", name);
    return { values, totals: runningTotal(values), now: add(row, "td"), soFar: add(row, "td") };
  });
  const scores = runningTotal(data.reward);
  return (moment) => {
    byId("score").textContent = format(scores[moment]);
    for (const { values, totals, now, soFar } of rows) {
      now.textContent = format(values[moment]);
      soFar.textContent = format(totals[moment]);
    }
  };
}
