// What was played at a moment, and what spoke against the other actions.
function makeAction() {
  const ENDINGS = {
    terminal: "the game has ended",
    "time limit": "the game has reached its time limit",
    cut: "the recording stops here, with the game unfinished",
  };
  const rows = data.actions.map((name) => {
    const row = add(byId("q").tBodies[0], "tr");
    add(row, "th", name).title = name;
    return { row, bar: add(add(row, "td"), "div", "", "bar"), value: add(row, "td"), note: add(row, "td", "", "note") };
  });
  // A product only changes Q-values, but what the environment forbids is never played.
  const zeroes = (ban) => data.byProduct && ban.effect === "masked" && !ban.binding;

  function named(actions) {
    const names = actions.map((action) => data.actions[action]).join(", ");
    return /^\d/.test(names) ? `Action${actions.length > 1 ? "s" : ""} ${names}` : names;
  }

  function sentence(ban) {
    const names = ban.actions.length === data.actions.length ? "Every action" : named(ban.actions);
    if (ban.effect === "ignored") return `${names}: ruled out by ${ban.by}, but that mask would leave no action, so it was ignored.`;
    if (ban.effect === "forbidden") return `${names}: forbidden by ${ban.by}, which no mask applied.`;
    return `${names}: masked by ${ban.by}.${zeroes(ban) ? " This mask only sets the Q-value to 0." : ""}`;
  }

  // The number of a line leads to that line, in the text that it counts in.
  function list(ban) {
    const item = add(byId("bans"), "li");
    const text = ban.effect === "forbidden" && byId("audited-text") ? "audited" : "own";
    const whose = byId("audited-text") ? ` of the ${text === "own" ? "run's" : "audited"} graph` : "";
    sentence(ban).split(/(?<=\((?:task on )?)line (\d+)(?=\))/).forEach((part, index) => {
      if (index % 2) add(item, "a", `line ${part}${whose}`).href = `#${text}-line-${part}`;
      else item.append(part);
    });
  }

  function tell(moment, bans) {
    const line = byId("played");
    line.textContent = acts(moment) ? "Played " : `Nothing was played: ${ENDINGS[data.endings[gameOf(moment)]]}.`;
    if (!acts(moment)) return;
    const [action, q] = [data.action[moment], data.q[moment]];
    add(line, "strong", named([action]).replace(/^Action (?=\d)/, "action "));
    let why = q.some((value) => value > q[action]) ? "the best action that was allowed" : "the action with the highest Q-value";
    const passesOver = (value, other) => value > q[action] && !bans.some((ban) => ban.actions.includes(other));
    if (action === data.advice[moment] && q.some(passesOver)) why = "as advised, though another action has a higher Q-value";
    else if (bans.some(zeroes)) why = "the best action once masked Q-values are 0";
    if (q.includes(null)) why = "by Q-values that are not finite";
    line.append(`, ${has(data.explored, moment) ? "drawn at random" : why}.`);
  }

  return (moment) => {
    const q = data.q[moment];
    const bans = acts(moment) ? data.bans[data.bansAt[moment]] : [];
    const [low, high] = [Math.min(...q), Math.max(...q)];
    rows.forEach(({ row, bar, value, note }, action) => {
      const against = bans.filter((ban) => ban.actions.includes(action));
      const masked = against.some((ban) => ban.effect === "masked");
      const chosen = acts(moment) && action === data.action[moment];
      row.className = `${masked ? "masked" : ""} ${chosen ? "chosen" : ""}`;
      bar.style.width = `${5 + (95 * (q[action] - low)) / (high - low || 1)}%`;
      value.textContent = q[action]?.toPrecision(5) ?? "not finite";
      note.textContent = chosen ? "played " : "";
      if (acts(moment) && action === data.advice[moment]) add(note, "em", "advised ");
      note.title = against.map(sentence).join("\n");
      if (!against.length) return;
      const mark = add(note, "span", masked ? "masked" : "forbidden");
      add(mark, "sup", against.map((ban) => bans.indexOf(ban) + 1).join(","));
    });
    byId("bans").replaceChildren();
    bans.forEach(list);
    tell(moment, bans);
    if (data.heads.length) byId("head").textContent = data.heads[data.head[moment]];
  };
}
